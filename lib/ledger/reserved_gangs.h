// What reservations have told the cluster of their gangs. It lasts until a gang's last pod has
// gone.
#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "gangfit/cluster.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/state/convert.h"
#include "lib/ledger/checked_plan.h"
#include "lib/ledger/live_state.h"

namespace gangfit::detail {

// It keeps the outlines in the live state. One that the host has sent itself is the host's to
// remove.
class ReservedGangs {
 public:
  // `live` must outlive it.
  explicit ReservedGangs(LiveState& live) : live_(&live) {}

  void Record(const Gang& gang, const Standing& standing) {
    const std::string& name = gang.root.name;
    const auto [entry, added] = gangs_.try_emplace(name);
    const bool is_the_hosts =
        added ? live_->state().gangs().FindOutline(name) != nullptr : entry->second.is_the_hosts;
    entry->second = {gang.queue, standing, is_the_hosts};
    live_->Apply(ToRecord(gang.root));
    live_->WatchGangs(true);
    live_->NoteChangedGang(name);
  }

  // Notes the outlines that a batch sends and removes.
  void Follow(const Changes& changes) {
    if (gangs_.empty()) return;
    for (const std::string& name : changes.removed_gangs) gangs_.erase(name);
    for (const Group& root : changes.gangs) {
      if (const auto found = gangs_.find(root.name); found != gangs_.end())
        found->second.is_the_hosts = true;
    }
  }

  // Returns the record of a reported pod, with its gang's queue, pool and priority where it names
  // none. Otherwise a borrower would pass for its lender's pod.
  [[nodiscard]] PodPtr RecordOf(const Pod& pod) const {
    const ResourceNames& names = *live_->state().resources();
    const auto found = gangs_.empty() || pod.gang.empty() ? gangs_.end() : gangs_.find(pod.gang);
    if (found == gangs_.end()) return ToRecord(pod, names);
    Pod booked = pod;
    if (booked.queue.empty()) booked.queue = found->second.queue;
    if (booked.pool.empty()) booked.pool = found->second.standing.pool;
    if (booked.priority == 0) booked.priority = found->second.standing.priority;
    return ToRecord(booked, names);
  }

  // A releasing pod counts, as it still keeps its domain from other owners.
  void ForgetThoseWithoutPods() {
    std::set<std::string> ended = live_->TakeChangedGangs();
    std::erase_if(ended, [&](const std::string& gang) {
      return !gangs_.contains(gang) || live_->state().PodsOfGang(gang) != nullptr;
    });
    if (!ended.empty()) {
      for (const PodRecord* pod : live_->state().releasing()) ended.erase(pod->gang);
    }
    for (const std::string& gang : ended) {
      if (!gangs_.at(gang).is_the_hosts) live_->Apply(GangRemoval{gang});
      gangs_.erase(gang);
    }
    live_->WatchGangs(!gangs_.empty());
  }

  // Returns every gang that has an outline, by name.
  [[nodiscard]] std::vector<KnownGang> Describe() const {
    std::vector<KnownGang> known;
    for (const auto& [name, outline] : live_->state().gangs().outlines()) {
      const PodSlots* const pods = live_->state().PodsOfGang(name);
      KnownGang& gang =
          known.emplace_back(KnownGang{name, pods != nullptr ? std::ssize(*pods) : 0});
      if (const auto found = gangs_.find(name); found != gangs_.end()) {
        const Entry& entry = found->second;
        gang = {name, gang.pods, true, entry.queue, entry.standing.pool, entry.standing.priority};
      }
    }
    StableSort(known, [](const KnownGang& a, const KnownGang& b) { return a.name < b.name; });
    return known;
  }

 private:
  struct Entry {
    std::string queue;
    Standing standing;
    bool is_the_hosts = false;
  };

  LiveState* live_;
  std::unordered_map<std::string, Entry> gangs_;
};

}  // namespace gangfit::detail
