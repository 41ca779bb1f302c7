// The order of a round's attempts: the first that succeeds is carried out, until none does.
//
// Attempts go by stage: by pool, and then by falling priority. Within a stage each queue offers its
// attempts in the order given, and the queue goes next whose load would be lowest with its gang's
// minimum added. Loads change with each success, so the queues' next offers are kept in an ordered
// set.
//
// A small round starts again from the first stage after each success. That is quadratic, so a large
// round finishes its pass first. Either ends after a pass with no success. Most attempts cost one
// call of FindRoom, or none if a limit bars it or a gang of its class has failed at no higher a
// load.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/round/attempt.h"
#include "gangfit/detail/round/attempt_runner.h"
#include "gangfit/detail/round/round_holds.h"
#include "gangfit/detail/round/round_state.h"

namespace gangfit::detail {

// Calls `visit` on each run of attempts for which `key` is the same.
template <class Key, class Visit>
void ForEachRun(absl::Span<Attempt> attempts, const Key& key, const Visit& visit) {
  for (std::size_t first = 0, end = 0; first < attempts.size(); first = end) {
    while (end < attempts.size() && key(attempts[end]) == key(attempts[first])) ++end;
    visit(attempts.subspan(first, end - first));
  }
}

inline Stage StageOf(const Attempt& attempt) { return attempt.stage; }

// Lists a round's attempts, and runs them in the order above.
class Scheduler {
 public:
  explicit Scheduler(RoundState& round)
      : round_(&round),
        attempts_(ListAttempts(round)),
        is_small_(attempts_.size() * (attempts_.size() + round.victims().size()) <= kSmallRound),
        runner_(round, /*is_hasty=*/!is_small_) {}

  // Returns the attempts by stage and then by queue, each with its last result.
  absl::Span<Attempt> attempts() { return absl::MakeSpan(attempts_); }
  AttemptRunner& runner() { return runner_; }

  // Returns whether the gang lacks pods or spares, and may still get them by this attempt.
  [[nodiscard]] bool IsLive(const Attempt& attempt) const {
    const Job& job = round_->jobs()[attempt.job];
    return (job.shortage.pods > 0 || LacksSpares(job)) && !job.has_lost &&
           job.displacements < kMostDisplacements && (!job.stage || job.stage == attempt.stage);
  }

  // Makes passes over the attempts until one places nothing and lets go of no held node.
  void Run() {
    do {
      has_changed_ = false;
      ForEachRun(attempts(), StageOf, [&](absl::Span<Attempt> stage) {
        if (!MustRestart()) RunStage(stage);
      });
    } while (has_changed_);
  }

 private:
  static constexpr std::size_t kSmallRound = 1'000'000;
  static constexpr std::int32_t kMostDisplacements = 64;  // so that every round ends

  // The attempts that one queue has left at a stage, and its load with the first of them.
  struct Offers {
    absl::Span<Attempt> left;
    double load = 0;
  };

  static std::vector<Attempt> ListAttempts(RoundState& round) {
    std::vector<Attempt> attempts;
    for (std::size_t i = 0; i < round.jobs().size(); ++i) {
      if (round.jobs()[JobId(i)].gang_class != nullptr) AddAttempts(round, JobId(i), attempts);
    }
    StableSort(attempts, [](const Attempt& a, const Attempt& b) {
      return std::tie(a.stage.pool, b.stage.priority, a.queue) <
             std::tie(b.stage.pool, a.stage.priority, b.queue);
    });
    return attempts;
  }

  static void AddAttempts(RoundState& round, JobId id, std::vector<Attempt>& attempts) {
    const Job& job = round.jobs()[id];
    const Gang& gang = job.gang();
    const std::size_t others = attempts.size();
    for (std::size_t pool = 0; pool < round.table().pools().size(); ++pool) {
      if (!round.table().MayUse(gang, PoolId(pool))) continue;
      for (std::size_t variant = 0; variant <= (gang.preemptible ? gang.away.size() : 0);
           ++variant) {
        const Stage stage{PoolId(pool),
                          variant == 0 ? gang.priority : gang.away[variant - 1].priority};
        if (!job.stage || job.stage == stage) attempts.push_back({stage, job.queue, id, variant});
      }
    }
    // The gang's members may run in a pool or at a priority that it no longer asks for.
    if (attempts.size() == others && job.stage) attempts.push_back({*job.stage, job.queue, id});
  }

