// The CheckInvariants methods of the state and the fit index. Each recomputes what its class keeps,
// in the plainest way, and aborts on a difference. Without GANGFIT_CHECKS this file is empty.
#ifdef GANGFIT_CHECKS

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/fit/device_counter.h"
#include "gangfit/detail/fit/fit_index.h"
#include "gangfit/detail/state/overlay.h"
#include "gangfit/detail/state/state.h"

namespace gangfit::detail {
namespace {

// The checks follow every call, in builds without optimisation. Larger states are not checked.
constexpr std::size_t kMostCheckedRecords = 400;

bool IsTooLargeToCheck(const State& state, std::size_t unrecorded_pods = 0) {
  return state.nodes().size() > kMostCheckedRecords ||
         state.pods().size() + unrecorded_pods > kMostCheckedRecords;
}

// Sums amounts by node and resource, to compare them with a Room.
class ExpectedRoom {
 public:
  ExpectedRoom(std::size_t slots, std::size_t resources)
      : slots_(slots), resources_(resources), sums_(slots * resources) {}

  void Add(Slot node, absl::Span<const Amount> amounts, int sign) {
    for (const Amount& amount : amounts) {
      GANGFIT_ASSERT(node.index() < slots_ && amount.resource.index() < resources_);
      sums_[node.index() * resources_ + amount.resource.index()] += sign * amount.value;
    }
  }

  void CheckEquals(const Room& room) const {
    GANGFIT_ASSERT(room.slots() == slots_ && room.resources() == resources_);
    room.CheckInvariants();
    for (std::size_t i = 0; i < sums_.size(); ++i) {
      GANGFIT_ASSERT(room.Net(Slot(i / resources_), ResourceId(i % resources_)) == sums_[i]);
    }
  }

 private:
  std::size_t slots_;
  std::size_t resources_;
  std::vector<absl::int128> sums_;
};

// Fabric ids depend on history, so two DeviceRooms are compared by the names.
std::vector<std::string> FabricNamesOf(const DeviceRoom& room, const Fabrics& fabrics) {
  std::vector<std::string> names;
  for (const FabricId fabric : fabrics) names.push_back(room.fabrics()[fabric].name);
  return names;
}

void CheckSameDevices(const DeviceRoom& room, const DeviceRoom& expected_room, Slot node) {
  GANGFIT_ASSERT((room.On(node) == nullptr) == (expected_room.On(node) == nullptr));
  if (room.On(node) == nullptr) return;
  const NodeDevices& actual = *room.On(node);
  const NodeDevices& expected = *expected_room.On(node);
  GANGFIT_ASSERT(actual.list == expected.list && actual.users == expected.users);
  GANGFIT_ASSERT(actual.accounts == expected.accounts && actual.untrusted == expected.untrusted);
  GANGFIT_ASSERT(FabricNamesOf(room, actual.fabrics) ==
                 FabricNamesOf(expected_room, expected.fabrics));
  for (std::size_t i = 0; i < expected.pools.size(); ++i) {
    GANGFIT_ASSERT(actual.pools[i].free == expected.pools[i].free);
    GANGFIT_ASSERT(actual.pools[i].unhealthy == expected.pools[i].unhealthy);
  }
  for (std::size_t i = 0; i < expected.users.size(); ++i) {
    GANGFIT_ASSERT(actual.tenants.On(i) == expected.tenants.On(i));
  }
}

}  // namespace

void Room::CheckInvariants() const {
  GANGFIT_ASSERT(cells_.size() == slots_ * width_);
  for (const std::int64_t cell : cells_) GANGFIT_ASSERT(cell >= 0);
  for (const auto& [key, debt] : debts_) GANGFIT_ASSERT(debt > 0 && At(key.first, key.second) == 0);
}

void DomainTree::CheckInvariants(const IdVector<Slot, const LabelledNode*>& nodes) const {
  GANGFIT_ASSERT(unsettled_.empty());
  std::size_t nodes_reached = 0;
  std::vector<Domain> reached{Domain::Root()};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const Domain parent = reached[next];
    const InnerDomain& inner = inner_[parent.inner()];
    GANGFIT_ASSERT(inner.live == inner.children.size() && (inner.live > 0 || next == 0));
    for (std::size_t i = 0; i < inner.children.size(); ++i) {
      const Domain child = inner.children[i];
      GANGFIT_ASSERT(Parent(child) == parent && LinkOf(child).position == i);
      GANGFIT_ASSERT(TierOf(child) == inner.tier + 1);
      if (child.is_node()) {
        GANGFIT_ASSERT(nodes[child.slot()] != nullptr);
        GANGFIT_ASSERT(i == 0 ||
                       nodes[inner.children[i - 1].slot()]->name < nodes[child.slot()]->name);
        ++nodes_reached;
      } else {
        const Name& name = inner_[child.inner()].name;
        const auto entry = by_name_.find({parent, name});
        GANGFIT_ASSERT(entry != by_name_.end() && entry->second == child);
        GANGFIT_ASSERT(i == 0 || inner_[inner.children[i - 1].inner()].name < name);
        reached.push_back(child);
      }
    }
  }
  GANGFIT_ASSERT(reached.size() == by_name_.size() + 1);
  GANGFIT_ASSERT(reached.size() + vacant_.size() == inner_.size());
  GANGFIT_ASSERT(nodes_reached == CheckLabels(nodes));
}

