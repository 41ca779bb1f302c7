// The readable output of `gangfit capacity`.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include "examples/cli/amounts.h"
#include "examples/cli/branch.h"
#include "fmt/format.h"
#include "gangfit/advice.h"

namespace gangfit::cli {

// The requested resource of which the free amount is the fewest pods' worth.
inline std::string Scarcest(const LeafCapacity& leaf) {
  std::pair<std::int64_t, std::string> scarcest{INT64_MAX, ""};
  for (const auto& [name, amount] : leaf.requests) {
    if (amount > 0) scarcest = std::min(scarcest, {leaf.free.at(name) / amount, name});
  }
  return scarcest.second;
}

inline std::string LevelLine(const LeafCapacity& leaf, const LevelCapacity& level) {
  std::string line =
      fmt::format("{}: {} usable", level.level.empty() ? "anywhere" : "in one " + level.level,
                  Count(level.usable, "pod"));
  if (const std::string name = Scarcest(leaf); !name.empty() && leaf.free.at(name) > 0) {
    const double used =
        static_cast<double>(level.usable) * static_cast<double>(leaf.requests.at(name));
    line += fmt::format(", {:.0f}% of the free {}",
                        100 * used / static_cast<double>(leaf.free.at(name)), name);
  }
  if (!level.level.empty())
    line += fmt::format(", in {} of {}", level.fitting_domains, level.domains);
  line += fmt::format("; the largest gang is {}", Count(level.largest, "pod"));
  return level.largest_domain.empty() ? line : fmt::format("{}, in {}", line, level.largest_domain);
}

inline GangTree CapacityTree(const Capacity& capacity) {
  Branch root{fmt::format("{}{} {}", capacity.exact ? "" : "at least ", capacity.copies,
                          capacity.copies == 1 ? "copy fits" : "copies fit")};
  for (const LeafCapacity& leaf : capacity.leaves) {
    Branch& branch = root.children.emplace_back(Branch{fmt::format(
        "{}{} of {}; free on its nodes: {}", leaf.group.empty() ? "" : leaf.group + ": ",
        Count(leaf.pods, "pod"), Describe(leaf.requests), Describe(leaf.free))});
    for (const LevelCapacity& level : leaf.levels)
      branch.children.push_back({LevelLine(leaf, level)});
  }
  return {capacity.gang, std::move(root)};
}

}  // namespace gangfit::cli
