// Verifies the rules between a plan, other gangs and the clock: holds, `exclusive`, `together` and
// `wait`. Like plan.h it works from labels, and it shares nothing with the search.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/state/gang_pod.h"
#include "gangfit/detail/state/pool_table.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"
#include "lib/check/plan.h"

namespace gangfit::detail {

// Carries out one call of CheckNeighbours.
class NeighbourChecker {
 public:
  using PodsOf = std::function<std::vector<GangPod>(const std::string&)>;

  // Says which pods no longer keep a domain from other owners.
  struct Gone {
    bool releasing = false;
    bool victims = false;
  };

  NeighbourChecker(const State& state, PodsOf pods_of, const Gang& gang, const Plan& plan,
                   PoolRef pool, Gone gone)
      : state_(&state),
        pods_of_(std::move(pods_of)),
        gang_(&gang),
        plan_(&plan),
        pool_(pool),
        gone_(gone) {}

  // From now on a hold binds the gang even if some of its members run on that hold's nodes.
  void BarHeldNodes() { bars_held_nodes_ = true; }

  absl::Status Run(const std::vector<bool>& bound) {
    for (std::size_t i = 0; i < plan_->pods.size(); ++i) {
      const PlacedPod& pod = plan_->pods[i];
      const Slot node = state_->FindNode(pod.node);
      if (node.valid() && (bound.empty() || !bound[i]))
        new_pods_.push_back({"", pod.group, 0, node});
    }
    members_ = RunningPods(gang_->root.name);
    absl::Status status = CheckHolds();
    for (const ExclusiveRule& exclusive : ExclusiveRulesOf(gang_->root))
      status.Update(CheckExclusive(exclusive));
    if (gang_->root.together && !new_pods_.empty())
      status.Update(CheckTogether(*gang_->root.together));
    const bool waits = gang_->wait && state_->now() < gang_->wait->until && members_.empty() &&
                       !state_->gangs().FindHold(gang_->root.name);
    if (waits && !new_pods_.empty() && plan_->score < gang_->wait->score)
      status.Update(Fault(Format("it waits for a score of {}", gang_->wait->score)));
    return status;
  }

 private:
  // One group's `exclusive`.
  struct ExclusiveRule {
    std::string stem;
    const Topology* topology;
    Exclusive rule;  // with an owner
  };

  [[nodiscard]] absl::Status Fault(const std::string& fault) const {
    return Unmet(R"(gang "{}": {})", gang_->root.name, fault);
  }

  [[nodiscard]] const NodeRecord& NodeOf(const GangPod& pod) const {
    return *state_->nodes()[pod.node];
  }

  // Returns the gang's pods that are on known nodes.
  [[nodiscard]] std::vector<GangPod> RunningPods(const std::string& gang) const {
    std::vector<GangPod> pods = pods_of_(gang);
    std::erase_if(pods, [](const GangPod& pod) { return !pod.node.valid(); });
    return pods;
  }

  // Returns those of the gang's running pods that do not count as evicted.
  [[nodiscard]] std::vector<GangPod> StayingPods(const std::string& gang) const {
    std::vector<GangPod> pods = RunningPods(gang);
    std::erase_if(pods, [&](const GangPod& pod) { return gone_.victims && IsEvicted(pod); });
    return pods;
  }

  // Returns the gang's pods that keep their domains from other owners.
  [[nodiscard]] std::vector<GangPod> Occupants(const std::string& gang) const {
    std::vector<GangPod> pods = StayingPods(gang);
    for (const PodRecord* pod : state_->releasing()) {
      const Slot node = state_->FindNode(pod->node);
      if (!gone_.releasing && pod->gang == gang && node.valid())
        pods.push_back({pod->name, pod->group, 0, node});
    }
    return pods;
  }

  [[nodiscard]] bool IsEvicted(const GangPod& pod) const {
    return std::any_of(plan_->evictions.begin(), plan_->evictions.end(),
                       [&](const Eviction& eviction) { return eviction.pod == pod.name; });
  }

  static bool Has(const HoldPtr& hold, const std::string& node) {
    return hold && std::binary_search(hold->nodes.begin(), hold->nodes.end(), node);
  }

