// The gangs that the benchmarks place.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/gang.h"
#include "tests/support/fleet.h"

namespace gangfit::bench {

// Copies of a leader and its workers, each copy in one rack.
inline Group Role(std::string name, std::int64_t replicas, Resources leader, std::int64_t workers,
                  Resources worker) {
  return {.name = std::move(name),
          .replicas = replicas,
          .required = "rack",
          .groups = {{.name = "leader", .pods = 1, .requests = std::move(leader)},
                     {.name = "worker", .pods = workers, .requests = std::move(worker)}}};
}

inline std::vector<Gang> Gangs() {
  using test::fleet::Amounts;
  const Resources whole = test::fleet::WholeNodeRequests();
  const Group slice{
      .name = "slice", .replicas = 32, .pods = 4, .required = "rack", .requests = whole};
  return {
      test::fleet::Rack8(),
      {{.name = "spill128", .pods = 128, .preferred = "rack", .requests = whole}},
      {{.name = "block1024", .pods = 1024, .preferred = "block", .requests = whole}},
      {{.name = "slices128", .required = "block", .groups = {slice}}},
      {{.name = "serving",  // 102 pods of six shapes
        .required = "block",
        .groups = {Role("prefill", 6, Amounts(16, 64, 0), 4, whole),
                   Role("decode", 8, Amounts(8, 32, 0), 6, Amounts(48, 768, 4)),
                   Role("embed", 4, Amounts(4, 16, 0), 3, Amounts(12, 128, 1))}}},
  };
}

}  // namespace gangfit::bench
