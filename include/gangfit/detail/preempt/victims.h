// The pods that may be evicted, by node and by gang.
//
// Evicting a pod gives its room back to the state, along with that of every member that its gang
// can then not keep. Each change of fate goes on a trail, so a search can backtrack to any mark.
// Each change that could alter a node's price puts the node in a log, from which the price tables
// repair themselves. Gangs are looked up only when needed, as a search touches few of them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/unwinding.h"
#include "gangfit/detail/preempt/eviction_cap.h"
#include "gangfit/detail/preempt/quorum.h"
#include "gangfit/detail/preempt/victim.h"
#include "gangfit/detail/state/gang_pod.h"
#include "gangfit/detail/state/state.h"

namespace gangfit::detail {

// The victims of one state, whose free room and devices it changes. It does not undo those changes
// when it is destroyed: whoever evicts or lifts a pod undoes that, or uses LiftedPods.
class Victims {
 public:
  // A position in the trail.
  using Mark = std::size_t;

  // Looks up a gang by name. Each function is called at most once for a gang, and `outline` returns
  // null if the gang is not known.
  struct GangSource {
    std::function<const Group*(const std::string&)> outline;
    std::function<std::vector<GangPod>(const std::string&)> pods;
  };

  // Starts with no pods. `state` must outlive it.
  Victims(State& state, GangSource source)
      : state_(&state), source_(std::move(source)), first_on_node_(state.nodes().size()) {}

  [[nodiscard]] State& state() const { return *state_; }
  // The reference is invalidated by adding a pod, which looking up a gang may do.
  const Victim& operator[](VictimId id) const { return victims_[id]; }
  [[nodiscard]] std::size_t size() const { return victims_.size(); }
  [[nodiscard]] std::size_t candidates() const { return candidates_; }
  // Returns the total cost of the pods that are gone.
  [[nodiscard]] std::int64_t paid() const { return paid_; }

  // Adds a pod whose room is already taken in the state. It borrows `pod`. A gang's members are
  // fixed when it is first looked up, and only Join adds to them after that.
  VictimId Add(const PodRecord& pod, Slot node, Rank rank, std::int32_t cost) {
    return Link({.pod = &pod,
                 .demand = &pod.demand,
                 .rank = rank,
                 .node = node,
                 .cost = cost,
                 .names_a_gang = !pod.gang.empty()});
  }

  // As Add, for a pod that goes alone whatever its gang.
  VictimId AddAlone(const PodRecord& pod, Slot node, Rank rank, std::int32_t cost) {
    return Link({.pod = &pod, .demand = &pod.demand, .rank = rank, .node = node, .cost = cost});
  }

  // Adds each running pod of a known node for which `rank_of(resident, node)` gives a rank.
  template <class RankOf>
  void AddResidents(const RankOf& rank_of) {
    const Residents& residents = state_->residents();
    victims_.reserve(state_->pods().size());
    for (std::size_t i = 0; i < first_on_node_.size(); ++i) {
      const Slot node(i);
      if (!state_->nodes()[node]) continue;
      for (const Resident& each : residents.On(node)) {
        const std::optional<Rank> rank = rank_of(each, node);
        if (!rank) continue;
        Link({.pod = each.pod,
              .demand = &residents.Demand(each.demand),
              .rank = *rank,
              .node = node,
              .cost = each.eviction_cost,
              .names_a_gang = each.names_a_gang});
      }
    }
  }

  // Adds a new member that the state has no record of, and takes its room.
  // REQUIRES: the gang has a pod with that group and index.
  VictimId Join(RunningGang& gang, const PodRecord& pod, Slot node, Rank rank) {
    const VictimId id = Add(pod, node, rank, pod.eviction_cost);
    const PartId leaf = gang.quorum.Leaf(pod.group, pod.index);
    GANGFIT_ASSERT(leaf.valid());
    AddToGang(id, gang, leaf);
    gang.members.insert(MembersFrom(gang, PartId(leaf.index() + 1)), id);
    PutBack(id);
    Touch(id);
    return id;
  }