std::size_t DomainTree::CheckLabels(const IdVector<Slot, const LabelledNode*>& nodes) const {
  std::size_t count = 0;
  std::vector<std::int64_t> unlabelled(topology_.levels.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const LabelledNode* const node = nodes[Slot(i)];
    if (node == nullptr) continue;
    ++count;
    for (Tier tier = 1; tier < node_tier_; ++tier) {
      GANGFIT_ASSERT(inner_[Ancestor(Domain(Slot(i)), tier).inner()].name == NameAt(*node, tier));
    }
    for (std::size_t level = 0; level < unlabelled.size(); ++level) {
      if (LevelValue(*node, topology_.levels[level].key).empty()) ++unlabelled[level];
    }
  }
  GANGFIT_ASSERT(unlabelled == unlabelled_);
  return count;
}

void DeviceRoom::CheckEquals(const DeviceRoom& expected) const {
  for (std::size_t i = 0; i < std::max(nodes_.size(), expected.nodes_.size()); ++i) {
    CheckSameDevices(*this, expected, Slot(i));
  }
  GANGFIT_ASSERT(census_.HasSameCounts(expected.census_) && untrusted_ == expected.untrusted_);
  GANGFIT_ASSERT(listing_nodes_.size() >= expected.listing_nodes_.size());
  for (std::size_t i = 0; i < listing_nodes_.size(); ++i) {
    const ResourceId id(i);
    GANGFIT_ASSERT(listing_nodes_[id] ==
                   (i < expected.listing_nodes_.size() ? expected.listing_nodes_[id] : 0));
  }
  GANGFIT_ASSERT(fabric_count() == expected.fabric_count() && claims_ == expected.claims_);
  GANGFIT_ASSERT(fabric_count() + vacant_.size() == fabrics_.size());
  for (const Fabric& fabric : expected.fabrics_) {
    const auto id = fabric_ids_.find(fabric.name);
    GANGFIT_ASSERT(id != fabric_ids_.end());
    const std::vector<Slot>& nodes = fabrics_[id->second].nodes;
    GANGFIT_ASSERT(std::multiset(nodes.begin(), nodes.end()) ==
                   std::multiset(fabric.nodes.begin(), fabric.nodes.end()));
  }
}

bool RequestCensus::HasSameCounts(const RequestCensus& other) const { return pods_ == other.pods_; }

void GangBook::CheckInvariants() const {
  decltype(by_key_) by_key;
  for (const auto& entry : outlines_) {
    GANGFIT_ASSERT(entry.first == entry.second->name);
    ForEachKey(*entry.second, [&](const std::string& key) { by_key[key].insert(entry.first); });
  }
  GANGFIT_ASSERT(by_key == by_key_);
  for (const auto& [gang, hold] : holds_) {
    GANGFIT_ASSERT(gang == hold->gang && std::is_sorted(hold->nodes.begin(), hold->nodes.end()));
  }
}

void State::CheckInvariants(absl::Span<const UnrecordedPod> unrecorded) const {
  if (IsTooLargeToCheck(*this, unrecorded.size())) return;
  CheckSlots();
  CheckPodTables();
  CheckResidents();
  CheckRoomAndDevices(unrecorded);
  gangs_.CheckInvariants();

  IdVector<Slot, const LabelledNode*> labelled;
  for (const NodePtr& node : nodes_) labelled.push_back(node.get());
  GANGFIT_ASSERT(trees_.size() == std::max<std::size_t>(1, declared_.size()));
  for (const DomainTree& tree : trees_) tree.CheckInvariants(labelled);
}

