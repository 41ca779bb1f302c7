// The pods that may be evicted, by node and by gang. Evicting one gives its room back to the state,
// with that of all that its gang can then not keep, and has an exact undo.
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
#include "gangfit/detail/preempt/quorum.h"
#include "gangfit/detail/preempt/victim.h"
#include "gangfit/detail/state/gang_pod.h"
#include "gangfit/detail/state/state.h"

namespace gangfit::detail {

class Victims {
 public:
  using Mark = std::size_t;

  // Both are asked at most once for a gang. The outline is null if the gang is not known.
  struct GangSource {
    std::function<const Group*(const std::string&)> outline;
    std::function<std::vector<GangPod>(const std::string&)> pods;
  };

  // Leave the state as it was before destroying this.
  Victims(State& state, GangSource source)
      : state_(&state), source_(std::move(source)), first_(state.nodes().size()) {}

  [[nodiscard]] State& state() const { return *state_; }
  // Looking up a gang may add some, and so move all.
  const Victim& operator[](VictimId id) const { return victims_[id]; }
  [[nodiscard]] std::size_t size() const { return victims_.size(); }
  [[nodiscard]] std::size_t candidates() const { return candidates_; }
  // The cost of all that are gone.
  [[nodiscard]] std::int64_t paid() const { return paid_; }

  // The pod holds its room. Add all that the state has before anything else is done.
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
    for (std::size_t i = 0; i < first_.size(); ++i) {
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

  // For a member that the state has no record of. It takes its room.
  VictimId Join(RunningGang& gang, const PodRecord& pod, Slot node, Rank rank) {
    const VictimId id = Add(pod, node, rank, pod.eviction_cost);
    const PartId leaf = gang.quorum.Leaf(pod.group, pod.index);
    GANGFIT_ASSERT(leaf.valid());
    Enrol(id, gang, leaf);
    gang.members.insert(MembersFrom(gang, PartId(leaf.index() + 1)), id);
    PutBack(id);
    Touch(id);
    return id;
  }

  template <class Visit>
  void ForEachOpen(Slot node, Rank ceiling, const Visit& visit) const {
    for (VictimId id = first_[node]; id.valid(); id = victims_[id].next) {
      // The pods of the next nodes lie just beyond, but a list runs against the hardware's
      // prefetching.
      __builtin_prefetch(&victims_[VictimId(std::min(id.index() + kAhead, victims_.size() - 1))]);
      if (victims_[id].IsOpen(ceiling)) visit(id);
    }
  }

  // Not valid if it was never added.
  [[nodiscard]] VictimId Find(std::string_view name, Slot node) const {
    VictimId id = first_[node];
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

  // Null for a lone pod.
  RunningGang* GangOf(VictimId id) {
    if (std::exchange(victims_[id].names_a_gang, false)) GangNamed(victims_[id].pod->gang);
    return victims_[id].gang;
  }

  // Null if it is not known.
  RunningGang* GangNamed(const std::string& name) {
    const auto [entry, added] = by_name_.try_emplace(name);
    const Group* const outline = added ? source_.outline(name) : nullptr;
    if (outline != nullptr) entry->second = &Assemble(*outline, source_.pods(name));
    return entry->second;
  }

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
    rises_.resize(first_.size());
    ++rises_[victim.node];
  }

  // Of such rises: how many the node has had, and the lowest rank that any began at.
  [[nodiscard]] std::uint32_t RisesOn(Slot node) const { return rises_.empty() ? 0 : rises_[node]; }
  [[nodiscard]] Rank lowest_risen() const { return lowest_risen_; }

  // These two move only the pod's room. Put back all that is lifted before anything else changes.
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

  // Of this pod alone.
  void SetFate(VictimId id, Fate fate) {
    GangOf(id);
    trail_.emplace_back(id, victims_[id].fate);
    Change(id, fate);
  }

  // The pod goes with all that its gang then cannot keep. False if one of those is not open; undo
  // it then.
  bool Evict(VictimId id, Rank ceiling) {
    if (victims_[id].fate == Fate::kGone) return true;
    SetFate(id, Fate::kGone);
    const RunningGang* const gang = victims_[id].gang;
    if (gang == nullptr) return true;
    const PartId part = gang->came_in_part ? PartId(0) : gang->quorum.Broken(victims_[id].leaf);
    return !part.valid() || Sweep(*gang, part, ceiling);
  }

  [[nodiscard]] Mark Now() const { return trail_.size(); }

  void Undo(Mark mark) {
    for (; trail_.size() > mark; trail_.pop_back())
      Change(trail_.back().first, trail_.back().second);
  }

  void SortByName(std::vector<VictimId>& ids) const {
    std::sort(ids.begin(), ids.end(), [&](VictimId a, VictimId b) {
      return std::tie(victims_[a].pod->name, a) < std::tie(victims_[b].pod->name, b);
    });
  }

  // Those that have gone since the mark and are still gone, by name.
  [[nodiscard]] std::vector<VictimId> GoneSince(Mark mark) const {
    std::vector<VictimId> gone;
    for (; mark < trail_.size(); ++mark) {
      if (victims_[trail_[mark].first].fate == Fate::kGone) gone.push_back(trail_[mark].first);
    }
    SortByName(gone);
    gone.erase(std::unique(gone.begin(), gone.end()), gone.end());
    return gone;
  }

  // For a change to the node's room that did not go through here.
  void Touch(Slot node) { log_.push_back(node); }

  // Every node whose room or victims have changed, or whose victims' gangs have, with repeats.
  absl::Span<const Slot> Log() {
    for (RunningGang* gang : unlogged_) {
      for (const VictimId id : gang->members) log_.push_back(victims_[id].node);
      gang->is_logged = true;
    }
    unlogged_.clear();
    return log_;
  }

 private:
  static constexpr std::size_t kAhead = 24;

  // Evicts the members under `part` that are in one that is not met. False if one is not open.
  bool Sweep(const RunningGang& gang, PartId part, Rank ceiling) {
    for (const VictimId id : MembersUnder(gang, part)) {
      const Victim& member = victims_[id];
      if (member.fate == Fate::kGone || !gang.quorum.Broken(member.leaf).valid()) continue;
      if (!member.IsOpen(ceiling)) return false;
      SetFate(id, Fate::kGone);
    }
    return true;
  }

  VictimId Link(Victim victim) {
    const VictimId id(victims_.size());
    victim.next = std::exchange(first_[victim.node], id);
    victims_.push_back(victim);
    ++candidates_;
    return id;
  }

  [[nodiscard]] std::vector<VictimId>::const_iterator MembersFrom(const RunningGang& gang,
                                                                  PartId part) const {
    return std::partition_point(gang.members.begin(), gang.members.end(),
                                [&](VictimId id) { return victims_[id].leaf < part; });
  }

  // Of several pods that claim one index, the first by name is the member.
  RunningGang& Assemble(const Group& outline, const std::vector<GangPod>& pods) {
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
        Enrol(gang.members.emplace_back(FindOrAdd(name, node)), gang, leaf);
      } else {
        gang.quorum.Count(leaf, 1);
      }
    }
    gang.came_in_part = std::any_of(gang.members.begin(), gang.members.end(), [&](VictimId id) {
      return gang.quorum.Broken(victims_[id].leaf).valid();
    });
    return gang;
  }

