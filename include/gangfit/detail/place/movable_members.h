// Which of a gang's running pods a repair may move, and in what units.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/place/place_context.h"
#include "gangfit/detail/state/lent_room.h"

namespace gangfit::detail {

// The running pods of one copy of a leaf.
struct MovableCopy {
  const Group* leaf = nullptr;
  std::vector<GangPod> pods;
  PodsOnNodes records;
  std::int64_t cost = 0;
  bool is_damaged = false;  // it is below its minimum
  std::size_t kinship = 0;  // the length of the longest path that it shares with a damaged copy
};

// A gang's members, sorted into those that a repair can move and the rest.
struct MovableMembers {
  std::vector<MovableCopy> copies;  // those that are likeliest to have to move come first
  std::vector<GangPod> fixed;

  explicit MovableMembers(const PlaceContext& context) {
    using Key = std::vector<std::size_t>;
    const GangPaths paths(context.gang().root);
    std::map<Key, std::vector<GangPod>> by_copy;
    for (const GangPod& pod : context.members()) {
      const Group* const leaf = paths.Find(pod.group);
      if (leaf != nullptr && pod.index >= 0 && pod.index < leaf->pods)
        by_copy[paths.MemberKey(pod.group, 0)].push_back(pod);
    }
    std::vector<Key> keys;
    std::set<Key> around_damage;
    for (const auto& [key, pods] : by_copy) {
      MovableCopy copy = Sort(context.state(), *paths.Find(pods.front().group), pods);
      for (auto end = key.end(); copy.is_damaged && end != key.begin(); --end)
        around_damage.emplace(key.begin(), end);
      if (copy.pods.empty()) continue;
      copies.push_back(std::move(copy));
      keys.push_back(key);
    }
    for (std::size_t i = 0; i < keys.size(); ++i) {
      while (!keys[i].empty() && !around_damage.contains(keys[i])) keys[i].pop_back();
      copies[i].kinship = keys[i].size();
    }
    StableSort(copies, [](const MovableCopy& a, const MovableCopy& b) {
      return std::tuple(b.is_damaged, b.kinship, a.cost, a.pods.size()) <
             std::tuple(a.is_damaged, a.kinship, b.cost, b.pods.size());
    });
  }

 private:
  // A copy can move only if the host has reported all its pods. Those that cannot join `fixed`.
  MovableCopy Sort(const State& state, const Group& leaf, const std::vector<GangPod>& pods) {
    MovableCopy copy{.leaf = &leaf,
                     .is_damaged = std::ssize(pods) < leaf.min_pods.value_or(leaf.pods)};
    const bool can_move = std::all_of(pods.begin(), pods.end(), [&](const GangPod& pod) {
      const PodPtr record = state.FindPod(pod.name);
      return !pod.node.valid() || (record && !record->reserved);
    });
    for (const GangPod& pod : pods) {
      if (!can_move || !pod.node.valid()) {
        fixed.push_back(pod);
        continue;
      }
      copy.pods.push_back(pod);
      copy.cost +=
          copy.records.emplace_back(pod.node, state.FindPod(pod.name).get()).second->eviction_cost;
    }
    return copy;
  }
};

}  // namespace gangfit::detail
