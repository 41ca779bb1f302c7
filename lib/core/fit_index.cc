// The fit index and the counts that it keeps. This is the one file that includes Eigen.
#include "gangfit/detail/fit/fit_index.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "gangfit/detail/fit/device_counter.h"
#include "gangfit/detail/fit/domain_counts.h"
#include "gangfit/detail/fit/eligibility.h"
#include "gangfit/detail/fit/fit_counts.h"
#include "gangfit/detail/fit/kernel.h"

namespace gangfit::detail {

Eligibility::Eligibility(NodeFilter filter, const IdVector<Slot, NodePtr>& nodes)
    : filter_(std::move(filter)), codes_(PaddedSlots(nodes.size()), kRejected) {
  for (std::size_t i = 0; i < nodes.size(); ++i) Update(Slot(i), nodes[Slot(i)].get());
}

void Eligibility::Update(Slot slot, const NodeRecord* node) {
  Grow(slot.index() + 1);
  codes_[slot] = node == nullptr || RejectionOf(filter_, *node) ? kRejected : kAdmitted;
}

absl::Span<const std::int64_t> DomainCounts::Ranked(Domain inner) {
  if (ranked_.size() < totals_.size()) ranked_.resize(totals_.size());
  std::vector<std::int64_t>& ranked = ranked_[inner.inner()];
  if (ClaimRefresh(inner, kRankedFresh)) Rank(inner, ranked);
  return ranked;
}

void DomainCounts::Build() {
  totals_.assign(tree_->inner_size(), 0);
  fresh_.assign(tree_->inner_size(), 0);
  Sum(Domain::Root());
}

void DomainCounts::Grow() {
  totals_.resize(tree_->inner_size());
  fresh_.resize(tree_->inner_size());
}

void DomainCounts::Rank(Domain inner, std::vector<std::int64_t>& ranked) const {
  ranked.clear();
  ranked.reserve(tree_->Children(inner).size());
  for (const Domain child : tree_->Children(inner)) {
    if (const std::int64_t count = In(child); count > 0) ranked.push_back(count);
  }
  std::sort(ranked.begin(), ranked.end(), std::greater<>());
}

NodeExtremes DomainCounts::MergeExtremes(Domain inner) {
  NodeExtremes all;
  for (const Domain child : tree_->Children(inner)) {
    if (In(child) == 0) continue;
    const NodeExtremes one = Extremes(child);
    if (all.most == 0 ||
        std::tie(one.tightest, one.tightest_parent) < std::tie(all.tightest, all.tightest_parent)) {
      all.tightest = one.tightest;
      all.tightest_parent = one.tightest_parent;
    }
    all.loosest = std::max(all.loosest, one.loosest);
    all.most = std::max(all.most, one.most);
  }
  return all;
}

std::int64_t DomainCounts::Sum(Domain inner) {
  std::int64_t total = 0;
  if (tree_->TierOf(inner) + 1 == tree_->node_tier()) {
    for (const Domain node : tree_->Children(inner)) total += nodes_->counts[node.slot()];
  } else {
    for (const Domain child : tree_->Children(inner)) total += Sum(child);
  }
  return totals_[inner.inner()] = total;
}

FitCounts::FitCounts(const DomainTrees& trees, const DeviceRoom& devices) : devices_(&devices) {
  for (const DomainTree& tree : trees) domains_.push_back(DomainCounts(tree, nodes_));
}

FitCounts::~FitCounts() = default;

absl::Span<const std::int64_t> FitCounts::ByFabric() {
  const auto& fabrics = devices_->fabrics();
  if (by_fabric_.empty()) {
    by_fabric_.resize(fabrics.size());
    for (std::size_t i = 0; i < fabrics.size(); ++i) {
      for (const Slot node : fabrics[FabricId(i)].nodes) by_fabric_[i] += On(node);
    }
  }
  return by_fabric_;
}

void FitCounts::Reset(Amounts demand, const Claims& claims, NodeOrder order,
                      std::shared_ptr<const Eligibility> eligibility, const Room& room,
                      FitKernel& kernel) {
  nodes_.room = &room;
  nodes_.demand = std::move(demand);
  claims_ = claims;
  nodes_.order = order;
  eligibility_ = std::move(eligibility);
  Recount(room, kernel);
}

void FitCounts::Repair(const Room& room, FitKernel& kernel) {
  const bool is_reordered = nodes_.order.appraiser != nullptr && FollowAppraiser(room);
  if (revision_ == room.revision() && !is_reordered) return;
  const auto changed = room.ChangedSince(revision_);
  if (!changed || is_reordered) {
    Recount(room, kernel);
    return;
  }
  nodes_.counts.resize(PaddedSlots(room.slots()));
  for (DomainCounts& counts : domains_) {
    if (counts.built()) counts.Grow();
  }
  if (!by_fabric_.empty()) by_fabric_.resize(devices_->fabrics().size());
  if (claims_.empty() && nodes_.order.appraiser == nullptr) {
    for (const Slot slot : *changed) Set(slot, static_cast<std::int32_t>(PlainFit(room, slot)));
  } else {
    RepairWithDevices(room, *changed);
  }
  revision_ = room.revision();
}

// Never inlined, so that Set stays small where there are no fabrics.
[[gnu::noinline]] void FitCounts::AddToFabrics(Slot slot, std::int64_t change) {
  const NodeDevices* const devices = devices_->On(slot);
  if (devices == nullptr) return;
  for (const FabricId fabric : devices->fabrics) by_fabric_[fabric.index()] += change;
}

bool FitCounts::FollowAppraiser(const Room& room) {
  const Appraiser& appraiser = *nodes_.order.appraiser;
  nodes_.losses.resize(room.slots());
  if (std::exchange(price_version_, appraiser.price_version()) != appraiser.price_version()) {
    for (DomainCounts& counts : domains_) counts.ForgetSummaries();
  }
  return std::exchange(mix_version_, appraiser.mix_version()) != appraiser.mix_version();
}

void FitCounts::RepairWithDevices(const Room& room, absl::Span<const Slot> changed) {
  std::vector<bool> seen(nodes_.order.appraiser != nullptr ? room.slots() : 0);
  DeviceCounter counter(*devices_, room, claims_);
  for (const Slot slot : changed) {
    if (!seen.empty() && seen[slot.index()]) continue;
    if (!seen.empty()) seen[slot.index()] = true;
    Set(slot, CountWithDevices(counter, slot, PlainFit(room, slot)));
  }
}

std::int32_t FitCounts::CountWithDevices(DeviceCounter& counter, Slot slot, std::int64_t most) {
  const auto [count, is_lower_bound] = counter.On(slot, most);
  if (is_lower_bound) {
    lower_bounds_[slot] = count;
  } else if (!lower_bounds_.empty()) {
    lower_bounds_.erase(slot);
  }
  const auto [appraiser, policy] = nodes_.order;
  if (count > 0 && appraiser != nullptr && appraiser->HasDevices(slot))
    nodes_.losses[slot] = static_cast<float>(appraiser->Loss(slot, policy, demand(), claims_));
  return static_cast<std::int32_t>(count);
}

void FitCounts::Recount(const Room& room, FitKernel& kernel) {
  kernel.Count(room, demand(), *eligibility_, nodes_.counts);
  lower_bounds_.clear();
  const bool has_policy = nodes_.order.appraiser != nullptr;
  if (has_policy) FollowAppraiser(room);
  DeviceCounter counter(*devices_, room, claims_);
  for (std::size_t i = 0; (has_policy || !claims_.empty()) && i < room.slots(); ++i) {
    nodes_.counts[Slot(i)] = CountWithDevices(counter, Slot(i), On(Slot(i)));
  }
  by_fabric_.clear();
  for (DomainCounts& counts : domains_) counts.Clear();
  revision_ = room.revision();
}

FitIndex::FitIndex(State& state)
    : state_(&state),
      free_kernel_(std::make_unique<FitKernel>()),
      empty_kernel_(std::make_unique<FitKernel>()) {}

FitIndex::~FitIndex() = default;

FitCounts& FitIndex::Get(const Amounts& demand, const NodeFilter& filter, RoomBasis basis,
                         std::size_t copy, const Claims& claims, NodeOrder order) {
  const Room& room = basis == RoomBasis::kFree ? state_->free() : state_->Allocatable();
  FitKernel& kernel = basis == RoomBasis::kFree ? *free_kernel_ : *empty_kernel_;
  const std::shared_ptr<Eligibility> eligibility = EligibilityOf(filter);
  for (Entry& entry : entries_) {
    if (entry.basis == basis && entry.copy == copy &&
        &entry.counts->eligibility() == eligibility.get() && entry.counts->demand() == demand &&
        entry.counts->order() == order && entry.counts->claims() == claims) {
      entry.last_use = epoch_;
      entry.counts->Repair(room, kernel);
      return *entry.counts;
    }
  }
  Entry& entry = SpareEntry();
  entry.basis = basis;
  entry.copy = copy;
  entry.last_use = epoch_;
  entry.counts->Reset(demand, claims, order, eligibility, room, kernel);
  return *entry.counts;
}

std::shared_ptr<Eligibility> FitIndex::EligibilityOf(const NodeFilter& filter) {
  for (const auto& known : filters_) {
    if (known->filter() != filter) continue;
    known->Grow(state_->nodes().size());
    return known;
  }
  return filters_.emplace_back(std::make_shared<Eligibility>(filter, state_->nodes()));
}

Appraiser& FitIndex::AppraiserOf(ResourceId resource) {
  most_shapes_ =
      std::clamp(kCountsWithShares / (1 + state_->nodes().size()), kShapes, kShapesWithShares);
  std::unique_ptr<Appraiser>& appraiser = appraisers_[resource];
  if (!appraiser) appraiser = Appraiser::Create(*state_, resource);
  appraiser->Follow();
  return *appraiser;
}

FabricLayout FitIndex::LayoutOfFabrics(TopologyId topology) {
  if (const auto known = fabric_layouts_.find(topology); known != fabric_layouts_.end())
    return known->second;
  const DomainTree& tree = state_->trees()[topology];
  Tier tier = tree.node_tier();
  bool share_a_node = false;
  std::vector<Domain> domains;
  for (const Fabric& fabric : state_->devices().fabrics()) {
    if (fabric.nodes.empty()) continue;
    Domain around = tree.Ancestor(Domain(fabric.nodes.front()), tier);
    for (const Slot node : fabric.nodes) {
      while (!tree.Contains(around, Domain(node))) around = tree.Parent(around);
      share_a_node = share_a_node || state_->devices().On(node)->fabrics.size() > 1;
    }
    tier = tree.TierOf(around);
    domains.push_back(around);
  }
  for (Domain& domain : domains) domain = tree.Ancestor(domain, tier);
  std::sort(domains.begin(), domains.end());
  const bool has_two = std::adjacent_find(domains.begin(), domains.end()) != domains.end();
  return fabric_layouts_[topology] = {domains.empty() ? 0 : tier, has_two, share_a_node};
}

void FitIndex::Trim() {
  ++epoch_;
  while (entries_.size() > most_shapes_) entries_.erase(Oldest());
  std::erase_if(filters_, [](const auto& filter) { return filter.use_count() == 1; });
}

void FitIndex::BeforeNodeChange(Slot slot) {
  for (Entry& entry : entries_) entry.counts->Forget(slot);
}

void FitIndex::AfterNodeChange(Slot slot) {
  fabric_layouts_.clear();
  for (const auto& filter : filters_) filter->Update(slot, state_->nodes()[slot].get());
}

std::vector<FitIndex::Entry>::iterator FitIndex::Oldest() {
  return std::min_element(entries_.begin(), entries_.end(),
                          [](const Entry& a, const Entry& b) { return a.last_use < b.last_use; });
}

FitIndex::Entry& FitIndex::SpareEntry() {
  if (entries_.size() >= most_shapes_) {
    if (const auto oldest = Oldest(); oldest->last_use < epoch_) return *oldest;
  }
  return entries_.emplace_back(
      Entry{std::make_unique<FitCounts>(state_->trees(), state_->devices())});
}

}  // namespace gangfit::detail