  [[nodiscard]] bool MustRestart() const { return has_changed_ && is_small_; }

  void RunStage(absl::Span<Attempt> stage) {
    const PoolId pool = stage.front().stage.pool;
    offers_.clear();
    heads_.clear();
    failed_from_.clear();
    ForEachRun(
        stage, [](const Attempt& attempt) { return attempt.queue; },
        [&](absl::Span<Attempt> own) {
          offers_[own.front().queue] = {own};
          Offer(own.front().queue);
        });
    while (!heads_.empty() && !MustRestart()) {
      const QueueId queue = std::get<QueueId>(*heads_.begin());
      Offers& offers = offers_[queue];
      Attempt& attempt = offers.left.front();
      offers.left.remove_prefix(1);
      const std::uint64_t size_version = round_->accounts().SizeVersion(pool);
      for (const QueueId changed : Try(attempt, offers.load)) Offer(changed);
      has_changed_ = SettleHold(*round_, attempt) || has_changed_;
      Offer(queue);
      if (round_->accounts().SizeVersion(pool) == size_version) continue;
      for (const auto& entry : offers_) Offer(entry.first);
    }
  }

  // Enters the queue's next live attempt, if it has one, among the heads at its present load.
  void Offer(QueueId queue) {
    const auto entry = offers_.find(queue);
    if (entry == offers_.end()) return;
    Offers& offers = entry->second;
    const std::size_t order = round_->table().queues()[queue].order;
    heads_.erase({offers.load, order, queue});
    while (!offers.left.empty() && !IsLive(offers.left.front())) offers.left.remove_prefix(1);
    if (offers.left.empty()) return;
    const Attempt& attempt = offers.left.front();
    QueueAccounts& accounts = round_->accounts();
    const ResourceTotals with_it =
        accounts.Used(attempt.stage.pool, queue) + round_->jobs()[attempt.job].shortage.minimum;
    offers.load = accounts.Load(queue, accounts.Cost(attempt.stage.pool, with_it));
    heads_.emplace(offers.load, order, queue);
  }

  // Tries the attempt unless it is sure to fail. Returns the queues that changed.
  std::vector<QueueId> Try(Attempt& attempt, double load) {
    const Job& job = round_->jobs()[attempt.job];
    const QueueAccounts& accounts = round_->accounts();
    const Stage& stage = attempt.stage;
    attempt.result = AttemptResult::kNoRoom;
    if (job.shortage.pods == 0) return {};
    attempt.limit = accounts.OverLimit(stage.pool, attempt.queue, job.shortage.certain);
    // Where the pool has none of the resource, the search gives the truer reason.
    if (attempt.limit.valid() && accounts.Size(stage.pool, attempt.limit) <= 0) attempt.limit = {};
    if (attempt.limit.valid() && accounts
                                     .OverLimit(stage.pool, attempt.queue, job.shortage.certain,
                                                round_->ranking().UsedBelow(stage, attempt.queue))
                                     .valid()) {
      attempt.result = AttemptResult::kOverLimit;
      return {};
    }
    // A higher load opens no more pods. After a success this may pass over one that would fit now,
    // but another pass then follows.
    const Gang* const variant = job.has_members() || attempt.limit.valid()
                                    ? nullptr
                                    : &job.gang_class->variants[attempt.variant];
    const auto failed = failed_from_.find(variant);
    if (failed != failed_from_.end() && load >= failed->second) return {};

    std::vector<QueueId> changed = runner_.CarryOut(attempt, load);
    has_changed_ = has_changed_ || attempt.result == AttemptResult::kPlaced;
    if (attempt.result == AttemptResult::kNoRoom && variant != nullptr)
      failed_from_[variant] = load;
    return changed;
  }

  RoundState* round_;
  std::vector<Attempt> attempts_;
  bool is_small_;
  AttemptRunner runner_;
  bool has_changed_ = false;  // in this pass

  // The state of the stage that is being run.
  std::map<QueueId, Offers> offers_;
  std::set<std::tuple<double, std::size_t, QueueId>> heads_;  // load, order by name, queue
  std::map<const Gang*, double> failed_from_;  // the least load at which a variant had no room
};

}  // namespace gangfit::detail
