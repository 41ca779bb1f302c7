// A plan must fill the lowest free indexes and copies first, but pods that were displaced or
// dropped leave gaps.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/state/gang_pod.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// Gives one gang's new pods the lowest copy numbers and indexes that its members leave free.
class Renumbering {
 public:
  explicit Renumbering(const std::vector<GangPod>& members) {
    for (const GangPod& pod : members) {
      const std::string path = WithoutFirstCopies(pod.group);
      taken_.emplace(path, pod.index);
      for (std::size_t end = path.size(); end != std::string::npos && end > 0;
           end = path.rfind('/', end - 1))
        occupied_.insert(path.substr(0, end));
    }
  }

  // Rewrites the pod's group and index.
  // REQUIRES: the new pods are passed in the order of the gang's leaves.
  void Apply(PlacedPod& pod) {
    std::string before;
    std::string after;
    for (const std::string_view step : Steps(pod.group)) {
      const std::string_view slash = before.empty() ? "" : "/";
      before.append(slash).append(step);
      const auto [known, added] = paths_.try_emplace(before);
      if (added) known->second = Move(before, after.append(slash), step);
      after = known->second;
    }
    pod.group = std::move(after);
    const std::string path = WithoutFirstCopies(pod.group);
    std::int32_t& next = next_index_[path];
    while (taken_.contains({path, next})) ++next;
    pod.index = next++;
  }

 private:
  static std::vector<std::string_view> Steps(std::string_view path) {
    std::vector<std::string_view> steps;
    while (!path.empty()) {
      const std::size_t size = steps.emplace_back(path.substr(0, path.find('/'))).size();
      path.remove_prefix(std::min(size + 1, path.size()));
    }
    return steps;
  }

  // Returns the new path of the copy at `path`, whose last step is `step`. `parent` is the new path
  // of its parent. A copy that has a member keeps its number.
  std::string Move(const std::string& path, const std::string& parent, std::string_view step) {
    const std::size_t open = step.find('[');
    if (open == std::string_view::npos || occupied_.contains(WithoutFirstCopies(path)))
      return parent + std::string(step);
    const std::string group = parent + std::string(step.substr(0, open));
    for (std::int32_t& next = next_copy_[group];;) {
      std::string copy = Format("{}[{}]", group, next++);
      if (!occupied_.contains(WithoutFirstCopies(copy))) return copy;
    }
  }

  std::set<std::pair<std::string, std::int32_t>> taken_;
  std::set<std::string> occupied_;  // the copies that have a member
  std::map<std::string, std::string> paths_;
  std::map<std::string, std::int32_t> next_copy_;
  std::map<std::string, std::int32_t> next_index_;
};

}  // namespace gangfit::detail
