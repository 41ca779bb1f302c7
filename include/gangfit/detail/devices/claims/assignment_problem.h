// The input of the search that gives devices to claims; see assignment_search.h.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace gangfit::detail {

// Claims and devices, with every name turned into a position.
struct AssignmentProblem {
  static constexpr std::int32_t kMissing = -1;

  // Free devices that are interchangeable.
  struct Lot {
    std::int32_t size = 0;
    std::vector<std::int32_t> values;                            // by attribute, or kMissing
    std::vector<std::pair<std::size_t, std::int64_t>> consumes;  // of each, by counter
  };
  // The devices under a rule must all agree in an attribute, or if `distinct` all differ in it.
  struct Rule {
    std::size_t attribute = 0;
    bool distinct = false;
    bool operator==(const Rule&) const = default;
  };
  // One way to serve a request: so many devices from any of these lots.
  struct Option {
    std::int64_t count = 1;
    std::vector<std::size_t> lots;
    std::vector<std::size_t> rules;  // of its part
    bool operator==(const Option&) const = default;
  };
  // One request, with its alternatives in the order of preference.
  using Need = std::vector<Option>;
  // The needs of one pod or shared claim that rules tie together.
  struct Part {
    std::vector<Need> needs;
    std::vector<Rule> rules;
    std::int64_t copies = 1;  // each of which has the rules to itself
  };

  std::vector<Lot> lots;
  std::vector<std::int64_t> counters;  // what is left of each
  std::vector<Part> parts;
};

}  // namespace gangfit::detail
