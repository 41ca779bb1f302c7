// Names the pods of a solution. The lowest free indexes and copies fill first, and both follow the
// tree, so that neighbouring ranks are close.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/solver/problem/short_sort.h"
#include "gangfit/detail/state/records.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

struct NamedPods {
  std::vector<PlacedPod> pods;
  std::vector<Slot> nodes;          // of each pod
  std::vector<Assignment> sources;  // likewise, if the gang claims devices
};

class PodIndexer {
 public:
  // The result takes over the memory of `scrap`.
  static NamedPods Name(const Problem& problem, const IdVector<Slot, NodePtr>& nodes,
                        Solution solution, std::vector<PlacedPod> scrap) {
    PodIndexer ranks(problem, nodes, std::move(solution.assignments));
    ranks.named_.pods = std::move(scrap);
    ranks.named_.pods.reserve(static_cast<std::size_t>(solution.pods));
    ranks.named_.nodes.reserve(static_cast<std::size_t>(solution.pods));
    ranks.Emit(kRootUnit, kRootUnit);
    ranks.named_.pods.resize(ranks.named_.nodes.size());
    return std::move(ranks.named_);
  }

 private:
  PodIndexer(const Problem& problem, const IdVector<Slot, NodePtr>& nodes,
             std::vector<Assignment> assignments)
      : problem_(&problem),
        nodes_(&nodes),
        assignments_(std::move(assignments)),
        spans_(problem.units.size()) {
    const auto before = [&](const Assignment& a, const Assignment& b) {
      return a.leaf != b.leaf ? a.leaf < b.leaf : Before(a.leaf, a.node, b.node);
    };
    if (!std::is_sorted(assignments_.begin(), assignments_.end(), before)) {
      std::sort(assignments_.begin(), assignments_.end(), before);
    }
    // A name is two cache misses away, which cost least when many are under way at once.
    for (const Assignment& assignment : assignments_)
      __builtin_prefetch(nodes[assignment.node]->name.data());
    for (std::size_t i = assignments_.size(); i-- > 0;) {
      const Assignment& assignment = assignments_[i];
      spans_[assignment.leaf].begin = i;
      const bool inside_leaf = i > 0 && assignments_[i - 1].leaf == assignment.leaf &&
                               i + 1 < assignments_.size() &&
                               assignments_[i + 1].leaf == assignment.leaf;
      if (!inside_leaf || problem.topologies.size() > 1) Widen(assignment);
    }
  }

  // The nodes of a unit's new pods reach from `first` to `last` in the order of its own tree.
  struct Span {
    Slot first;
    Slot last;
    std::size_t begin = 0;  // of a leaf: its first assignment
  };

  [[nodiscard]] bool Before(UnitId unit, Slot a, Slot b) const {
    return problem_->TreeOf(problem_->RoleOf(unit)).Before(Domain(a), Domain(b));
  }

  void Widen(const Assignment& assignment) {
    const Slot node = assignment.node;
    for (UnitId at = assignment.leaf; at.valid(); at = problem_->units[at].parent) {
      Span& span = spans_[at];
      if (!span.first.valid()) {
        span.first = span.last = node;
      } else if (at != kRootUnit && problem_->units[at].kind != UnitKind::kCopies) {
        if (Before(at, node, span.first)) span.first = node;
        if (Before(at, span.last, node)) span.last = node;
      }
    }
  }

  // Lists the pods under `unit` with the paths of `named`, which is the same unit or its twin.
  void Emit(UnitId unit, UnitId named) {
    if (!spans_[unit].first.valid()) return;
    const Unit& own = problem_->units[unit];
    if (own.kind == UnitKind::kLeaf) {
      EmitLeaf(unit, problem_->Path(named));
      return;
    }
    const auto is_fresh = [&](UnitId child) {
      return own.kind == UnitKind::kCopies && own.size > 1 && problem_->units[child].members == 0;
    };
    std::vector<UnitId> fresh;
    for (std::size_t i = 0; i < own.children(); ++i) {
      if (is_fresh(own.Child(i)) && spans_[own.Child(i)].first.valid())
        fresh.push_back(own.Child(i));
    }
    const auto before = [&](UnitId a, UnitId b) {
      const Span& x = spans_[a];
      const Span& y = spans_[b];
      return x.first != y.first ? Before(a, x.first, y.first) : Before(a, x.last, y.last);
    };
    if (!std::is_sorted(fresh.begin(), fresh.end(), before)) {
      StableSortShort(fresh, before);
    }
    std::size_t next_fresh = 0;
    for (std::size_t i = 0; i < own.children(); ++i) {
      const UnitId name = problem_->units[named].Child(i);
      if (!is_fresh(own.Child(i))) {
        Emit(own.Child(i), name);
      } else if (next_fresh < fresh.size()) {
        Emit(fresh[next_fresh++], name);
      }
    }
  }

  void EmitLeaf(UnitId leaf, const std::string& path) {
    const std::vector<Member>& members = problem_->members;
    auto member = std::partition_point(members.begin(), members.end(),
                                       [&](const Member& other) { return other.leaf < leaf; });
    std::int32_t index = 0;
    for (std::size_t i = spans_[leaf].begin;
         i < assignments_.size() && assignments_[i].leaf == leaf; ++i) {
      for (std::int32_t pod = 0; pod < assignments_[i].pods; ++pod) {
        for (; member != members.end() && member->leaf == leaf && member->index <= index;
             ++member) {
          index = member->index + 1;
        }
        const std::size_t next = named_.nodes.size();
        PlacedPod& placed =
            next < named_.pods.size() ? named_.pods[next] : named_.pods.emplace_back();
        // It may be an earlier plan's. The binding stops compiling if a field is added but not set.
        auto& [group, rank, node, devices] = placed;
        if (group != path) group = path;
        rank = index++;
        node = (*nodes_)[assignments_[i].node]->name;
        devices.clear();
        named_.nodes.push_back(assignments_[i].node);
        if (problem_->has_claims) named_.sources.push_back(assignments_[i]);
      }
    }
  }

  const Problem* problem_;
  const IdVector<Slot, NodePtr>* nodes_;
  std::vector<Assignment> assignments_;  // by leaf, then in tree order
  IdVector<UnitId, Span> spans_;
  NamedPods named_;
};

}  // namespace gangfit::detail
