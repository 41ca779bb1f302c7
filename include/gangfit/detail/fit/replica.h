// A private copy of the cluster's state with its fit index. One session has it at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/fit/fit_index.h"
#include "gangfit/detail/state/records.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

class Replica {
 public:
  explicit Replica(State state) : state_(std::move(state)), index_(state_) {}
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;
  Replica(Replica&&) = delete;
  Replica& operator=(Replica&&) = delete;
  ~Replica() = default;

  State& state() { return state_; }
  FitIndex& index() { return index_; }
  // The pods of a plan that is done with, for the next one to overwrite.
  std::vector<PlacedPod>& scrap() { return scrap_; }

  // Catches up with the cluster's journal.
  void Replay(std::shared_ptr<const ResourceNames> resources, absl::Span<const Change> changes) {
    state_.SetResources(std::move(resources));
    state_.ForEachPrefetched(changes, [&](const Change& change) { Apply(change); });
    state_.Settle();
  }

 private:
  void Apply(const Change& change) {
    const std::string* name = nullptr;
    if (const auto* node = std::get_if<NodePtr>(&change)) name = &(*node)->name;
    if (const auto* removal = std::get_if<NodeRemoval>(&change)) name = &removal->name;
    Slot slot = name == nullptr ? Slot() : state_.FindNode(*name);
    if (slot.valid()) index_.BeforeNodeChange(slot);
    state_.Apply(change);
    if (name != nullptr && !slot.valid()) slot = state_.FindNode(*name);
    if (slot.valid()) index_.AfterNodeChange(slot);
  }

  State state_;
  FitIndex index_;
  std::vector<PlacedPod> scrap_;
};

}  // namespace gangfit::detail