  // Calls `visit(id)` for each pod on the node that is open under the ceiling.
  template <class Visit>
  void ForEachOpen(Slot node, Rank ceiling, const Visit& visit) const {
    for (VictimId id = first_on_node_[node]; id.valid(); id = victims_[id].next) {
      // The next nodes' pods lie just beyond these, but each list runs backwards, against the
      // hardware's prefetching.
      __builtin_prefetch(
          &victims_[VictimId(std::min(id.index() + kPrefetchDistance, victims_.size() - 1))]);
      if (victims_[id].IsOpen(ceiling)) visit(id);
    }
  }

  // Returns the pod of that name on the node, or an invalid id if it was never added.
  [[nodiscard]] VictimId Find(std::string_view name, Slot node) const {
    VictimId id = first_on_node_[node];
    while (id.valid() && victims_[id].pod->name != name) id = victims_[id].next;
    return id;
  }

  [[nodiscard]] std::vector<VictimId> AllOpen(Rank ceiling) const {
    std::vector<VictimId> open;
    for (std::size_t i = 0; i < victims_.size(); ++i) {
      if (victims_[VictimId(i)].IsOpen(ceiling)) open.emplace_back(i);
    }
    return open;
  }

  // Returns the pod's gang, or null if it goes alone. The first call for a gang looks it up.
  RunningGang* GangOf(VictimId id) {
    if (std::exchange(victims_[id].names_a_gang, false)) GangNamed(victims_[id].pod->gang);
    return victims_[id].gang;
  }

  // Returns the gang, or null if its outline is not known.
  RunningGang* GangNamed(const std::string& name) {
    const auto [entry, added] = by_name_.try_emplace(name);
    const Group* const outline = added ? source_.outline(name) : nullptr;
    if (outline != nullptr) entry->second = &AddGang(*outline, source_.pods(name));
    return entry->second;
  }

  // Returns the members in a part of the gang, those that are gone included.
  [[nodiscard]] absl::Span<const VictimId> MembersUnder(const RunningGang& gang,
                                                        PartId part) const {
    const auto first = MembersFrom(gang, part);
    return {gang.members.data() + (first - gang.members.begin()),
            static_cast<std::size_t>(MembersFrom(gang, gang.quorum.End(part)) - first)};
  }

  void SetRank(VictimId id, Rank rank) {
    if (std::exchange(victims_[id].rank, rank) != rank) Touch(id);
  }

  // As SetRank, but a lone pod's rise is not logged. One eviction can raise hundreds of ranks in a
  // round, and few of those ever decide anything. Until Touch, its node's tables are lower bounds.
  void SetRankLazily(VictimId id, Rank rank) {
    Victim& victim = victims_[id];
    if (rank <= victim.rank || victim.gang != nullptr) return SetRank(id, rank);
    lowest_risen_ = std::min(lowest_risen_, std::exchange(victim.rank, rank));
    rises_.resize(first_on_node_.size());
    ++rises_[victim.node];
  }

  // Return how many unlogged rises the node has had, and the lowest rank from which any pod rose.
  [[nodiscard]] std::uint32_t RisesOn(Slot node) const { return rises_.empty() ? 0 : rises_[node]; }
  [[nodiscard]] Rank lowest_risen() const { return lowest_risen_; }

  // Lift frees the pod's room and devices, and PutBack takes them again. Neither changes its fate
  // or its gang, or is logged, so undo a lift before the price tables are next read.
  void Lift(VictimId id) {
    Victim& victim = victims_[id];
    victim.is_absent = true;
    state_->free().Give(victim.node, *victim.demand);
    if (state_->devices().On(victim.node) != nullptr)
      state_->devices().Use(victim.node, victim.pod->Usage(), -1);
  }
  void PutBack(VictimId id) {
    Victim& victim = victims_[id];
    victim.is_absent = false;
    state_->free().Take(victim.node, *victim.demand);
    if (state_->devices().On(victim.node) != nullptr)
      state_->devices().Use(victim.node, victim.pod->Usage(), 1);
  }

  // A cap is told of each pod that goes or comes back while it is there, and Evict keeps to it.
  void AddCap(EvictionCap& cap) { caps_.push_back(&cap); }
  void RemoveCap(EvictionCap& cap) { std::erase(caps_, &cap); }
  [[nodiscard]] bool has_caps() const { return !caps_.empty(); }

  // Returns whether every cap lets this pod go too.
  [[nodiscard]] bool IsWithinCaps(VictimId id) const {
    return std::all_of(caps_.begin(), caps_.end(),
                       [&](const EvictionCap* cap) { return cap->Admits(id); });
  }

