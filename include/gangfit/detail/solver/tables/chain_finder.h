// Finds the Chain of a gang, by reading the roles on the path to its largest leaf.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/solver/tables/chain.h"

namespace gangfit::detail {

// Builds one Chain. It looks at roles only, so its time does not depend on the number of copies.
class ChainFinder {
 public:
  // Returns nothing if the gang has members, or if the path has a rule that a Chain cannot express.
  static std::optional<Chain> Find(const Problem& problem) {
    if (!problem.members.empty()) return std::nullopt;
    ChainFinder finder(problem);
    finder.FindLeaves();
    if (!finder.ReadRules()) return std::nullopt;
    finder.ReadMinimums();
    return std::move(finder.chain_);
  }

 private:
  explicit ChainFinder(const Problem& problem) : problem_(&problem) {}

  // Calls `visit(role, pods)` for each leaf role, with the pods of all its copies in the gang.
  template <class Visit>
  void ForEachLeaf(const Visit& visit) const {
    for (std::size_t i = 0; i < problem_->roles.size(); ++i) {
      if (!problem_->roles[RoleId(i)].is_leaf()) continue;
      std::int64_t pods = problem_->roles[RoleId(i)].pods;
      for (RoleId at(i); at.valid(); at = problem_->roles[at].parent) {
        pods *= problem_->roles[at].group->replicas;
      }
      visit(RoleId(i), pods);
    }
  }

  // Picks the leaf with the most pods, and adds the leaves that are interchangeable with it.
  void FindLeaves() {
    RoleId largest;
    ForEachLeaf([&](RoleId leaf, std::int64_t pods) {
      if (pods <= chain_.pods) return;
      chain_.pods = pods;
      largest = leaf;
    });
    for (RoleId at = largest; at.valid(); at = problem_->roles[at].parent) {
      path_.insert(path_.begin(), &problem_->roles[at]);
    }
    chain_.shape = path_.back()->shape;
    chain_.topology = path_.back()->topology;
    chain_.ruler = InnermostRoleWithRule(*problem_, largest);
    ForEachLeaf([&](RoleId leaf, std::int64_t pods) {
      if (leaf == largest || !chain_.Has(*problem_, leaf)) return;
      chain_.pods += pods;
      several_leaves_ = true;
    });
    chain_.is_whole_gang = chain_.pods == problem_->LackingPods();
  }

  // Turns the rules on the path into the chain's. Returns false for a replica spread, for a pod
  // spread on just a part of the chain, and for a rule in another topology.
  bool ReadRules() {
    const DomainTree& tree = (*problem_->trees)[chain_.topology];
    chain_.tiers.resize(tree.node_tier() + 1);
    chain_.preferring.resize(problem_->levels);
    std::int64_t per_copy = chain_.pods;  // the chain's pods in one copy of the role
    Tier confined = 0;
    for (const Role* role : path_) {
      if (role->parent == chain_.ruler) break;
      per_copy /= role->group->replicas;
      const bool has_rules = role->required + role->preferred + role->spread_pods.tier != 0;
      if (role->spread_replicas.tier != 0) return false;
      if (has_rules && role->topology != chain_.topology) return false;
      confined = std::max(confined, role->required);
      if (per_copy == chain_.pods) {
        AddSharedRules(*role);
        continue;
      }
      if (role->spread_pods.tier != 0) return false;
      if (role->preferred > confined && per_copy > 1) chain_.is_whole_gang = false;
      for (Tier tier = 0; role->required != 0 && tier <= role->required; ++tier) {
        chain_.tiers[tier].granule = std::max(chain_.tiers[tier].granule, per_copy);
      }
      if (per_copy > 1) chain_.last_ruled_tier = std::max(chain_.last_ruled_tier, role->required);
    }
    return true;
  }

  // Adds the rules of a role whose single copy has all the chain's pods.
  void AddSharedRules(const Role& role) {
    chain_.required = std::max(chain_.required, role.required);
    chain_.preferred = std::max(chain_.preferred, role.preferred);
    for (std::size_t level = 0; level < role.preferred_levels; ++level) ++chain_.preferring[level];
    const SpreadRule& spread = role.spread_pods;
    for (Tier tier = spread.tier; tier != 0 && tier < chain_.tiers.size(); ++tier) {
      chain_.tiers[tier].limit = std::min(chain_.tiers[tier].limit, spread.max);
    }
    chain_.last_ruled_tier = std::max(chain_.last_ruled_tier, spread.tier);
  }

  // Sets `step` and `minimum`. The smaller sizes are simple only if just the outermost replicated
  // group may give up copies, or if nothing is replicated and the one leaf may give up pods.
  void ReadMinimums() {
    if (several_leaves_) {
      chain_.step = 0;
      return;
    }
    bool replicated = false;
    for (const Role* role : path_) {
      const Group& group = *role->group;
      const std::int64_t copies = group.min_replicas.value_or(group.replicas);
      const std::int64_t pods = group.min_pods.value_or(group.pods);
      if (replicated && copies < group.replicas) chain_.step = 0;
      if (!replicated && group.replicas > 1) {
        replicated = true;
        chain_.step = chain_.pods / group.replicas;
        chain_.minimum = copies * chain_.step;
      }
      if (!replicated && role->is_leaf()) chain_.minimum = pods;
      if (replicated && (pods < group.pods || group.min_groups == 0)) chain_.step = 0;
    }
  }

  const Problem* problem_;
  absl::InlinedVector<const Role*, 4> path_;  // from the root to the largest leaf
  bool several_leaves_ = false;
  Chain chain_;
};

}  // namespace gangfit::detail