  VictimId FindOrAdd(std::string_view name, Slot node) {
    if (const VictimId id = Find(name, node); id.valid()) return id;
    victims_.push_back({.node = node});
    return VictimId(victims_.size() - 1);
  }

  void Enrol(VictimId id, RunningGang& gang, PartId leaf) {
    Victim& victim = victims_[id];
    victim.gang = &gang;
    victim.leaf = leaf;
    victim.names_a_gang = false;
    gang.quorum.Count(leaf, 1);
  }

  void Change(VictimId id, Fate fate) {
    Victim& victim = victims_[id];
    const bool goes = fate == Fate::kGone;
    if ((std::exchange(victim.fate, fate) == Fate::kGone) != goes) {
      goes ? Lift(id) : PutBack(id);
      paid_ += goes ? victim.cost : -victim.cost;
      if (victim.gang != nullptr) victim.gang->quorum.Count(victim.leaf, goes ? -1 : 1);
    }
    Touch(id);
  }

  void Touch(VictimId id) {
    RunningGang* const gang = victims_[id].gang;
    if (gang != nullptr) ++gang->version;
    if (gang == nullptr || gang->quorum.IsLoose()) {
      Touch(victims_[id].node);
      return;
    }
    if (std::exchange(gang->is_logged, false)) unlogged_.push_back(gang);
  }

  State* state_;
  GangSource source_;
  IdVector<VictimId, Victim> victims_;
  IdVector<Slot, VictimId> first_;
  IdVector<Slot, std::uint32_t> rises_;  // empty until there is one
  Rank lowest_risen_ = kNever;
  std::size_t candidates_ = 0;
  std::int64_t paid_ = 0;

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

  // The caller takes over putting them back.
  std::vector<VictimId> Take() { return std::exchange(pods_, {}); }

 private:
  Victims* victims_;
  std::vector<VictimId> pods_;
  Unwinding unwinding_;
};

}  // namespace gangfit::detail
