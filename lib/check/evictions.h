// Verifies a plan's evictions, by plain code that shares nothing with the victim search.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/state/gang_pod.h"
#include "gangfit/detail/state/gang_pools.h"
#include "gangfit/detail/state/overlay.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"
#include "lib/check/plan.h"

namespace gangfit::detail {

// The pods of one gang that a plan's evictions leave running.
class RemainingPods {
 public:
  RemainingPods(std::vector<GangPod> pods, const std::set<std::string_view>& evicted) {
    std::sort(pods.begin(), pods.end(),
              [](const GangPod& a, const GangPod& b) { return a.name < b.name; });
    for (const GangPod& pod : pods)
      by_path_[WithoutFirstCopies(pod.group)].try_emplace(
          pod.index, Member{pod.node.valid(), evicted.contains(pod.name)});
  }

  // Returns whether the gang loses a member, and keeps a pod in a copy or a group that is not met.
  bool IsLeftInPart(const Group& root) {
    Visit(root, "");
    return loses_any_ && keeps_a_part_;
  }

 private:
  // The pod that has one index of a copy: the first by name, if several claim it.
  struct Member {
    bool is_on_a_node = false;
    bool is_evicted = false;
  };

  // How many pods or parts count towards a minimum, and whether any of them keeps a running pod.
  struct Count {
    std::int64_t met = 0;
    bool keeps_any = false;
  };

  // Returns the count of one part, given those under it, and notes if it is left in part.
  Count CountPart(Count under, std::int64_t minimum) {
    keeps_a_part_ = keeps_a_part_ || (under.keeps_any && under.met < minimum);
    return {under.met >= minimum ? 1 : 0, under.keeps_any};
  }

  Count Visit(const Group& group, const std::string& path) {
    const auto add = [](Count& sum, Count more) {
      sum = {sum.met + more.met, sum.keeps_any || more.keeps_any};
    };
    Count under;
    for (const auto& [index, member] : by_path_[path]) {
      if (index < 0 || index >= group.pods) continue;
      loses_any_ = loses_any_ || member.is_evicted;
      if (!member.is_evicted) add(under, {1, member.is_on_a_node});
    }
    for (const Group& child : group.groups) {
      const std::string name = path.empty() ? child.name : path + "/" + child.name;
      Count copies;
      for (std::int64_t i = 0; i < child.replicas; ++i)
        add(copies, Visit(child, i == 0 ? name : Format("{}[{}]", name, i)));
      add(under, CountPart(copies, child.min_replicas.value_or(child.replicas)));
    }
    return CountPart(under, group.groups.empty()
                                ? group.min_pods.value_or(group.pods)
                                : group.min_groups.value_or(std::ssize(group.groups)));
  }

