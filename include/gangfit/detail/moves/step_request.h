// Puts the question of one step to FindRoom, so that moves need no placement rule of their own.
//
// The step's pods are all that their gang lacks, and it needs them all: every other place in the
// gang that has no pod gets a stand-in that is done, which counts as placed and anchors nothing.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/moves/gang_in_pool.h"
#include "gangfit/detail/moves/movers.h"
#include "gangfit/detail/solver/problem/device_rules.h"
#include "gangfit/detail/state/convert.h"

namespace gangfit::detail {

// Returns whether one request to FindRoom can have both pods. A leaf has one set of requests, and
// a running pod keeps its own.
inline bool CanShareARequest(const Mover& a, const Mover& b) {
  return a.leaf != b.leaf || (a.demand == b.demand && a.record->Shares() == b.record->Shares());
}

// Returns whether the pod is under a required fabric, and asks for other resources than its leaf.
// The members that stay anchor the fabric by the leaf's resources, which a request for this pod
// no longer has, so FindRoom's answer is not to be relied on.
inline bool StraysFromItsFabric(const State& state, const Movers& movers, const Mover& pod) {
  const auto needs_a_fabric = [](const Group& group) {
    return group.fabric == DeviceRule::kRequired;
  };
  if (state.devices().empty() || !AnyGroup(movers[pod.unit].gang->gang.root, needs_a_fabric))
    return false;
  const Amounts of_leaf = state.resources()->Demand(pod.leaf->requests);
  const auto is_same = [](const Amount& a, const Amount& b) { return a.resource == b.resource; };
  return !std::is_permutation(of_leaf.begin(), of_leaf.end(), pod.demand.begin(), pod.demand.end(),
                              is_same);
}

// The request to place some movers of one gang.
class StepRequest {
 public:
  // REQUIRES: the pods can share a request.
  StepRequest(const State& state, const GangInPool& in_pool, const Movers& movers,
              absl::Span<const MoverId> pods)
      : gang_(Variant(state, in_pool.gang(), movers, pods)),
        context_(in_pool.Context(gang_)),
        paths_(gang_.root) {
    for (const MoverId id : pods) keys_.push_back(KeyOf(*movers[id].record));
    std::set<Key> present(keys_.begin(), keys_.end());
    const std::set<Key> moving = present;
    for (const GangPod& pod : context_.members()) {
      Key key = KeyOf(pod);
      if (moving.contains(key)) continue;
      present.insert(std::move(key));
      members_.push_back(pod);
    }
    // A reservation has the index of the pod that it is for, so the order of the two could matter.
    StableSortShort(members_, [](const GangPod& a, const GangPod& b) { return a.name < b.name; });
    AddStandIns(gang_.root, "", present);
  }

  // The result borrows this object.
  [[nodiscard]] RoomRequest NewRequest() const {
    RoomRequest request = context_.NewRequest();
    request.gang.pods = members_;
    request.may_enter_holds = false;
    return request;
  }

  // Returns the leaf at the path in the gang of the request.
  [[nodiscard]] const Group* LeafAt(std::string_view path) const { return paths_.Find(path); }

  // Returns the size of the gang, by which making this object costs.
  [[nodiscard]] std::size_t size() const { return members_.size() + keys_.size(); }

  // Returns the position in a placement of each of the movers, in their order.
  [[nodiscard]] std::vector<std::size_t> PositionsIn(const Placement& placement) const {
    std::map<Key, std::size_t> by_key;
    for (const PlacedPod& pod : placement.pods) by_key.emplace(KeyOf(pod), by_key.size());
    std::vector<std::size_t> positions;
    for (const Key& key : keys_) positions.push_back(by_key.at(key));
    return positions;
  }

 private:
  using Key = std::vector<std::size_t>;

  template <class AnyPod>
  [[nodiscard]] Key KeyOf(const AnyPod& pod) const {
    return paths_.MemberKey(pod.group, pod.index);
  }

  static Gang Variant(const State& state, const Gang& gang, const Movers& movers,
                      absl::Span<const MoverId> pods) {
    std::map<const Group*, const PodRecord*> by_leaf;
    for (const MoverId id : pods) by_leaf.emplace(movers[id].leaf, movers[id].record.get());
    Gang variant{.root = gang.root, .priority = gang.priority, .preemptible = false};
    Rewrite(state, gang.root, by_leaf, variant.root);
    return variant;
  }

  static void Rewrite(const State& state, const Group& original,
                      const std::map<const Group*, const PodRecord*>& by_leaf, Group& group) {
    group.min_pods = group.min_groups = group.min_replicas = std::nullopt;
    if (const auto pod = by_leaf.find(&original); pod != by_leaf.end()) {
      group.requests = ToRequests(pod->second->demand, *state.resources());
      group.requests.erase(std::string(kPodsName));
      group.shares.assign(pod->second->Shares().begin(), pod->second->Shares().end());
    }
    for (std::size_t i = 0; i < group.groups.size(); ++i)
      Rewrite(state, original.groups[i], by_leaf, group.groups[i]);
    // A pod that asks for no device, unlike its leaf, is free of the rule and does not void it.
    if (group.fabric == DeviceRule::kNone) return;
    const Role binding{.bound = ResourcesBoundBy(state, group)};
    if (!RequestsAny(state, group, binding) && RequestsAny(state, original, binding))
      group.fabric = DeviceRule::kNone;
  }

  void AddStandIns(const Group& group, const std::string& path, const std::set<Key>& present) {
    const std::string* kept = nullptr;
    for (std::int32_t index = 0; index < group.pods; ++index) {
      if (present.contains(paths_.MemberKey(path, index))) continue;
      if (kept == nullptr) kept = &stand_in_paths_.emplace_back(path);
      members_.push_back({.group = *kept, .index = index});
    }
    for (const Group& child : group.groups) {
      for (std::int64_t copy = 0; copy < child.replicas; ++copy)
        AddStandIns(child, Format("{}{}{}[{}]", path, path.empty() ? "" : "/", child.name, copy),
                    present);
    }
  }

  Gang gang_;
  PlaceContext context_;
  GangPaths paths_;
  std::vector<Key> keys_;  // of the movers
  std::vector<GangPod> members_;
  std::deque<std::string> stand_in_paths_;
};

}  // namespace gangfit::detail
