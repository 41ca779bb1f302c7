// Session::Place.
#include "lib/place.h"

#include <cstdint>
#include <utility>

#include "gangfit/detail/base/format.h"
#include "gangfit/detail/place/place.h"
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
  kReleasingRoom,
  kVictims,
  kDeclined,
  kUndecided,
  kHolds,
  kNoRoom,
  kNoNodes,
};

PoolOutcome OutcomeOf(const Plan& plan) {
  if (plan.verdict == Verdict::kPlaced && !plan.evictions.empty()) return PoolOutcome::kVictims;
  if (plan.verdict == Verdict::kPlaced)
    return plan.pods.empty() ? PoolOutcome::kMetAlready : PoolOutcome::kIdleRoom;
  if (plan.verdict == Verdict::kWaiting)
    return plan.reason == Reason::kWaitingForRoom ? PoolOutcome::kReleasingRoom
                                                  : PoolOutcome::kDeclined;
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
  PoolRef chosen = pools.ok() ? pools->front() : PoolRef();
  absl::StatusOr<Plan> plan = !pools.ok()          ? pools.status()
                              : pools->size() == 1 ? detail::Place(ContextIn(chosen))
                                                   : PlaceInBest(*pools, chosen);
  if (!plan.ok() || plan->verdict != Verdict::kInfeasible) return plan;
  if (!chosen.Label().empty())
    plan->message = Format("in pool {}, {}", chosen.Label(), plan->message);
  if (!named_pools_.empty())
    plan->message += "; the cluster has no pool set-up, so only nodes that name its pools count";
  return plan;
}

absl::StatusOr<PlaceContext> GangInSession::Context() {
  const absl::StatusOr<std::vector<PoolRef>> pools = ValidPools();
  if (!pools.ok()) return pools.status();
  PoolRef chosen = pools->front();
  if (pools->size() > 1) {
    if (const absl::StatusOr<Plan> plan = PlaceInBest(*pools, chosen); !plan.ok())
      return plan.status();
  }
  return ContextIn(chosen);
}

absl::StatusOr<std::vector<PoolRef>> GangInSession::ValidPools() const {
  const State& state = replica_->state();
  if (absl::Status status = Validate(*gang_, *options_, state.trees()); !status.ok()) return status;
  return PoolsOf(state, *gang_);
}

absl::StatusOr<Plan> GangInSession::PlaceInBest(const std::vector<PoolRef>& pools,
                                                PoolRef& chosen) {
  chosen = pools.front();
  EvictionPrice best_price;
  absl::StatusOr<Plan> best = detail::Place(ContextIn(chosen), best_price);
  if (!best.ok()) return best;
  const auto is_proved = [](const Plan& plan) {
    return plan.verdict != Verdict::kUndecided && (plan.evictions.empty() || plan.optimal);
  };
  bool are_all_proved = is_proved(*best);
  for (std::size_t i = 1; i < pools.size() && OutcomeOf(*best) != PoolOutcome::kIdleRoom; ++i) {
    EvictionPrice price;
    absl::StatusOr<Plan> plan = detail::Place(ContextIn(pools[i]), price);
    if (!plan.ok()) return plan;
    are_all_proved = are_all_proved && is_proved(*plan);
    if (std::pair(OutcomeOf(*plan), price) >= std::pair(OutcomeOf(*best), best_price)) continue;
    best = std::move(plan);
    best_price = price;
    chosen = pools[i];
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
