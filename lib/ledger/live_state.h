// The cluster's own state, and the way by which its changes reach the sessions' journal.
#pragma once

#include <iterator>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/base/packed_labels.h"
#include "gangfit/detail/fit/replica_pool.h"
#include "gangfit/detail/state/convert.h"
#include "gangfit/detail/state/records.h"
#include "gangfit/detail/state/state.h"
#include "lib/ledger/victim_marks.h"

namespace gangfit::detail {

// Applies each change to the cluster's state at once, and collects the changes of one call for the
// journal.
class LiveState {
 public:
  // Change the state only through Apply. The exceptions are its resource names, its clock, and what
  // is undone at once.
  State& state() { return state_; }
  [[nodiscard]] const State& state() const { return state_; }
  [[nodiscard]] const std::shared_ptr<ReplicaPool>& pool() const { return pool_; }

  NodePtr RecordOf(const Node& node, std::shared_ptr<const Node> if_fresh = nullptr) {
    return ToRecord(node, *state_.resources(), *state_.sharing(), packer_, std::move(if_fresh));
  }

  void SetTopologies(const std::vector<Topology>& topologies) {
    if (topologies == state_.declared_topologies()) return;
    state_.SetTopologies(topologies);
    pool_->InvalidateAll();
  }

  // Every change to a pod passes through these marks.
  VictimMarks& marks() { return marks_; }
  [[nodiscard]] const VictimMarks& marks() const { return marks_; }

  // Starts or stops noting the gangs whose pods change, which takes a look-up for each.
  void WatchGangs(bool watches) { watches_gangs_ = watches; }
  void NoteChangedGang(const std::string& gang) { changed_gangs_.insert(gang); }
  // Returns the gangs that may have lost a pod since the last call.
  std::set<std::string> TakeChangedGangs() { return std::exchange(changed_gangs_, {}); }

  void Apply(Change change) {
    Prepare(change);
    state_.Apply(change);
    unsent_.push_back(std::move(change));
  }

  void Apply(std::vector<Change> changes) {
    if (watches_gangs_ || !marks_.all().empty()) {
      for (Change& change : changes) Prepare(change);
    }
    state_.ForEachPrefetched(changes, [&](const Change& change) { state_.Apply(change); });
    if (unsent_.empty()) {
      unsent_ = std::move(changes);
    } else {
      std::move(changes.begin(), changes.end(), std::back_inserter(unsent_));
    }
  }

  // Ends one call of the cluster: settles the state, and appends the call's changes to the journal.
  void Commit() {
    state_.Settle();
    if (!unsent_.empty()) pool_->Record(std::exchange(unsent_, {}), state_);
  }

 private:
  void Prepare(Change& change) {
    if (!marks_.all().empty()) marks_.ApplyTo(change);
    if (!watches_gangs_) return;
    PodPtr old;
    if (const auto* pod = std::get_if<PodPtr>(&change)) old = state_.FindPod((*pod)->name);
    if (const auto* removal = std::get_if<PodRemoval>(&change)) old = state_.FindPod(removal->name);
    if (old && !old->gang.empty()) changed_gangs_.insert(old->gang);
  }

  State state_;
  VictimMarks marks_;
  bool watches_gangs_ = false;
  std::set<std::string> changed_gangs_;
  LabelPacker packer_;
  std::shared_ptr<ReplicaPool> pool_ = std::make_shared<ReplicaPool>();
  std::vector<Change> unsent_;
};

}  // namespace gangfit::detail