  // Returns the sets of these pods that the caps do not let go all together.
  [[nodiscard]] std::vector<Allowance> AllowancesOf(absl::Span<const VictimId> open) const {
    std::vector<Allowance> allowances;
    for (const EvictionCap* cap : caps_) cap->ListAllowances(open, allowances);
    return allowances;
  }

  // Sets the fate of this pod alone, whatever that does to its gang or a cap. Undo reverses it.
  void SetFate(VictimId id, Fate fate) {
    GangOf(id);
    trail_.emplace_back(id, victims_[id].fate);
    ApplyFate(id, fate);
  }

  // Evicts the pod, and all that its gang then cannot keep. Returns false if one of those is not
  // open or is past a cap, and the caller must then undo the part that was done.
  bool Evict(VictimId id, Rank ceiling) {
    if (victims_[id].fate == Fate::kGone) return true;
    if (!IsWithinCaps(id)) return false;
    SetFate(id, Fate::kGone);
    const RunningGang* const gang = victims_[id].gang;
    if (gang == nullptr) return true;
    const PartId part = gang->came_in_part ? PartId(0) : gang->quorum.Broken(victims_[id].leaf);
    return !part.valid() || EvictUnmetMembers(*gang, part, ceiling);
  }

  [[nodiscard]] Mark Now() const { return trail_.size(); }

  // Reverses every change of fate since the mark.
  void Undo(Mark mark) {
    for (; trail_.size() > mark; trail_.pop_back())
      ApplyFate(trail_.back().first, trail_.back().second);
  }

  void SortByName(std::vector<VictimId>& ids) const {
    std::sort(ids.begin(), ids.end(), [&](VictimId a, VictimId b) {
      return std::tie(victims_[a].pod->name, a) < std::tie(victims_[b].pod->name, b);
    });
  }

  // Returns the pods that have gone since the mark and are still gone, by name.
  [[nodiscard]] std::vector<VictimId> GoneSince(Mark mark) const {
    std::vector<VictimId> gone;
    for (; mark < trail_.size(); ++mark) {
      if (victims_[trail_[mark].first].fate == Fate::kGone) gone.push_back(trail_[mark].first);
    }
    SortByName(gone);
    gone.erase(std::unique(gone.begin(), gone.end()), gone.end());
    return gone;
  }

  // Logs a change to the node's room that was not made through this class.
  void Touch(Slot node) { log_.push_back(node); }

  // Returns every node whose room, victims or victims' gangs have changed, with repeats. The log
  // only grows, so a reader remembers how much of it it has seen.
  absl::Span<const Slot> Log() {
    for (RunningGang* gang : unlogged_) {
      for (const VictimId id : gang->members) log_.push_back(victims_[id].node);
      gang->is_logged = true;
    }
    unlogged_.clear();
    return log_;
  }

 private:
  static constexpr std::size_t kPrefetchDistance = 24;

  // Evicts the members under `part` whose copy or group is not met. Returns false at the first that
  // may not go.
  bool EvictUnmetMembers(const RunningGang& gang, PartId part, Rank ceiling) {
    for (const VictimId id : MembersUnder(gang, part)) {
      const Victim& member = victims_[id];
      if (member.fate == Fate::kGone || !gang.quorum.Broken(member.leaf).valid()) continue;
      if (!member.IsOpen(ceiling) || !IsWithinCaps(id)) return false;
      SetFate(id, Fate::kGone);
    }
    return true;
  }

  VictimId Link(Victim victim) {
    const VictimId id(victims_.size());
    victim.next = std::exchange(first_on_node_[victim.node], id);
    victims_.push_back(victim);
    ++candidates_;
    return id;
  }

  // Returns the first member whose leaf is `part` or a later one.
  [[nodiscard]] std::vector<VictimId>::const_iterator MembersFrom(const RunningGang& gang,
                                                                  PartId part) const {
    return std::partition_point(gang.members.begin(), gang.members.end(),
                                [&](VictimId id) { return victims_[id].leaf < part; });
  }