// Each slot is exactly one of a node's, an absent node's or vacant.
void State::CheckSlots() const {
  IdVector<Slot, int> uses(nodes_.size());
  for (const auto& [name, slot] : slots_) {
    GANGFIT_ASSERT(nodes_[slot] && name.data() == nodes_[slot]->name.data());
    ++uses[slot];
  }
  for (const auto& [name, slot] : absent_) {
    GANGFIT_ASSERT(!nodes_[slot] && pod_counts_[slot] > 0 && !FindNode(name).valid());
    ++uses[slot];
  }
  for (const Slot slot : vacant_) {
    GANGFIT_ASSERT(!nodes_[slot] && pod_counts_[slot] == 0);
    ++uses[slot];
  }
  for (const int count : uses) GANGFIT_ASSERT(count == 1);
}

void State::CheckPodTables() const {
  IdVector<Slot, std::uint32_t> pod_counts(nodes_.size());
  PodSet releasing;
  decltype(by_gang_) by_gang;
  std::map<std::size_t, PodSet> device_users;
  for (const auto& [name, bound] : pods_) {
    const PodRecord& pod = *bound.record;
    GANGFIT_ASSERT(name.data() == pod.name.data());
    GANGFIT_ASSERT(bound.node.valid() == (pod.state != PodState::kDone));
    if (bound.node.valid()) {
      GANGFIT_ASSERT(bound.node == FindSlot(pod.node));
      ++pod_counts[bound.node];
      if (pod.devices) device_users[bound.node.index()].insert(&pod);
    }
    if (pod.state == PodState::kReleasing) {
      releasing.insert(&pod);
    } else if (!pod.gang.empty()) {
      by_gang[pod.gang].emplace(&pod, bound.node);
    }
  }
  GANGFIT_ASSERT(
      std::equal(pod_counts.begin(), pod_counts.end(), pod_counts_.begin(), pod_counts_.end()));
  GANGFIT_ASSERT(releasing == releasing_ && by_gang == by_gang_);
  GANGFIT_ASSERT(device_users.size() == device_users_.size());
  for (const auto& [slot, users] : device_users_) {
    GANGFIT_ASSERT(users.size() == device_users[slot].size());
    GANGFIT_ASSERT(PodSet(users.begin(), users.end()) == device_users[slot]);
  }
}

void State::CheckResidents() const {
  if (!residents_) return;
  PodSet running;
  for (const auto& [name, bound] : pods_) {
    if (bound.record->state == PodState::kRunning) running.insert(bound.record.get());
  }
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    for (const Resident& resident : residents_->On(Slot(i))) {
      const bool is_running = running.erase(resident.pod) == 1;
      GANGFIT_ASSERT(is_running);
      const PodRecord& pod = *resident.pod;
      GANGFIT_ASSERT(FindSlot(pod.node) == Slot(i));
      GANGFIT_ASSERT(residents_->Demand(resident.demand) == pod.demand);
      GANGFIT_ASSERT(resident.priority == pod.priority && resident.preemptible == pod.preemptible);
      GANGFIT_ASSERT(resident.eviction_cost == pod.eviction_cost);
      GANGFIT_ASSERT(resident.names_a_gang == !pod.gang.empty());
    }
  }
  GANGFIT_ASSERT(running.empty());
}

void State::CheckRoomAndDevices(absl::Span<const UnrecordedPod> unrecorded) const {
  ExpectedRoom room(nodes_.size(), resources_->size());
  DeviceRoom devices;
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    const NodePtr& node = nodes_[Slot(i)];
    if (node) room.Add(Slot(i), node->allocatable, 1);
    if (node && node->list) devices.List(Slot(i), *node->list, node->allocatable);
  }
  if (allocatable_) room.CheckEquals(*allocatable_);

  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    if (const NodePtr& node = nodes_[Slot(i)]) room.Add(Slot(i), node->used, -1);
  }
  const auto take = [&](Slot node, const DeviceUsage& usage) {
    room.Add(node, *usage.demand, -1);
    devices.Use(node, usage, 1);
  };
  for (const auto& [name, pod] : pods_) {
    if (pod.node.valid()) take(pod.node, pod.record->Usage());
  }
  for (const UnrecordedPod& pod : unrecorded) take(pod.node, pod.usage);
  room.CheckEquals(free_);
  devices_.CheckEquals(devices);
}

