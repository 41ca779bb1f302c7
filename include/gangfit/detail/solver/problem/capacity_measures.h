// The capacities by which one gang is measured, drawn from the fit index.
//
// A gauge is a count per node, and a weight per pod shape, such that the pods on a node never weigh
// more than its count. Each shape has a gauge, which sees fragmentation. Each resource that shapes
// compete for has one too, which sees the competition.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/base/unwinding.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/fit/fit_counts.h"
#include "gangfit/detail/fit/fit_index.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/state/state.h"

namespace gangfit::detail {

struct Weight {
  std::size_t shape = 0;
  std::int64_t each = 0;  // positive
};

struct CapacityMeasure {
  FitCounts* counts = nullptr;
  absl::InlinedVector<Weight, 4> weights;  // lightest first
  std::int64_t enough =
      kMaxFit;  // with shares: the gang weighs no more, so higher counts are all alike

  template <class PodsOfShape>
  [[nodiscard]] std::int64_t Weigh(const PodsOfShape& pods) const {
    std::int64_t total = 0;
    for (const Weight& weight : weights) total += weight.each * pods(weight.shape);
    return total;
  }
};

// Gauge i is that of shape i; the resources' follow. Masked nodes count zero while this lives, so
// only one on the free room may live at a time.
class CapacityMeasures {
 public:
  // A new shape costs a pass over the cluster, so a `meter` may stop a gang that has many.
  CapacityMeasures(const Problem& problem, const State& state, FitIndex& index,
                   Basis basis = Basis::kFree, WorkBudget* budget = nullptr)
      : problem_(&problem), state_(&state), index_(&index), basis_(basis) {
    for (const Shape& shape : problem.shapes) {
      if (budget != nullptr && size() >= kFewShapes && budget->Poll()) return;
      AddShape(shape);
    }
    if (problem.shapes.size() > 1) AddResources();
  }
  CapacityMeasures(const CapacityMeasures&) = delete;
  CapacityMeasures& operator=(const CapacityMeasures&) = delete;
  CapacityMeasures(CapacityMeasures&&) = delete;
  CapacityMeasures& operator=(CapacityMeasures&&) = delete;
  ~CapacityMeasures() {
    if (unwinding_.HasBegun()) return;
    for (const Masked& masked : masked_) masked.counts->Set(masked.node, masked.count);
  }

  // If so, they are of no use.
  [[nodiscard]] bool IsIncomplete() const { return size() < problem_->shapes.size(); }
  [[nodiscard]] std::size_t size() const { return measures_.size(); }
  [[nodiscard]] const CapacityMeasure* begin() const { return measures_.begin(); }
  [[nodiscard]] const CapacityMeasure* end() const { return measures_.end(); }
  const CapacityMeasure& operator[](std::size_t i) const { return measures_[i]; }
  [[nodiscard]] FitCounts& OfShape(std::size_t shape) const { return *measures_[shape].counts; }

  // Whether some count is only a lower bound, so that nothing can be ruled out.
  [[nodiscard]] bool AnyUnsure() const {
    return std::any_of(begin(), end(), [](const CapacityMeasure& measure) {
      return measure.counts->IsUnsureBelow(measure.enough);
    });
  }

  // Whether any node is open to the shape, full or not.
  [[nodiscard]] bool AnyEligible(std::size_t shape) const {
    if (OfShape(shape).Under(problem_->topologies[0]).In(Domain::Root()) > 0) return true;
    const std::vector<bool> denied = Denied(problem_->shapes[shape].masks);
    for (std::size_t i = 0; i < denied.size(); ++i) {
      if (!denied[i] && OfShape(shape).eligibility().Admits(Slot(i))) return true;
    }
    return false;
  }

  // By slot.
  [[nodiscard]] std::vector<bool> Denied(const std::vector<const NodeMask*>& masks) const {
    std::vector<bool> denied(state_->nodes().size());
    for (const NodeMask* mask : masks) {
      ForEachDenied(*mask, [&](Slot node) { denied[node.index()] = true; });
    }
    return denied;
  }

 private:
  using Masks = std::vector<const NodeMask*>;
  static constexpr std::size_t kFewShapes = 8;

  struct Masked {
    FitCounts* counts;
    Slot node;
    std::int32_t count;
  };

  // A pod that asks at least as much, on the same nodes, takes one of this shape's places too.
  void AddShape(const Shape& shape) {
    CapacityMeasure& measure = measures_.emplace_back(CapacityMeasure{
        &CountsOf(shape.demand, shape.filter, shape.masks, shape.claims, OrderOf(shape))});
    for (std::size_t i = 0; i < problem_->shapes.size(); ++i) {
      const Shape& other = problem_->shapes[i];
      const auto asks_as_much = [&](const auto& request) {
        const auto found = other.requests->find(request.first);
        return (found == other.requests->end() ? 0 : found->second) >= request.second;
      };
      if (&other == &shape ||
          (other.filter == shape.filter && other.masks == shape.masks &&
           BindsAsMuch(other.claims, shape.claims) &&
           std::all_of(shape.requests->begin(), shape.requests->end(), asks_as_much))) {
        measure.weights.push_back({i, 1});
      }
    }
    if (!problem_->has_shares) return;
    const Role& root = problem_->roles[kRootRole];
    measure.enough =
        problem_->preferring_pods > 0 ? root.pods : measure.Weigh([&](std::size_t weighed) {
          const auto* const count =
              std::find_if(root.load.begin(), root.load.end(),
                           [&](const ShapeCount& each) { return each.shape == weighed; });
          return count == root.load.end() ? 0 : count->pods;
        });
  }

