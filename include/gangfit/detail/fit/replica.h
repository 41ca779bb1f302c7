// A private copy of the cluster's state with its fit index. One session has it at a time.
#pragma once

#include <memory>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/fit/fit_index.h"
#include "gangfit/detail/state/records.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// Keeps the index in step with the changes that it replays onto the state.
class Replica {
 public:
  explicit Replica(State state);
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;
  Replica(Replica&&) = delete;
  Replica& operator=(Replica&&) = delete;
  ~Replica();

  State& state() { return state_; }
  FitIndex& index() { return index_; }
  // Returns the pods of a plan that is no longer needed. The next plan reuses their memory.
  std::vector<PlacedPod>& recycled_pods() { return recycled_pods_; }

  // Applies the changes that the cluster has had since this replica was last up to date.
  void Replay(std::shared_ptr<const ResourceNames> resources, absl::Span<const Change> changes);

 private:
  void Apply(const Change& change);

  State state_;
  FitIndex index_;
  std::vector<PlacedPod> recycled_pods_;
};

}  // namespace gangfit::detail