void Overlay::CheckInvariants() const {
  std::size_t steps = 0;
  for (const auto& [id, log_size] : checkpoints_) {
    GANGFIT_ASSERT(steps <= log_size && log_size <= log_.size());
    steps = log_size;
  }
  std::vector<UnrecordedPod> pods;
  for (const auto& [gang, plans] : applied_) {
    GANGFIT_ASSERT(!plans.empty());
    for (const auto& plan : plans) {
      if (IsTooLargeToCheck(*state_, pods.size() + plan->pods.size())) return;
      for (const AppliedPlan::Pod& pod : plan->pods) {
        pods.push_back(
            {pod.node, {plan->DevicesOf(pod), plan->SharesOf(pod), &plan->DemandOf(pod)}});
      }
    }
  }
  state_->CheckInvariants(pods);
}

void Eligibility::CheckInvariants(const IdVector<Slot, NodePtr>& nodes) const {
  const Eligibility expected(filter_, nodes);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    GANGFIT_ASSERT((i < codes_.size() ? codes_[Slot(i)] : kRejected) == expected.codes_[Slot(i)]);
  }
}

// Nodes and domains that came after the last repair have no entry yet, and count as 0.
std::int64_t DomainCounts::CheckTotalsUnder(Domain domain, bool is_current) const {
  if (domain.is_node()) return domain.slot().index() < nodes_->counts.size() ? In(domain) : 0;
  std::int64_t total = 0;
  for (const Domain child : tree_->Children(domain)) total += CheckTotalsUnder(child, is_current);
  GANGFIT_ASSERT(total == (domain.inner() < totals_.size() ? In(domain) : 0));
  if (is_current && (fresh_[domain.inner()] & kRankedFresh) != 0) {
    std::vector<std::int64_t> ranked;
    Rank(domain, ranked);
    GANGFIT_ASSERT(ranked == ranked_[domain.inner()]);
  }
  if (is_current && (fresh_[domain.inner()] & kExtremesFresh) != 0) {
    std::int64_t most = 0;
    const auto visit = [&](Domain node) {
      most = std::max(most, In(node));
      return true;
    };
    tree_->ForEach(
        domain, tree_->node_tier(), [](Domain /*any*/) { return true; }, visit);
    GANGFIT_ASSERT(most == extremes_[domain.inner()].most);
  }
  return total;
}

void FitCounts::CheckInvariants() const {
  const Room& room = *nodes_.room;
  const auto changed = room.ChangedSince(revision_);
  if (!changed) return;  // the next repair recounts everything
  std::vector<bool> is_stale(room.slots());
  for (const Slot slot : *changed) is_stale[slot.index()] = true;
  for (std::size_t i = 0; i < std::min(room.slots(), nodes_.counts.size()); ++i) {
    if (is_stale[i]) continue;
    const Slot slot(i);
    // A new counter remembers no other node.
    const auto count = DeviceCounter(*devices_, room, claims_).On(slot, PlainFit(room, slot));
    GANGFIT_ASSERT(On(slot) == count.pods && lower_bounds_.contains(slot) == count.is_lower_bound);
  }
  for (const DomainCounts& counts : domains_) {
    if (counts.built()) counts.CheckTotalsUnder(Domain::Root(), changed->empty());
  }
  for (std::size_t i = 0; changed->empty() && i < by_fabric_.size(); ++i) {
    std::int64_t total = 0;
    for (const Slot node : devices_->fabrics()[FabricId(i)].nodes) total += On(node);
    GANGFIT_ASSERT(total == by_fabric_[i]);
  }
}

void FitIndex::CheckInvariants() const {
  if (IsTooLargeToCheck(*state_)) return;
  for (const auto& filter : filters_) filter->CheckInvariants(state_->nodes());
  // In a large cache, only the shapes of the last placement are recounted.
  const bool checks_all = entries_.size() * state_->nodes().size() <= 4 * kMostCheckedRecords;
  for (const Entry& entry : entries_) {
    if (checks_all || entry.last_use + 1 >= epoch_) entry.counts->CheckInvariants();
  }
}

}  // namespace gangfit::detail

#endif  // GANGFIT_CHECKS
