#include "gangfit/detail/solver/problem/capacity_measures.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "gangfit/detail/base/sort.h"

namespace gangfit::detail {
namespace {

constexpr std::size_t kShapesWithoutPolling = 8;
constexpr std::size_t kMostStepsOfAResource = 5;

// Returns whether `claims` has, for each claim in `as`, one on the same resource under rules that
// are at least as strict.
bool BindsAsMuch(const Claims& claims, const Claims& as) {
  return std::all_of(as.begin(), as.end(), [&](const Claim& least) {
    return std::any_of(claims.begin(), claims.end(), [&](const Claim& claim) {
      return claim.resource == least.resource && (claim.one_domain || !least.one_domain) &&
             (claim.in_fabric || !least.in_fabric) &&
             (least.shares.empty() || claim.shares == least.shares) &&
             claim.selection == least.selection;
    });
  });
}

// Returns the claims as they apply to the empty cluster. Whole devices count against `allocatable`
// there, so only shares are kept.
Claims OnEmptyDevices(const Claims& claims) {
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

// Visits each node that the mask denies, perhaps more than once.
template <class Visit>
void ForEachDeniedNode(const State& state, const NodeMask& mask, const Visit& visit) {
  for (const std::string& name : mask.deny) {
    if (const Slot node = state.FindNode(name); node.valid()) visit(node);
  }
  if (!mask.allow) return;
  std::vector<bool> allowed(state.nodes().size());
  for (const std::string& name : *mask.allow) {
    if (const Slot node = state.FindNode(name); node.valid()) allowed[node.index()] = true;
  }
  for (std::size_t i = 0; i < allowed.size(); ++i) {
    if (!allowed[i] && state.nodes()[Slot(i)]) visit(Slot(i));
  }
}

}  // namespace

CapacityMeasures::CapacityMeasures(const Problem& problem, const State& state, FitIndex& index,
                                   RoomBasis basis, WorkBudget* budget)
    : problem_(&problem), state_(&state), index_(&index), basis_(basis) {
  for (const Shape& shape : problem.shapes) {
    if (budget != nullptr && size() >= kShapesWithoutPolling && budget->Poll()) return;
    AddShape(shape);
  }
  if (problem.shapes.size() > 1) AddResources();
}

CapacityMeasures::~CapacityMeasures() {
  if (unwinding_.HasBegun()) return;
  for (const Masked& masked : masked_) masked.counts->Set(masked.node, masked.count);
}

bool CapacityMeasures::HasEligibleNode(std::size_t shape) const {
  if (OfShape(shape).Under(problem_->topologies[0]).In(Domain::Root()) > 0) return true;
  const std::vector<bool> denied = DeniedNodes(problem_->shapes[shape].masks);
  for (std::size_t i = 0; i < denied.size(); ++i) {
    if (!denied[i] && OfShape(shape).eligibility().Admits(Slot(i))) return true;
  }
  return false;
}

std::vector<bool> CapacityMeasures::DeniedNodes(const std::vector<const NodeMask*>& masks) const {
  std::vector<bool> denied(state_->nodes().size());
  for (const NodeMask* mask : masks) {
    ForEachDeniedNode(*state_, *mask, [&](Slot node) { denied[node.index()] = true; });
  }
  return denied;
}

void CapacityMeasures::AddShape(const Shape& shape) {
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

NodeOrder CapacityMeasures::OrderOf(const Shape& shape) {
  const std::vector<MixEntry>& mix = state_->sharing()->mix;
  if (basis_ != RoomBasis::kFree || (!problem_->has_shares && mix.empty())) return {};
  if (!shape.claims.empty() && shape.claims.back().only_selects()) return {};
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

void CapacityMeasures::AddResources() {
  struct Requested {
    std::string_view name;
    std::vector<Weight> amounts;
  };
  std::vector<Requested> requests;  // sorted by name, as ids depend on the cluster's history
  const auto add = [&](std::string_view name, Weight amount) {
    auto at = std::partition_point(requests.begin(), requests.end(),
                                   [&](const Requested& each) { return each.name < name; });
    if (at == requests.end() || at->name != name) at = requests.insert(at, {name});
    at->amounts.push_back(amount);
  };
  requests.reserve(8);
  for (std::size_t i = 0; i < problem_->shapes.size(); ++i) {
    add(kPodsName, {i, 1});
    for (const auto& [name, amount] : *problem_->shapes[i].requests) {
      if (amount > 0) add(name, {i, amount});
    }
  }
  for (const auto& [name, amounts] : requests) {
    if (amounts.size() == 1) continue;
    const ResourceId resource = state_->resources()->Find(std::string(name));
    AddResource(resource, amounts);
    if (name.find('/') != std::string_view::npos) AddLargerSteps(resource, amounts);
  }
}

void CapacityMeasures::AddLargerSteps(ResourceId resource, const std::vector<Weight>& amounts) {
  std::set<std::int64_t> steps;
  for (const Weight& amount : amounts) steps.insert(amount.each);
  if (steps.size() > kMostStepsOfAResource) return;
  for (auto step = std::next(steps.begin()); step != steps.end(); ++step) {
    std::vector<Weight> rounded;
    for (const Weight& amount : amounts) {
      if (amount.each >= *step) rounded.push_back({amount.shape, amount.each / *step * *step});
    }
    if (rounded.size() > 1) AddResource(resource, rounded);
  }
}

void CapacityMeasures::AddResource(ResourceId resource, const std::vector<Weight>& amounts) {
  const Shape& first = problem_->shapes[amounts.front().shape];
  bool same_filter = true;
  bool same_masks = true;
  std::int64_t step = amounts.front().each;
  std::int64_t largest = step;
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
  StableSortShort(measure.weights,
                  [](const Weight& a, const Weight& b) { return a.each < b.each; });
}

FitCounts& CapacityMeasures::CountsOf(const Amounts& demand, const NodeFilter& filter,
                                      const Masks& masks, const Claims& claims, NodeOrder order) {
  if (basis_ != RoomBasis::kFree)
    return index_->Get(demand, filter, basis_, 0, OnEmptyDevices(claims));
  if (masks.empty()) return index_->Get(demand, filter, basis_, 0, claims, order);
  auto known = std::find(mask_sets_.begin(), mask_sets_.end(), masks);
  if (known == mask_sets_.end()) known = mask_sets_.insert(known, masks);
  const std::size_t copy = 1 + static_cast<std::size_t>(known - mask_sets_.begin());
  FitCounts& counts = index_->Get(demand, filter, basis_, copy, claims, order);
  for (const NodeMask* mask : masks) {
    ForEachDeniedNode(*state_, *mask, [&](Slot node) {
      if (counts.On(node) == 0) return;
      masked_.push_back({&counts, node, counts.On(node)});
      counts.Set(node, 0);
    });
  }
  return counts;
}

}  // namespace gangfit::detail
