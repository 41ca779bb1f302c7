// Where the running members of each unit are, in one tree.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// Answers for one problem, which it borrows. Each list costs a pass over the members, and is
// sorted.
class MemberDomains {
 public:
  MemberDomains(const Problem& problem, const DomainTree& tree) : problem_(&problem), tree_(&tree) {
    if (!problem.members.empty()) around_.resize(problem.units.size());
    ForEachAbove([&](UnitId unit, Domain node) {
      Domain& around = around_[unit];
      if (!around.valid()) around = node;
      while (!tree.Contains(around, node)) around = tree.Parent(around);
    });
  }

  // Returns the narrowest domain that has all the unit's running members. It is not valid if there
  // are none.
  [[nodiscard]] Domain Around(UnitId unit) const {
    return around_.empty() ? Domain() : around_[unit];
  }

  // Returns the domain of `tier` of each running member of the unit.
  [[nodiscard]] std::vector<Domain> OfEachPod(UnitId id, Tier tier) const {
    std::vector<Domain> domains;
    ForEachAbove([&](UnitId unit, Domain node) {
      if (unit == id) domains.push_back(tree_->Ancestor(node, tier));
    });
    std::sort(domains.begin(), domains.end());
    return domains;
  }

  // Returns the domains of `tier` that have a running member, once for each of the copies there.
  [[nodiscard]] std::vector<Domain> OfEachCopy(UnitId copies, Tier tier) const {
    std::vector<std::pair<Domain, UnitId>> uses;
    ForEachAbove([&](UnitId unit, Domain node) {
      if (problem_->units[unit].parent == copies)
        uses.emplace_back(tree_->Ancestor(node, tier), unit);
    });
    SortUnique(uses);
    std::vector<Domain> domains(uses.size());
    for (std::size_t i = 0; i < uses.size(); ++i) domains[i] = uses[i].first;
    return domains;
  }

  // Returns the domains of every tier that have a running member of any copy of the role.
  [[nodiscard]] std::vector<Domain> UsedBy(RoleId role) const {
    std::vector<Domain> domains;
    ForEachAbove([&](UnitId id, Domain node) {
      const Unit& unit = problem_->units[id];
      if (unit.role != role || unit.kind == UnitKind::kCopies) return;
      for (Domain at = node; at.valid(); at = tree_->Parent(at)) domains.push_back(at);
    });
    SortUnique(domains);
    return domains;
  }

 private:
  // Calls `visit(unit, node)` for each running member, with its leaf and each unit above that.
  template <class Visit>
  void ForEachAbove(const Visit& visit) const {
    for (const Member& member : problem_->members) {
      for (UnitId at = member.leaf; member.node.valid() && at.valid();
           at = problem_->units[at].parent)
        visit(at, Domain(member.node));
    }
  }

  const Problem* problem_;
  const DomainTree* tree_;
  IdVector<UnitId, Domain> around_;  // empty if the gang has no members
};

}  // namespace gangfit::detail
