// Gives each pod of a solution its group path and its index.
//
// A solution says only how many pods of a leaf go on each node, and its twins are in no particular
// order. Ranks that are neighbours tend to communicate most, so they should be close in the
// topology. A leaf's pods therefore take its lowest free indexes in the tree order of their nodes.
// Likewise, the copies of a group that have no members take the lowest free copy numbers, in the
// tree order of their first and then their last nodes.
//
// It sorts the assignments and the twins, unless they are in order already, and is otherwise linear
// in the pods and the units.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/state/records.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// The pods of a solution, in the order of the gang's tree. The vectors are parallel.
struct NamedPods {
  std::vector<PlacedPod> pods;
  std::vector<Slot> nodes;
  std::vector<Assignment> sources;  // empty unless the gang claims devices
};

// Names the pods of one solution.
class PodIndexer {
 public:
  // Returns the pods without their devices. The result reuses the memory of `recycled`.
  static NamedPods Name(const Problem& problem, const IdVector<Slot, NodePtr>& nodes,
                        Solution solution, std::vector<PlacedPod> recycled) {
    PodIndexer indexer(problem, nodes, std::move(solution.assignments));
    indexer.named_.pods = std::move(recycled);
    indexer.named_.pods.reserve(static_cast<std::size_t>(solution.pods));
    indexer.named_.nodes.reserve(static_cast<std::size_t>(solution.pods));
    indexer.Emit(kRootUnit, kRootUnit);
    indexer.named_.pods.resize(indexer.named_.nodes.size());
    return std::move(indexer.named_);
  }

 private:
  PodIndexer(const Problem& problem, const IdVector<Slot, NodePtr>& nodes,
             std::vector<Assignment> assignments)
      : problem_(&problem),
        nodes_(&nodes),
        assignments_(std::move(assignments)),
        ranges_(problem.units.size()) {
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
      ranges_[assignment.leaf].begin = i;
      const bool inside_leaf = i > 0 && assignments_[i - 1].leaf == assignment.leaf &&
                               i + 1 < assignments_.size() &&
                               assignments_[i + 1].leaf == assignment.leaf;
      if (!inside_leaf || problem.topologies.size() > 1) ExtendRanges(assignment);
    }
  }

  // The first and the last node of a copy's new pods, in the order of its own tree. For the root
  // and for kCopies units, it shows only whether there are any.
  struct NodeRange {
    Slot first;
    Slot last;
    std::size_t begin = 0;  // for a leaf, the position of its first assignment
  };

  [[nodiscard]] bool Before(UnitId unit, Slot a, Slot b) const {
    return problem_->TreeOf(problem_->RoleOf(unit)).Before(Domain(a), Domain(b));
  }

  // Adds the assignment's node to the ranges of its leaf and of the units above.
  void ExtendRanges(const Assignment& assignment) {
    const Slot node = assignment.node;
    for (UnitId at = assignment.leaf; at.valid(); at = problem_->units[at].parent) {
      NodeRange& range = ranges_[at];
      if (!range.first.valid()) {
        range.first = range.last = node;
      } else if (at != kRootUnit && problem_->units[at].kind != UnitKind::kCopies) {
        if (Before(at, node, range.first)) range.first = node;
        if (Before(at, range.last, node)) range.last = node;
      }
    }
  }

  // Lists the pods under `unit` with the paths of `named`, which is the same unit or a twin of it.
  void Emit(UnitId unit, UnitId named) {
    if (!ranges_[unit].first.valid()) return;
    const Unit& own = problem_->units[unit];
    if (own.kind == UnitKind::kLeaf) {
      EmitLeaf(unit, problem_->Path(named));
      return;
    }
    const auto is_twin = [&](UnitId child) {
      return own.kind == UnitKind::kCopies && own.size > 1 && problem_->units[child].members == 0;
    };
    std::vector<UnitId> twins;
    for (std::size_t i = 0; i < own.children(); ++i) {
      if (is_twin(own.Child(i)) && ranges_[own.Child(i)].first.valid())
        twins.push_back(own.Child(i));
    }
    const auto before = [&](UnitId a, UnitId b) {
      const NodeRange& x = ranges_[a];
      const NodeRange& y = ranges_[b];
      return x.first != y.first ? Before(a, x.first, y.first) : Before(a, x.last, y.last);
    };
    if (!std::is_sorted(twins.begin(), twins.end(), before)) {
      StableSortShort(twins, before);
    }
    std::size_t next_twin = 0;
    for (std::size_t i = 0; i < own.children(); ++i) {
      const UnitId name = problem_->units[named].Child(i);
      if (!is_twin(own.Child(i))) {
        Emit(own.Child(i), name);
      } else if (next_twin < twins.size()) {
        Emit(twins[next_twin++], name);
      }
    }
  }

  // Lists the pods of a leaf, and skips the indexes that its members have.
  void EmitLeaf(UnitId leaf, const std::string& path) {
    const std::vector<Member>& members = problem_->members;
    auto member = std::partition_point(members.begin(), members.end(),
                                       [&](const Member& other) { return other.leaf < leaf; });
    std::int32_t index = 0;
    for (std::size_t i = ranges_[leaf].begin;
         i < assignments_.size() && assignments_[i].leaf == leaf; ++i) {
      for (std::int32_t pod = 0; pod < assignments_[i].pods; ++pod) {
        for (; member != members.end() && member->leaf == leaf && member->index <= index;
             ++member) {
          index = member->index + 1;
        }
        const std::size_t next = named_.nodes.size();
        PlacedPod& placed =
            next < named_.pods.size() ? named_.pods[next] : named_.pods.emplace_back();
        // The pod may be recycled, so every field must be set. This binding stops compiling if one
        // is added.
        auto& [group, pod_index, node, devices] = placed;
        if (group != path) group = path;
        pod_index = index++;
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
  IdVector<UnitId, NodeRange> ranges_;
  NamedPods named_;
};

}  // namespace gangfit::detail
