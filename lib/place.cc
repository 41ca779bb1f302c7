// Session::Place.
#include "lib/place.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>

#include "gangfit/detail/base/format.h"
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
  kHeldByOthers,
  kRoomInTheWrongPlaces,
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
  if (plan.reason == Reason::kHeld) return PoolOutcome::kHeldByOthers;
  if (plan.reason == Reason::kNoEligibleNode) return PoolOutcome::kNoNodes;
  return plan.reason == Reason::kInsufficientCapacity ? PoolOutcome::kNoRoom
                                                      : PoolOutcome::kRoomInTheWrongPlaces;
}

// Orders the pools in which a gang has the same outcome and price; the lowest is best. A hold stays
// in its pool, where it has drained nodes already. A refusal goes by the share of pods left over.
double DistanceOf(const Plan& plan, const Hold* earlier_hold) {
  if (plan.hold && plan.verdict != Verdict::kPlaced)
    return earlier_hold != nullptr && earlier_hold->pool == plan.hold->pool ? 0 : 1;
  const Blocker& blocker = plan.blocker;
  if (blocker.needed == 0) return 0;
  return 1 - static_cast<double>(blocker.fitting) / static_cast<double>(blocker.needed);
}

// Returns whether the pool is known to have no place for the gang that costs less than the plan's.
bool IsProved(const Plan& plan) {
  return plan.verdict != Verdict::kUndecided && (plan.evictions.empty() || plan.optimal);
}

}  // namespace

absl::Status VerifyPlan(const State& state, absl::Span<const GangPod> members, const Gang& gang,
                        const Plan& plan, absl::Span<const NodeMask> masks) {
  return CheckPlan(state, members, gang, plan, masks);
}

absl::StatusOr<Plan> GangInSession::Place(std::vector<TriedPool>* tried) {
  const absl::StatusOr<std::vector<PoolRef>> pools = ValidPools();
  if (!pools.ok()) return pools.status();
  const HoldPtr earlier_hold = replica_->state().gangs().FindHold(gang_->root.name);
  Plan best;
  std::tuple<PoolOutcome, EvictionPrice, double> best_rank;
  std::size_t chosen = 0;
  bool are_all_proved = true;
  for (std::size_t i = 0; i < pools->size(); ++i) {
    const PlaceContext context = ContextIn((*pools)[i]);
    EvictionPrice price;
    absl::StatusOr<Plan> plan = detail::Place(context, price);
    if (!plan.ok()) return plan;
    if (tried != nullptr) tried->push_back({context, plan->blocker});
    are_all_proved = are_all_proved && IsProved(*plan);
    const std::tuple rank(OutcomeOf(*plan, price), price, DistanceOf(*plan, earlier_hold.get()));
    if (i == 0 || rank < best_rank) {
      best = *std::move(plan);
      best_rank = rank;
      chosen = i;
    }
    if (std::get<PoolOutcome>(best_rank) == PoolOutcome::kIdleRoom) break;
  }
  if (tried != nullptr) {
    const auto first = tried->begin() + static_cast<std::ptrdiff_t>(chosen);
    std::rotate(tried->begin(), first, first + 1);
  }
  if (!best.evictions.empty() && !are_all_proved) best.optimal = false;
  if (best.verdict == Verdict::kInfeasible) NameThePool((*pools)[chosen], best.message);
  return best;
}

void GangInSession::NameThePool(const PoolRef& pool, std::string& refusal) const {
  if (!pool.Label().empty()) refusal = Format("in pool {}, {}", pool.Label(), refusal);
  refusal += WhyItDoesNotBorrow(*gang_, pool);
  if (!named_pools_.empty())
    refusal += "; the cluster has no pool set-up, so only nodes that name its pools count";
}

absl::StatusOr<std::vector<PlaceContext>> GangInSession::Contexts() {
  const absl::StatusOr<std::vector<PoolRef>> pools = ValidPools();
  if (!pools.ok()) return pools.status();
  std::vector<PlaceContext> contexts;
  for (const PoolRef& pool : *pools) contexts.push_back(ContextIn(pool));
  return contexts;
}

absl::StatusOr<std::vector<PoolRef>> GangInSession::ValidPools() const {
  const State& state = replica_->state();
  if (absl::Status status = Validate(*gang_, *options_, state.trees()); !status.ok()) return status;
  return PoolsOf(state, *gang_);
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