  // Returns whether another gang's hold keeps this gang off the node.
  [[nodiscard]] bool Binds(const HoldPtr& hold, const std::string& node) const {
    if (hold->gang == gang_->root.name || !Has(hold, node)) return false;
    if (const Slot slot = state_->FindNode(node); pool_.table != nullptr && slot.valid()) {
      const std::string_view owner = state_->nodes()[slot]->Pool();
      const auto is_ours = [&](std::string_view name) {
        return pool_.table->FindPool(name) == pool_.id;
      };
      if (!is_ours(hold->pool.empty() ? owner : hold->pool)) return !is_ours(owner);
    }
    const bool is_own = Has(state_->gangs().FindHold(gang_->root.name), node);
    return hold->priority > gang_->priority || (hold->priority == gang_->priority && !is_own);
  }

  [[nodiscard]] absl::Status CheckHolds() const {
    const bool is_guest = plan_->guest && gang_->preemptible &&
                          std::all_of(members_.begin(), members_.end(), [&](const GangPod& pod) {
                            const PodPtr record = state_->FindPod(pod.name);
                            return record && record->guest;
                          });
    std::vector<std::string> entered;
    entered.reserve(new_pods_.size());
    for (const GangPod& pod : new_pods_) entered.push_back(NodeOf(pod).name);
    if (plan_->hold)
      entered.insert(entered.end(), plan_->hold->nodes.begin(), plan_->hold->nodes.end());
    for (const auto& entry : state_->gangs().holds()) {
      const HoldPtr& hold = entry.second;
      const auto runs_there = [&](const GangPod& pod) {
        return Has(hold, NodeOf(pod).name) && !IsEvicted(pod);
      };
      const bool is_there = std::any_of(members_.begin(), members_.end(), runs_there);
      const bool would_yield = gang_->priority <= hold->priority;
      const bool admits_pods =
          plan_->guest ? is_guest && !hold->closed && (would_yield || is_there) : is_there;
      for (std::size_t i = admits_pods && !bars_held_nodes_ ? new_pods_.size() : 0;
           i < entered.size(); ++i) {
        if (Binds(hold, entered[i]))
          return Fault(Format(R"(node "{}" is held for gang "{}")", entered[i], hold->gang));
      }
    }
    return absl::OkStatus();
  }

  // Returns the group's topology, or null if the cluster no longer has it.
  [[nodiscard]] const Topology* TopologyOf(const Group& group, const Topology* inherited) const {
    for (const DomainTree& tree : state_->trees()) {
      if (tree.topology().name == group.topology) return &tree.topology();
    }
    return group.topology.empty() ? inherited : nullptr;
  }

  [[nodiscard]] const Topology* TopologyOf(const Group& root) const {
    return TopologyOf(root, &state_->trees()[TopologyId(0)].topology());
  }

  static bool Has(const Topology* topology, const std::string& level) {
    return topology != nullptr &&
           std::any_of(topology->levels.begin(), topology->levels.end(),
                       [&](const Level& each) { return each.name == level || each.key == level; });
  }

  [[nodiscard]] std::vector<ExclusiveRule> ExclusiveRulesOf(const Group& root) const {
    std::vector<ExclusiveRule> rules;
    const auto visit = [&](const Group& group, const std::string& stem, const Topology* topology,
                           const auto& descend) -> void {
      if (group.exclusive) {
        Exclusive& rule = rules.emplace_back(ExclusiveRule{stem, topology, *group.exclusive}).rule;
        if (rule.owner.empty()) rule.owner = root.name;
      }
      for (const Group& child : group.groups)
        descend(child, stem + child.name + "/", TopologyOf(child, topology), descend);
    };
    visit(root, "", TopologyOf(root), visit);
    return rules;
  }

  // Returns those of `pods` that are in the rule's group.
  static std::vector<GangPod> PodsUnder(const ExclusiveRule& exclusive, std::vector<GangPod> pods) {
    std::erase_if(pods, [&](const GangPod& pod) {
      std::string stem;
      bool is_a_number = false;
      for (const char letter : pod.group) {
        is_a_number = letter == '[' || (is_a_number && letter != '/');
        if (!is_a_number) stem += letter;
      }
      return !(stem + "/").starts_with(exclusive.stem);
    });
    return pods;
  }

  [[nodiscard]] std::set<LabelPath> DomainsOf(const std::vector<GangPod>& pods,
                                              const Topology& topology,
                                              const std::string& level) const {
    std::set<LabelPath> domains;
    for (const GangPod& pod : pods) domains.insert(FindDomain(NodeOf(pod), topology, level).labels);
    return domains;
  }