  std::map<std::string, std::map<std::int32_t, Member>> by_path_;
  bool loses_any_ = false;
  bool keeps_a_part_ = false;
};

// Returns the guests on the nodes that the gang holds, and the other guests of their gangs.
inline std::set<std::string_view> GuestsOf(const State& state, const Gang& gang) {
  const HoldPtr hold = state.gangs().FindHold(gang.root.name);
  if (!hold) return {};
  std::vector<const PodRecord*> guests;
  std::set<std::string_view> names;
  std::set<std::string_view> gangs;
  for (const auto& [name, pod] : state.pods()) {
    const PodRecord& record = *pod.record;
    if (!record.guest || record.state != PodState::kRunning || record.priority > gang.priority)
      continue;
    guests.push_back(&record);
    if (!std::binary_search(hold->nodes.begin(), hold->nodes.end(), record.node)) continue;
    names.insert(name);
    if (!record.gang.empty()) gangs.insert(record.gang);
  }
  for (const PodRecord* pod : guests) {
    if (gangs.contains(pod->gang)) names.insert(pod->name);
  }
  return names;
}

// Checks that the gang's own victims are whole copies, permanent pods aside, and that each leaf
// gets at least as many pods as it loses.
inline absl::Status CheckRepair(const State& state, const std::vector<GangPod>& members,
                                const Gang& gang, const Plan& plan,
                                const std::set<std::string_view>& evicted) {
  std::map<std::string, std::set<bool>> fates;  // by copy
  std::map<const Group*, std::int64_t> lost;
  const GangPaths paths(gang.root);
  for (const GangPod& pod : members) {
    const Group* const leaf = paths.Find(pod.group);
    const bool is_member = leaf != nullptr && pod.index >= 0 && pod.index < leaf->pods;
    const bool moves = evicted.contains(pod.name);
    const PodPtr record = state.FindPod(pod.name);
    if (is_member && pod.node.valid() && !(record && record->permanent))
      fates[WithoutFirstCopies(pod.group)].insert(moves);
    if (moves) ++lost[is_member ? leaf : nullptr];
  }
  for (const auto& [path, both] : fates) {
    if (both.size() > 1)
      return Unmet(R"(gang "{}": it moves only a part of group "{}")", plan.gang, path);
  }
  for (const PlacedPod& pod : plan.pods) --lost[paths.Find(pod.group)];
  if (std::any_of(lost.begin(), lost.end(), [](const auto& entry) { return entry.second > 0; }))
    return Unmet(R"(gang "{}": it evicts pods of its own that it does not place again)", plan.gang);
  return absl::OkStatus();
}

// Checks that the victims run, and that all of them together keep the disruption budgets and leave
// no gang in part. The pods of a gang that is in `moving` are placed again.
inline absl::Status CheckVictims(const State& state, const Overlay& overlay,
                                 const std::vector<Eviction>& evictions,
                                 const std::set<std::string_view>& moving) {
  std::set<std::string_view> evicted;
  std::set<std::string> gangs;
  for (const Eviction& eviction : evictions) {
    const PodPtr pod = state.FindPod(eviction.pod);
    if (!pod || pod->state != PodState::kRunning || !evicted.insert(eviction.pod).second)
      return Unmet(R"(the victim "{}" is not running, or is listed twice)", eviction.pod);
    if (!moving.contains(pod->gang)) gangs.insert(pod->gang);
  }
  for (const auto& [name, budget] : state.budgets().all()) {
    const std::int64_t down =
        std::count_if(budget->pods.begin(), budget->pods.end(),
                      [&](const std::string& pod) { return evicted.contains(pod); });
    if (down > budget->allowed)
      return Unmet(R"(the disruption budget "{}" allows {} of these {} victims)", name,
                   budget->allowed, down);
  }
  for (const std::string& name : gangs) {
    const OutlinePtr outline = state.gangs().FindOutline(name);
    if (outline && RemainingPods(overlay.PodsOf(name), evicted).IsLeftInPart(*outline))
      return Unmet(R"(its evictions leave gang "{}" in part)", name);
  }
  return absl::OkStatus();
}

// Returns whether a gang may restart this pod in a repair.
inline bool MayMove(const State& state, const Gang& gang, const PodRecord& pod) {
  return gang.repair && pod.gang == gang.root.name && !pod.reserved && !pod.permanent &&
         state.FindNode(pod.node).valid();
}

// Returns whether the pod, or a victim of its gang, is on a node of the pool.
inline bool FallsOnPool(const State& state, const Plan& plan, const PodRecord& pod, PoolRef pool) {
  return std::any_of(plan.evictions.begin(), plan.evictions.end(), [&](const Eviction& eviction) {
    const PodPtr other = state.FindPod(eviction.pod);
    const Slot node = state.FindNode(other->node);
    return (other.get() == &pod || (!pod.gang.empty() && other->gang == pod.gang)) &&
           node.valid() && pool.table->FindPool(state.nodes()[node]->Pool()) == pool.id;
  });
}

// Checks the evictions of one gang's plan in one pool.
inline absl::Status CheckEvictions(const State& state, const Overlay& overlay, const Gang& gang,
                                   const Plan& plan, const PlaceOptions& options, PoolRef pool) {
  if (plan.evictions.empty()) return absl::OkStatus();
  if (const absl::Status status = CheckVictims(state, overlay, plan.evictions, {gang.root.name});
      !status.ok())
    return Unmet(R"(gang "{}": {})", plan.gang, std::string(status.message()));
  std::set<std::string_view> offered;
  if (!options.candidates) offered = GuestsOf(state, gang);
  if (options.candidates) {
    for (const Candidate& candidate : *options.candidates) offered.insert(candidate.pod);
  }
  const auto yields = [&](const PodRecord& pod) {
    if (pool.table == nullptr || !state.FindNode(pod.node).valid() ||
        PoolOfPod(state, *pool.table, pod) == pool.id)
      return pod.preemptible && pod.priority < gang.priority;
    return pod.yields_to_lender && FallsOnPool(state, plan, pod, pool);
  };
  std::set<std::string_view> evicted;
  for (const Eviction& eviction : plan.evictions) {
    const PodPtr pod = state.FindPod(eviction.pod);
    evicted.insert(eviction.pod);
    if (MayMove(state, gang, *pod)) continue;
    const bool may_evict = (offered.contains(pod->name) && pod->preemptible) ||
                           (!options.candidates && gang.preempt && yields(*pod));
    if (!may_evict || pod->gang == gang.root.name)
      return Unmet(R"(gang "{}" may not evict "{}")", plan.gang, pod->name);
  }
  return CheckRepair(state, overlay.PodsOf(gang.root.name), gang, plan, evicted);
}

}  // namespace gangfit::detail