  // By the policy, for the resource of its first share. With a host's mix and no share, for that of
  // its whole devices, or else that of the mix's first entry.
  NodeOrder OrderOf(const Shape& shape) {
    const std::vector<MixEntry>& mix = state_->sharing()->mix;
    if (basis_ != Basis::kFree || (!problem_->has_shares && mix.empty())) return {};
    const auto* const sharing =
        std::find_if(shape.claims.begin(), shape.claims.end(),
                     [](const Claim& claim) { return !claim.shares.empty(); });
    ResourceId resource;
    if (!mix.empty()) resource = state_->resources()->Find(mix.front().share.resource);
    if (!mix.empty() && !shape.claims.empty()) resource = shape.claims.front().resource;
    if (sharing != shape.claims.end()) resource = sharing->resource;
    if (!resource.valid()) return {};
    return {&index_->AppraiserOf(resource), problem_->share_policy};
  }

  static bool BindsAsMuch(const Claims& claims, const Claims& as) {
    return std::all_of(as.begin(), as.end(), [&](const Claim& least) {
      return std::any_of(claims.begin(), claims.end(), [&](const Claim& claim) {
        return claim.resource == least.resource && (claim.one_domain || !least.one_domain) &&
               (claim.in_fabric || !least.in_fabric) &&
               (least.shares.empty() || claim.shares == least.shares);
      });
    });
  }

  void AddResources() {
    std::map<std::string_view, std::vector<Weight>> requests;  // by name: ids depend on history
    for (std::size_t i = 0; i < problem_->shapes.size(); ++i) {
      requests[kPodsName].push_back({i, 1});
      for (const auto& [name, amount] : *problem_->shapes[i].requests) {
        if (amount > 0) requests[name].push_back({i, amount});
      }
    }
    for (const auto& [name, amounts] : requests) {
      if (amounts.size() > 1) AddResource(state_->resources()->Find(std::string(name)), amounts);
    }
  }

  // Counts in the largest step that divides all the amounts, or a coarser one if the gang would
  // otherwise weigh more than a node's count can say.
  void AddResource(ResourceId resource, const std::vector<Weight>& amounts) {
    const Shape& first = problem_->shapes[amounts.front().shape];
    bool same_filter = true;
    bool same_masks = true;
    std::int64_t step = 0;
    std::int64_t largest = 0;
    for (const Weight& amount : amounts) {
      same_filter = same_filter && problem_->shapes[amount.shape].filter == first.filter;
      same_masks = same_masks && problem_->shapes[amount.shape].masks == first.masks;
      step = std::gcd(step, amount.each);
      largest = std::max(largest, amount.each);
    }
    const std::int64_t heaviest =
        kMaxFit / std::max<std::int64_t>(1, problem_->roles[kRootRole].pods);
    if (largest / step > heaviest) step = (largest - 1) / heaviest + 1;

    CapacityMeasure& measure = measures_.emplace_back(CapacityMeasure{
        &CountsOf({{resource, step}}, same_filter ? first.filter : NodeFilter::Widest(first.filter),
                  same_masks ? first.masks : Masks())});
    for (const Weight& amount : amounts) {
      if (amount.each >= step) measure.weights.push_back({amount.shape, amount.each / step});
    }
    StableSort(measure.weights, [](const Weight& a, const Weight& b) { return a.each < b.each; });
  }

  // Whole devices count against `allocatable`, so only shares matter there.
  static Claims OnEmptyDevices(const Claims& claims) {
    Claims shares;
    for (const Claim& claim : claims) {
      if (!claim.shares.empty())
        shares.push_back({.resource = claim.resource,
                          .count = claim.count,
                          .on_empty_devices = true,
                          .shares = claim.shares});
    }
    return shares;
  }

  FitCounts& CountsOf(const Amounts& demand, const NodeFilter& filter, const Masks& masks,
                      const Claims& claims = {}, NodeOrder order = {}) {
    if (basis_ != Basis::kFree)
      return index_->Get(demand, filter, basis_, 0, OnEmptyDevices(claims));
    if (masks.empty()) return index_->Get(demand, filter, basis_, 0, claims, order);
    auto known = std::find(mask_sets_.begin(), mask_sets_.end(), masks);
    if (known == mask_sets_.end()) known = mask_sets_.insert(known, masks);
    const std::size_t copy = 1 + static_cast<std::size_t>(known - mask_sets_.begin());
    FitCounts& counts = index_->Get(demand, filter, basis_, copy, claims, order);
    for (const NodeMask* mask : masks) {
      ForEachDenied(*mask, [&](Slot node) {
        if (counts.On(node) == 0) return;
        masked_.push_back({&counts, node, counts.On(node)});
        counts.Set(node, 0);
      });
    }
    return counts;
  }

  template <class Visit>
  void ForEachDenied(const NodeMask& mask, const Visit& visit) const {
    for (const std::string& name : mask.deny) {
      if (const Slot node = state_->FindNode(name); node.valid()) visit(node);
    }
    if (!mask.allow) return;
    std::vector<bool> allowed(state_->nodes().size());
    for (const std::string& name : *mask.allow) {
      if (const Slot node = state_->FindNode(name); node.valid()) allowed[node.index()] = true;
    }
    for (std::size_t i = 0; i < allowed.size(); ++i) {
      if (!allowed[i] && state_->nodes()[Slot(i)]) visit(Slot(i));
    }
  }

  const Problem* problem_;
  const State* state_;
  FitIndex* index_;
  Basis basis_;
  absl::InlinedVector<CapacityMeasure, 2> measures_;
  std::vector<Masks> mask_sets_;
  std::vector<Masked> masked_;
  Unwinding unwinding_;
};

}  // namespace gangfit::detail
