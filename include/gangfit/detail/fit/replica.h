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
  // The pods of a plan that is done with, for the next one to overwrite.
  std::vector<PlacedPod>& scrap() { return scrap_; }

  // Catches up with the cluster's journal.
  void Replay(std::shared_ptr<const ResourceNames> resources, absl::Span<const Change> changes);

 private:
  void Apply(const Change& change);

  State state_;
  FitIndex index_;
  std::vector<PlacedPod> scrap_;
};

}  // namespace gangfit::detail
