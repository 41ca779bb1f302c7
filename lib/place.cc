// Session::Place.
#include "lib/place.h"

#include <cstdint>
#include <utility>

#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/place/place.h"
#include "gangfit/detail/place/refusal_phrases.h"
#include "gangfit/detail/state/gang_pools.h"
#include "gangfit/session.h"
#include "lib/check/plan.h"
#include "lib/session_impl.h"
#include "lib/validate/validate.h"

namespace gangfit {
namespace detail {
namespace {

// What a gang gets in one of its pools, the best first. Undecided comes before the refusals, since
// only all pools together prove that it does not fit.
enum class PoolOutcome : std::uint8_t {
  kIdleRoom,
  kMetAlready,
  kHeldRoom,
  kReleasingRoom,
  kDeclinedFreeRoom,
  kVictims,
  kDeclinedVictims,
  kUndecided,
  kHolds,
  kNoRoom,
  kNoNodes,
};

PoolOutcome OutcomeOf(const Plan& plan, EvictionPrice price) {
  if (plan.verdict == Verdict::kPlaced) {
    if (!plan.evictions.empty()) return PoolOutcome::kVictims;
    if (plan.pods.empty()) return PoolOutcome::kMetAlready;
    return plan.guest ? PoolOutcome::kHeldRoom : PoolOutcome::kIdleRoom;
  }
  if (plan.reason == Reason::kWaitingForRoom) return PoolOutcome::kReleasingRoom;
  if (plan.verdict == Verdict::kWaiting)
    return price.top_rank == kNoEviction ? PoolOutcome::kDeclinedFreeRoom
                                         : PoolOutcome::kDeclinedVictims;
  if (plan.verdict == Verdict::kUndecided) return PoolOutcome::kUndecided;
  if (plan.hold) return PoolOutcome::kHolds;
  return plan.reason == Reason::kNoEligibleNode ? PoolOutcome::kNoNodes : PoolOutcome::kNoRoom;
}

}  // namespace

absl::Status VerifyPlan(const State& state, absl::Span<const GangPod> members, const Gang& gang,
                        const Plan& plan, absl::Span<const NodeMask> masks) {
  return CheckPlan(state, members, gang, plan, masks);
}

absl::StatusOr<Plan> GangInSession::Place() {
  const absl::StatusOr<std::vector<PoolRef>> pools = ValidPools();
  if (!pools.ok()) return pools.status();
  chosen_ = pools->front();
  absl::StatusOr<Plan> plan =
      pools->size() == 1 ? detail::Place(ContextIn(chosen_)) : PlaceInBest(*pools);
  if (!plan.ok() || plan->verdict != Verdict::kInfeasible) return plan;
  if (!chosen_.Label().empty())
    plan->message = Format("in pool {}, {}", chosen_.Label(), plan->message);
  plan->message += WhyItDoesNotBorrow(*gang_, chosen_);
  if (!named_pools_.empty())
    plan->message += "; the cluster has no pool set-up, so only nodes that name its pools count";
  return plan;
}

absl::StatusOr<std::vector<PlaceContext>> GangInSession::Contexts() {
  absl::StatusOr<std::vector<PoolRef>> pools = ValidPools();
  if (!pools.ok()) return pools.status();
  StableSort(*pools, [&](const PoolRef& a, const PoolRef& b) {
    return a.id == chosen_.id && b.id != chosen_.id;
  });
  std::vector<PlaceContext> contexts;
  for (const PoolRef& pool : *pools) contexts.push_back(ContextIn(pool));
  return contexts;
}

absl::StatusOr<std::vector<PoolRef>> GangInSession::ValidPools() const {
  const State& state = replica_->state();
  if (absl::Status status = Validate(*gang_, *options_, state.trees()); !status.ok()) return status;
  return PoolsOf(state, *gang_);
}

absl::StatusOr<Plan> GangInSession::PlaceInBest(const std::vector<PoolRef>& pools) {
  EvictionPrice best_price;
  absl::StatusOr<Plan> best = detail::Place(ContextIn(pools.front()), best_price);
  if (!best.ok()) return best;
  const auto is_proved = [](const Plan& plan) {
    return plan.verdict != Verdict::kUndecided && (plan.evictions.empty() || plan.optimal);
  };
  bool are_all_proved = is_proved(*best);
  for (std::size_t i = 1;
       i < pools.size() && OutcomeOf(*best, best_price) != PoolOutcome::kIdleRoom; ++i) {
    EvictionPrice price;
    absl::StatusOr<Plan> plan = detail::Place(ContextIn(pools[i]), price);
    if (!plan.ok()) return plan;
    are_all_proved = are_all_proved && is_proved(*plan);
    if (std::pair(OutcomeOf(*plan, price), price) >=
        std::pair(OutcomeOf(*best, best_price), best_price))
      continue;
    best = std::move(plan);
    best_price = price;
    chosen_ = pools[i];
  }
  if (!best->evictions.empty() && !are_all_proved) best->optimal = false;
  return best;
}

PlaceContext GangInSession::ContextIn(const PoolRef& pool) {
  Seat seat{&gang_->root.name, gang_->priority, pool};
  if (pool.table != nullptr) {
    seat.reach = &pool.table->ReachOf(*gang_, pool.id);
  } else if (!gang_->pools.empty()) {
    named_pools_ = ReachWithoutTable(*gang_);
    seat.reach = &named_pools_;
  }
  return {*replica_, scene_, *gang_, *options_, seat, VerifyPlan};
}

}  // namespace detail

absl::StatusOr<Plan> Session::Place(const Gang& gang, const PlaceOptions& options) {
  return Impl::Run(impl_.get(), [&] {
    return detail::GangInSession(impl_->replica(), impl_->overlay(), gang, options).Place();
  });
}

}  // namespace gangfit