  // Makes a gang from its outline and pods. Of several pods that claim one index, the first by name
  // is the member.
  RunningGang& AddGang(const Group& outline, const std::vector<GangPod>& pods) {
    RunningGang& gang = gangs_.emplace_back(RunningGang{Quorum(outline)});
    std::vector<std::tuple<PartId, std::int32_t, std::string_view, Slot>> members;
    members.reserve(pods.size());
    for (const GangPod& pod : pods)
      members.emplace_back(gang.quorum.Leaf(pod.group, pod.index), pod.index, pod.name, pod.node);
    std::sort(members.begin(), members.end());
    std::pair<PartId, std::int32_t> last;
    for (const auto& [leaf, index, name, node] : members) {
      if (!leaf.valid() || std::exchange(last, {leaf, index}) == std::pair(leaf, index)) continue;
      if (node.valid()) {
        AddToGang(gang.members.emplace_back(FindOrAdd(name, node)), gang, leaf);
      } else {
        gang.quorum.Count(leaf, 1);
      }
    }
    gang.came_in_part = std::any_of(gang.members.begin(), gang.members.end(), [&](VictimId id) {
      return gang.quorum.Broken(victims_[id].leaf).valid();
    });
    return gang;
  }

  // A member that was never added gets an entry that no ceiling opens.
  VictimId FindOrAdd(std::string_view name, Slot node) {
    if (const VictimId id = Find(name, node); id.valid()) return id;
    victims_.push_back({.node = node});
    return VictimId(victims_.size() - 1);
  }

  void AddToGang(VictimId id, RunningGang& gang, PartId leaf) {
    Victim& victim = victims_[id];
    victim.gang = &gang;
    victim.leaf = leaf;
    victim.names_a_gang = false;
    gang.quorum.Count(leaf, 1);
  }

  void ApplyFate(VictimId id, Fate fate) {
    Victim& victim = victims_[id];
    const bool goes = fate == Fate::kGone;
    if ((std::exchange(victim.fate, fate) == Fate::kGone) != goes) {
      goes ? Lift(id) : PutBack(id);
      paid_ += goes ? victim.cost : -victim.cost;
      if (victim.gang != nullptr) victim.gang->quorum.Count(victim.leaf, goes ? -1 : 1);
      for (EvictionCap* cap : caps_) cap->Count(id, goes ? 1 : -1);
    }
    Touch(id);
  }

  // Logs the pod's node, or all its gang's nodes if the change can alter their prices too.
  void Touch(VictimId id) {
    RunningGang* const gang = victims_[id].gang;
    if (gang != nullptr) ++gang->version;
    if (gang == nullptr || gang->quorum.HasTwoToSpare()) {
      Touch(victims_[id].node);
      return;
    }
    if (std::exchange(gang->is_logged, false)) unlogged_.push_back(gang);
  }

  State* state_;
  GangSource source_;
  IdVector<VictimId, Victim> victims_;
  IdVector<Slot, VictimId> first_on_node_;
  IdVector<Slot, std::uint32_t> rises_;  // empty until there is one
  Rank lowest_risen_ = kNever;
  std::size_t candidates_ = 0;
  std::int64_t paid_ = 0;
  std::vector<EvictionCap*> caps_;

  std::deque<RunningGang> gangs_;
  std::unordered_map<std::string, RunningGang*> by_name_;
  std::vector<RunningGang*> unlogged_;
  std::vector<std::pair<VictimId, Fate>> trail_;  // with the fate before
  std::vector<Slot> log_;
};

// Counts the room of some pods as free while it lives, whatever that would do to their gangs.
class LiftedPods {
 public:
  explicit LiftedPods(Victims& victims, absl::Span<const VictimId> pods = {}) : victims_(&victims) {
    for (const VictimId id : pods) Add(id);
  }
  LiftedPods(const LiftedPods&) = delete;
  LiftedPods& operator=(const LiftedPods&) = delete;
  LiftedPods(LiftedPods&&) = delete;
  LiftedPods& operator=(LiftedPods&&) = delete;
  ~LiftedPods() noexcept(false) {  // putting back can allocate
    if (unwinding_.HasBegun()) return;
    for (const VictimId id : pods_) victims_->PutBack(id);
  }

  void Add(VictimId id) {
    pods_.push_back(id);
    victims_->Lift(id);
  }

  // Returns the lifted pods, and leaves it to the caller to put them back.
  std::vector<VictimId> Take() { return std::exchange(pods_, {}); }

 private:
  Victims* victims_;
  std::vector<VictimId> pods_;
  Unwinding unwinding_;
};

}  // namespace gangfit::detail
