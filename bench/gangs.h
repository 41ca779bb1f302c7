// The gangs that the benchmarks place.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "gangfit/gang.h"
#include "tests/support/fleet.h"

namespace gangfit::bench {

using test::fleet::Amounts;
using test::fleet::WholeNodeRequests;

// Copies of a leader and its workers, each copy in one rack.
inline Group Role(std::string name, std::int64_t replicas, Resources leader, std::int64_t workers,
                  Resources worker) {
  return {.name = std::move(name),
          .replicas = replicas,
          .required = "rack",
          .groups = {{.name = "leader", .pods = 1, .requests = std::move(leader)},
                     {.name = "worker", .pods = workers, .requests = std::move(worker)}}};
}

inline Gang Spill128() {
  return {{.name = "spill128", .pods = 128, .preferred = "rack", .requests = WholeNodeRequests()}};
}

inline Gang Block1024() {
  return {
      {.name = "block1024", .pods = 1024, .preferred = "block", .requests = WholeNodeRequests()}};
}

inline Gang Slices128() {
  const Group slice{.name = "slice",
                    .replicas = 32,
                    .pods = 4,
                    .required = "rack",
                    .requests = WholeNodeRequests()};
  return {{.name = "slices128", .required = "block", .groups = {slice}}};
}

// The same slices, and a leader that asks for a little more.
inline Gang Headed128() {
  Gang gang = Slices128();
  gang.root.name = "headed128";
  gang.root.groups.push_back({.name = "leader", .pods = 1, .requests = Amounts(100, 1552, 8)});
  return gang;
}

inline Gang Fabric16() {
  return {{.name = "fabric16",
           .pods = 16,
           .requests = Amounts(96, 768, 4),
           .fabric = DeviceRule::kRequired}};
}

inline Gang Nested18() {
  const auto role = [](std::string name, std::int64_t copies, std::int64_t pods,
                       Resources requests) {
    return Group{.name = std::move(name),
                 .replicas = copies,
                 .pods = pods,
                 .required = "rack",
                 .requests = std::move(requests)};
  };
  return {{.name = "nested18",
           .required = "block",
           .groups = {role("prefill", 2, 3, WholeNodeRequests()),
                      role("decode", 3, 4, Amounts(48, 768, 4))}}};
}

// 102 pods of six shapes.
inline Gang Serving() {
  return {{.name = "serving",
           .required = "block",
           .groups = {Role("prefill", 6, Amounts(16, 64, 0), 4, WholeNodeRequests()),
                      Role("decode", 8, Amounts(8, 32, 0), 6, Amounts(48, 768, 4)),
                      Role("embed", 4, Amounts(4, 16, 0), 3, Amounts(12, 128, 1))}}};
}

}  // namespace gangfit::bench
