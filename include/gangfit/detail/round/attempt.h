// An attempt is one gang in one pool at one priority. This file has the pods that it may evict.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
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
  // is protected. It borrows `spared`, which are further pods that may not go.
  AttemptVictims(RoundState& round, Preemptor& preemptor, const Attempt& attempt,
                 std::optional<double> load, absl::Span<const VictimId> spared = {})
      : round_(&round),
        preemptor_(&preemptor),
        attempt_(&attempt),
        load_(load),
        spared_(spared),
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
    const Job& job = round_->jobs()[attempt_->job];
    if (job.has_members()) Spare(round_->victims().GangNamed(job.gang().root.name)->members);
    Spare(spared_);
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
  void Spare(absl::Span<const VictimId> pods) {
    Victims& victims = round_->victims();
    for (const VictimId id : pods) {
      if (victims[id].IsOpen(ceiling())) victims.SetFate(id, Fate::kSpared);
    }
  }

  RoundState* round_;
  Preemptor* preemptor_;
  const Attempt* attempt_;
  std::optional<double> load_;
  absl::Span<const VictimId> spared_;
  Victims::Mark start_;
  Unwinding unwinding_;
};

}  // namespace gangfit::detail