  [[nodiscard]] absl::Status CheckLabels(const std::vector<GangPod>& pods, const Topology& topology,
                                         const std::string& level) const {
    for (const GangPod& pod : pods) {
      if (!FindDomain(NodeOf(pod), topology, level).has_label)
        return Fault(Format(R"(node "{}" has no {} label)", NodeOf(pod).name, level));
    }
    return absl::OkStatus();
  }

  // Returns whether the two sets of pods share a domain at the rule's level.
  [[nodiscard]] bool ShareADomain(const std::vector<GangPod>& own,
                                  const std::vector<GangPod>& others,
                                  const ExclusiveRule& at) const {
    if (!Has(at.topology, at.rule.level)) return false;
    const std::set<LabelPath> taken = DomainsOf(others, *at.topology, at.rule.level);
    const std::set<LabelPath> wanted = DomainsOf(own, *at.topology, at.rule.level);
    return std::any_of(wanted.begin(), wanted.end(),
                       [&](const LabelPath& domain) { return taken.contains(domain); });
  }

  [[nodiscard]] absl::Status CheckExclusive(const ExclusiveRule& own) const {
    const std::vector<GangPod> pods = PodsUnder(own, new_pods_);
    absl::Status status = CheckLabels(pods, *own.topology, own.rule.level);
    state_->gangs().ForEachWithKey(own.rule.key, [&](const Group& root) {
      for (const ExclusiveRule& other :
           root.name == gang_->root.name ? std::vector<ExclusiveRule>() : ExclusiveRulesOf(root)) {
        if (other.rule.key != own.rule.key || other.rule.owner == own.rule.owner) continue;
        const std::vector<GangPod> others = PodsUnder(other, Occupants(root.name));
        if (ShareADomain(pods, others, own) || ShareADomain(pods, others, other))
          status.Update(Fault(Format(R"(it shares a domain with gang "{}" under the key "{}")",
                                     root.name, own.rule.key)));
      }
    });
    return status;
  }

  [[nodiscard]] absl::Status CheckTogether(const Together& own) const {
    std::vector<std::pair<const Topology*, std::string>> levels{
        {TopologyOf(gang_->root), own.level}};
    absl::Status status = CheckLabels(new_pods_, *levels[0].first, own.level);
    std::vector<GangPod> all = new_pods_;
    state_->gangs().ForEachWithKey(own.key, [&](const Group& root) {
      if (root.name == gang_->root.name || !root.together || root.together->key != own.key) return;
      const std::vector<GangPod> pods = StayingPods(root.name);
      all.insert(all.end(), pods.begin(), pods.end());
      if (!pods.empty()) levels.emplace_back(TopologyOf(root), root.together->level);
    });
    const auto check = [&](const Topology* topology, const std::string& level) {
      if (Has(topology, level) && DomainsOf(all, *topology, level).size() > 1)
        status.Update(
            Fault(Format(R"(the gangs with the key "{}" are not in one {})", own.key, level)));
    };
    for (const auto& [topology, level] : levels) check(topology, level);
    const GangPaths paths(gang_->root);
    for (const GangPod& pod : members_) {
      const Group* const leaf = paths.Find(pod.group);

      if (leaf != nullptr && pod.index >= 0 && pod.index < leaf->pods && !IsEvicted(pod))
        all.push_back(pod);
    }
    check(levels[0].first, own.level);
    return status;
  }

  const State* state_;
  PodsOf pods_of_;
  const Gang* gang_;
  const Plan* plan_;
  PoolRef pool_;
  Gone gone_;
  bool bars_held_nodes_ = false;
  std::vector<GangPod> new_pods_;
  std::vector<GangPod> members_;  // those on a node
};

// Returns an error for the first rule that the plan breaks. `bound` is as in CheckPlan.
// REQUIRES: `state` still has the plan's victims.
inline absl::Status CheckNeighbours(const State& state, NeighbourChecker::PodsOf pods_of,
                                    const Gang& gang, const Plan& plan, PoolRef pool,
                                    NeighbourChecker::Gone gone,
                                    const std::vector<bool>& bound = {}) {
  if (state.gangs().holds().empty() && !gang.wait && !HasKeys(gang.root)) return absl::OkStatus();
  return NeighbourChecker(state, std::move(pods_of), gang, plan, pool, gone).Run(bound);
}

}  // namespace gangfit::detail
