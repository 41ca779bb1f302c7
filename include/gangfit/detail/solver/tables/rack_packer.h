// Puts pods of several shapes on the nodes of one rack.
//
// That is bin packing. Best fit nearly always succeeds: it takes the scarcest shape first, and the
// tightest nodes for each. Otherwise a depth-first search fills one node after another, as full as
// it will go. It prunes by the capacity measures of the nodes that are left, and never visits twice
// one node with the same pods to go. It gives up after a fixed number of steps.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/room.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/base/unwinding.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/devices/device_fit.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/tables/parts.h"

namespace gangfit::detail {

// Takes the room of the pods that it packs, and gives it all back when it is destroyed. It leaves
// the fit counts alone, so they go on describing the room without those pods.
class RackPacker {
 public:
  RackPacker(const Problem& problem, const CapacityMeasures& measures, TopologyId topology,
             Room& room, WorkBudget& budget)
      : problem_(&problem),
        measures_(&measures),
        topology_(topology),
        room_(&room),
        budget_(&budget),
        devices_(*problem.devices, room) {}
  RackPacker(const RackPacker&) = delete;
  RackPacker& operator=(const RackPacker&) = delete;
  RackPacker(RackPacker&&) = delete;
  RackPacker& operator=(RackPacker&&) = delete;
  ~RackPacker() {
    if (!unwinding_.HasBegun()) UndoTo(0);
  }

  [[nodiscard]] const std::vector<ShapeOnNode>& packed() const { return packed_; }
  // Returns whether Pack has ever failed without a proof.
  [[nodiscard]] bool gave_up() const { return gave_up_ || devices_.gave_up(); }

  // Takes back all but the first `size` entries of packed().
  void UndoTo(std::size_t size) {
    devices_.Undo(size);
    for (; packed_.size() > size; packed_.pop_back()) {
      const ShapeOnNode& last = packed_.back();
      room_->TakeUnlogged(last.node, problem_->shapes[last.shape].demand, -last.pods);
    }
  }

  // Packs all the pods and returns true, or else packs none.
  // REQUIRES: nothing is packed in the rack yet.
  bool Pack(Domain rack, PodsByShape load) {
    SortScarcestFirst(rack, load);
    return FitBest(rack, load) || (load.size() > 1 && Search(rack, std::move(load)));
  }

  // Returns a bound on how many times `load` fits beside the pods in the rack, up to `most`.
  std::int64_t MostBeside(Domain rack, const PodsByShape& load, std::int64_t most) {
    for (std::size_t i = 0; i < load.size() && most > 0; ++i) {
      const std::int64_t enough = most * load[i].pods;
      std::int64_t fitting = 0;
      ForEachNode(rack, CountsOf(load[i].shape), [&](Domain node) {
        budget_->Charge(1);
        fitting += Fit(node.slot(), load[i].shape, enough - fitting);
      });
      most = fitting / load[i].pods;
    }
    return most;
  }

  // Packs as Pack does, but by best fit alone, beside any pods that are packed in the rack.
  bool PackBeside(Domain rack, PodsByShape load) {
    SortScarcestFirst(rack, load);
    return FitBest(rack, load);
  }

 private:
  static constexpr std::size_t kMostNodesToSearch = 128;
  static constexpr std::int64_t kMostSteps = 4'000;

  [[nodiscard]] DomainCounts& CountsOf(std::size_t shape) const {
    return measures_->OfShape(shape).Under(topology_);
  }

  void SortScarcestFirst(Domain rack, PodsByShape& load) const {
    StableSortShort(load, [&](const ShapeCount& a, const ShapeCount& b) {
      return CountsOf(a.shape).In(rack) < CountsOf(b.shape).In(rack);
    });
  }

  // Returns how many more pods of the shape fit on the node, up to `most`.
  std::int64_t Fit(Slot node, std::size_t shape, std::int64_t most) {
    most = std::min<std::int64_t>(most, measures_->OfShape(shape).On(node));
    if (most == 0) return 0;
    const Shape& pod = problem_->shapes[shape];
    most = std::min(most, room_->Fit(node, pod.demand));
    if (most == 0 || pod.claims.empty()) return most;
    most = devices_.Fit(node, pod.claims, most);
    budget_->Charge(devices_.TakeWork());
    return most;
  }

  void Put(const ShapeOnNode& pods) {
    const Shape& shape = problem_->shapes[pods.shape];
    if (problem_->has_claims) devices_.Add(packed_.size(), pods.node, shape.claims, pods.pods);
    packed_.push_back(pods);
    room_->TakeUnlogged(pods.node, shape.demand, pods.pods);
  }

  // Visits the nodes under the rack that had room for the shape, in tree order.
  template <class Visit>
  void ForEachNode(Domain rack, DomainCounts& counts, const Visit& visit) const {
    counts.tree().ForEach(
        rack, counts.tree().node_tier(), [&](Domain domain) { return counts.In(domain) > 0; },
        [&](Domain node) {
          visit(node);
          return true;
        });
  }

