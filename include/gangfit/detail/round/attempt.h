// An attempt is one gang in one pool at one priority. This file has the pods that it may evict.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "gangfit/detail/base/unwinding.h"
#include "gangfit/detail/place/find_room.h"
#include "gangfit/detail/preempt/preemptor.h"
#include "gangfit/detail/round/objections.h"
#include "gangfit/detail/round/round_state.h"

namespace gangfit::detail {

// How an attempt ended when it was last tried.
enum class AttemptResult : std::uint8_t { kPlaced, kNoRoom, kOverLimit, kUndecided, kWaiting };

// One way to place a gang: in one of its pools, as it is or with one fallback.
struct Attempt {
  Stage stage;
  QueueId queue;
  JobId job;
  std::size_t variant = 0;  // an index into the variants of the job's class
  AttemptResult result = AttemptResult::kNoRoom;
  ResourceId limit;  // the resource whose limit barred it, if any
  bool has_sought_a_hold = false;
};

inline PlaceContext ContextOf(RoundState& round, const Attempt& attempt) {
  return round.ContextOf(round.jobs()[attempt.job], attempt.variant, attempt.stage);
}

// The pods that one attempt may evict: those that the round's rules open, but never the gang's own,
// whatever they are booked as. It takes back what it has spared when it is destroyed.
class AttemptVictims final : public VictimSource {
 public:
  // `load` is what the queue would have with the gang. Without one, no pod of the gang's priority
  // is protected.
  AttemptVictims(RoundState& round, Preemptor& preemptor, const Attempt& attempt,
                 std::optional<double> load)
      : round_(&round),
        preemptor_(&preemptor),
        attempt_(&attempt),
        load_(load),
        start_(round.victims().Now()) {}
  AttemptVictims(const AttemptVictims&) = delete;
  AttemptVictims& operator=(const AttemptVictims&) = delete;
  AttemptVictims(AttemptVictims&&) = delete;
  AttemptVictims& operator=(AttemptVictims&&) = delete;
  ~AttemptVictims() noexcept(false) override {  // undoing can allocate
    if (!unwinding_.HasBegun()) round_->victims().Undo(start_);
  }

  [[nodiscard]] Rank ceiling() const { return load_ ? CeilingAtLoad(*load_) : kNever - 1; }

  Preemptor& Open() override {
    round_->ranking().RankFor(attempt_->stage, /*opens_equals=*/!load_);
    Victims& victims = round_->victims();
    const Job& job = round_->jobs()[attempt_->job];
    if (!job.has_members()) return *preemptor_;
    for (const VictimId id : victims.GangNamed(job.gang().root.name)->members) {
      if (victims[id].IsOpen(ceiling())) victims.SetFate(id, Fate::kSpared);
    }
    return *preemptor_;
  }

  Vetoes Veto(std::vector<ChosenVictim>& chosen) override {
    if (!load_) return {};
    return FindPodsToSpare(*round_, attempt_->stage.pool, *load_, chosen);
  }

  // The reasons are settled when the attempt is carried out.
  std::vector<Eviction> Describe(absl::Span<const ChosenVictim> chosen) override {
    std::vector<Eviction> evictions;
    for (const ChosenVictim& each : chosen) {
      const PodRecord& pod = *round_->victims()[each.id].pod;
      evictions.push_back({pod.name, pod.node});
    }
    return evictions;
  }

 private:
  RoundState* round_;
  Preemptor* preemptor_;
  const Attempt* attempt_;
  std::optional<double> load_;
  Victims::Mark start_;
  Unwinding unwinding_;
};

}  // namespace gangfit::detail
