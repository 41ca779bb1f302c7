// Turns packed pieces into a Solution, by dealing their pods to the gang's leaves.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/solver/tables/parts.h"

namespace gangfit::detail {

// Deals out one list of packed pods. Each call takes the next pods of each shape that it needs, so
// the calls must come in the order in which the racks were packed.
class LeafDealer {
 public:
  LeafDealer(const Problem& problem, const GangParts& gang, std::vector<ShapeOnNode> packed)
      : problem_(&problem),
        gang_(&gang),
        packed_(std::move(packed)),
        next_of_shape_(problem.shapes.size()) {
    solution_.assignments.reserve(packed_.size());
  }

  void Deal(const AnchoredCopy& copy) {
    for (const LeafPods& leaf : copy.leaves) Deal(leaf);
  }

  // Gives the pieces to the next leaves of their parts. A domain has whole copies and the racks
  // come in tree order, so consecutive pieces make valid copies.
  void Deal(const Pieces& pieces) {
    for (PartSet rest = PartsIn(pieces); rest != 0; rest &= rest - 1) {
      const GangPart& part = gang_->parts[FirstPart(rest)];
      auto& [position, given] = next_of_part_[FirstPart(rest)];
      for (std::int32_t left = pieces[FirstPart(rest)] * part.piece_pods; left > 0;) {
        const LeafPods& leaf = part.leaves[position];
        const std::int32_t pods = std::min(left, leaf.pods - given);
        Deal({leaf.leaf, pods});
        left -= pods;
        given = given + pods == leaf.pods ? 0 : given + pods;
        position += given == 0 ? 1 : 0;
      }
    }
  }

  Solution Finish() && {
    solution_.cost = problem_->CostOf(solution_.assignments);
    for (std::size_t i = 0; problem_->has_fabrics && i < solution_.assignments.size(); ++i)
      NoteFabrics(solution_.assignments[i]);
    return std::move(solution_);
  }

 private:
  void Deal(LeafPods leaf) {
    const std::size_t shape = problem_->RoleOf(leaf.leaf).shape;
    solution_.pods += leaf.pods;
    for (std::size_t& next = next_of_shape_[shape]; leaf.pods > 0;) {
      ShapeOnNode& on_node = packed_[next];
      if (on_node.shape != shape || on_node.pods == 0) {
        ++next;
        continue;
      }
      const auto pods = static_cast<std::int32_t>(std::min<std::int64_t>(leaf.pods, on_node.pods));
      solution_.assignments.push_back({leaf.leaf, on_node.node, pods});
      on_node.pods -= pods;
      leaf.pods -= pods;
    }
  }

  // A required fabric is the one of the copy's domain. A preferred one is given up.
  void NoteFabrics(const Assignment& assignment) {
    for (UnitId at = assignment.leaf; at.valid(); at = problem_->units[at].parent) {
      if (!problem_->FabricBinds(at, assignment.leaf)) continue;
      const bool is_required = problem_->RoleOf(at).fabric == DeviceRule::kRequired;
      solution_.fabrics[at] =
          is_required ? problem_->devices->On(assignment.node)->fabrics.front() : FabricId();
    }
  }

  const Problem* problem_;
  const GangParts* gang_;
  std::vector<ShapeOnNode> packed_;
  absl::InlinedVector<std::size_t, 8> next_of_shape_;  // a position in `packed_`
  // For each part, a position among its leaves and the pods that this leaf has already.
  std::array<std::pair<std::size_t, std::int32_t>, kMostParts> next_of_part_{};
  Solution solution_;
};

}  // namespace gangfit::detail