  bool FitBest(Domain rack, const PodsByShape& load) {
    const std::size_t start = packed_.size();
    absl::InlinedVector<std::pair<float, Slot>, 32> nodes;
    for (auto [shape, pods] : load) {
      DomainCounts& counts = CountsOf(shape);
      nodes.clear();
      ForEachNode(rack, counts, [&, shape = shape](Domain node) {
        if (room_->Covers(node.slot(), problem_->shapes[shape].demand))
          nodes.emplace_back(counts.Extremes(node).tightest, node.slot());
      });
      budget_->Charge(2 + 2 * nodes.size());
      StableSortShort(nodes, [](const auto& a, const auto& b) { return a.first < b.first; });
      for (std::size_t i = 0; i < nodes.size() && pods > 0; ++i) {
        const std::int64_t taken = Fit(nodes[i].second, shape, pods);
        if (taken > 0) Put({shape, nodes[i].second, taken});
        pods -= taken;
      }
      if (pods == 0) continue;
      UndoTo(start);
      return false;
    }
    return true;
  }

  // The state of one search.
  struct Filling {
    PodsByShape left;
    std::vector<Slot> nodes;
    std::vector<std::int64_t> weights;    // by measure, and then by position in `left`
    std::vector<std::int64_t> room_from;  // by node and then by measure: that of it and later ones
    std::set<std::vector<std::int64_t>> failed;  // the pods left, and then the node
    std::int64_t steps = 0;
  };

  bool Search(Domain rack, PodsByShape load) {
    Filling filling{std::move(load)};
    for (const ShapeCount& pods : filling.left) {
      ForEachNode(rack, CountsOf(pods.shape), [&](Domain node) {
        if (filling.nodes.size() <= kMostNodesToSearch &&
            std::find(filling.nodes.begin(), filling.nodes.end(), node.slot()) ==
                filling.nodes.end())
          filling.nodes.push_back(node.slot());
      });
    }
    if (filling.nodes.size() > kMostNodesToSearch) {
      gave_up_ = true;
      return false;
    }
    Weigh(filling);
    const bool fits = FillFrom(filling, 0);
    budget_->Charge(2 * filling.steps + std::ssize(filling.room_from));
    gave_up_ = gave_up_ || (!fits && filling.steps >= kMostSteps);
    return fits;
  }

  // Sets the weights and the rooms. A node counts for no more than all that could go on it weighs.
  void Weigh(Filling& filling) const {
    const std::size_t shapes = filling.left.size();
    const std::size_t measures = measures_->size();
    filling.weights.resize(measures * shapes);
    filling.room_from.resize((filling.nodes.size() + 1) * measures);
    for (std::size_t m = 0; m < measures; ++m) {
      const CapacityMeasure& measure = (*measures_)[m];
      for (std::size_t i = 0; i < shapes; ++i)
        filling.weights[m * shapes + i] = measure.WeightOf(filling.left[i].shape);
      for (std::size_t n = filling.nodes.size(); n-- > 0;) {
        const Slot node = filling.nodes[n];
        std::int64_t most = 0;
        for (std::size_t i = 0; i < shapes; ++i) {
          const auto [shape, pods] = filling.left[i];
          most += filling.weights[m * shapes + i] *
                  std::min<std::int64_t>(pods, measures_->OfShape(shape).On(node));
        }
        filling.room_from[n * measures + m] =
            filling.room_from[(n + 1) * measures + m] +
            std::min<std::int64_t>(most, measure.counts->On(node));
      }
    }
  }

  // Packs the pods that are left on the node at this position and later ones.
  bool FillFrom(Filling& filling, std::size_t node) {
    std::vector<std::int64_t> key;
    for (const ShapeCount& pods : filling.left) key.push_back(pods.pods);
    if (std::all_of(key.begin(), key.end(), [](std::int64_t pods) { return pods == 0; }))
      return true;
    for (std::size_t m = 0; m < measures_->size(); ++m) {
      std::int64_t weight = 0;
      for (std::size_t i = 0; i < key.size(); ++i)
        weight += filling.weights[m * key.size() + i] * key[i];
      if (weight > filling.room_from[node * measures_->size() + m]) return false;
    }
    key.push_back(static_cast<std::int64_t>(node));
    return filling.failed.insert(std::move(key)).second && FillNode(filling, node, 0);
  }

  // Tries each number of pods of the shape at this position on the node, the most first.
  bool FillNode(Filling& filling, std::size_t position, std::size_t shape) {
    if (++filling.steps >= kMostSteps) return false;
    const Slot node = filling.nodes[position];
    if (shape == filling.left.size()) {
      // A pod that still fits here gains nothing by going to a later node.
      return std::none_of(filling.left.begin(), filling.left.end(),
                          [&](const ShapeCount& pods) {
                            return Fit(node, pods.shape, std::min<std::int64_t>(pods.pods, 1)) > 0;
                          }) &&
             FillFrom(filling, position + 1);
    }
    ShapeCount& left = filling.left[shape];
    const std::size_t start = packed_.size();
    const std::int64_t most = Fit(node, left.shape, left.pods);
    const std::int64_t fewest = shape + 1 == filling.left.size() ? most : 0;
    for (std::int64_t pods = most; pods >= fewest && filling.steps < kMostSteps; --pods) {
      if (pods > 0) Put({left.shape, node, pods});
      left.pods -= pods;
      if (FillNode(filling, position, shape + 1)) return true;
      left.pods += pods;
      UndoTo(start);
    }
    return false;
  }

  const Problem* problem_;
  const CapacityMeasures* measures_;
  TopologyId topology_;
  Room* room_;
  WorkBudget* budget_;
  PlannedClaims devices_;
  std::vector<ShapeOnNode> packed_;
  bool gave_up_ = false;
  Unwinding unwinding_;
};

}  // namespace gangfit::detail
