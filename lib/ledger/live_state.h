// The cluster's own state, and the way by which its changes reach the sessions' journal.
#pragma once

#include <iterator>
#include <memory>
#include <utility>
#include <vector>

#include "gangfit/detail/base/packed_labels.h"
#include "gangfit/detail/fit/replica_pool.h"
#include "gangfit/detail/state/convert.h"
#include "gangfit/detail/state/records.h"
#include "gangfit/detail/state/state.h"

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

  NodePtr RecordOf(const Node& node) {
    return ToRecord(node, *state_.resources(), *state_.sharing(), packer_);
  }

  void SetTopologies(const std::vector<Topology>& topologies) {
    if (topologies == state_.declared_topologies()) return;
    state_.SetTopologies(topologies);
    pool_->InvalidateAll();
  }

  void Apply(Change change) {
    state_.Apply(change);
    unsent_.push_back(std::move(change));
  }

  void Apply(std::vector<Change> changes) {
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
  State state_;
  LabelPacker packer_;
  std::shared_ptr<ReplicaPool> pool_ = std::make_shared<ReplicaPool>();
  std::vector<Change> unsent_;
};

}  // namespace gangfit::detail
