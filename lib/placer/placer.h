// Session::Place: the ways to find room in their order, and what the gang should then hold.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gangfit/detail/solver/planner.h"
#include "lib/placer/draining.h"
#include "lib/placer/evict.h"
#include "lib/placer/growth.h"
#include "lib/placer/new_hold.h"
#include "lib/placer/repair.h"
#include "lib/placer/site.h"
#include "lib/validate.h"

namespace gangfit::detail {

class Placer {
 public:
  // The gang and the options must be valid.
  static absl::StatusOr<Plan> Place(const Site& site) {
    Placer placer(site);
    if (!placer.planner_.Compile()) return TooManyShapes(site.gang());
    Plan plan =
        WithReleasingRoom(site.state(), site.options().use_releasing, [&] { return placer.Run(); });
    site.overlay().ExpectNodes(placer.planner_.TakeNodes());
    return plan;
  }

 private:
  explicit Placer(const Site& site)
      : site_(&site),
        members_(site.overlay().PodsOf(site.name())),
        planner_(site.RequestOf(members_)) {}

  Plan Run() {
    const Gang& gang = site_->gang();
    Plan plan = FindRoom();
    if (gang.repair && plan.evictions.empty() && IsRunning()) Mend(plan);
    const bool is_whole = plan.lacking > 0 && std::ssize(plan.pods) == plan.lacking;
    if (is_whole && plan.evictions.empty() && !plan.guest && WantsRoom(gang.root))
      Growth(*site_, plan).Steer(plan);
    if (!plan.pods.empty() && IsRunning() && HasOnlyGuests()) plan.guest = true;
    if (gang.wait && !plan.pods.empty() && !IsRunning() && !site_->hold())
      Decline(*gang.wait, plan);
    plan.hold = plan.verdict == Verdict::kPlaced ? HoldOfPlaced(plan) : HoldOfPending(plan);
    site_->RequestOf({}).index->Trim();
    return plan;
  }

  [[nodiscard]] bool IsRunning() const {
    return std::any_of(members_.begin(), members_.end(),
                       [](const GangPod& pod) { return pod.node.valid(); });
  }

  // On idle room, then on held nodes, and then by evicting.
  Plan FindRoom() {
    const bool may_evict = MayEvict(*site_);
    Meter meter = planner_.NewMeter(may_evict ? kBudgetPerNode * site_->state().node_count() : 0);
    Outcome outcome = planner_.Solve(meter);
    if (outcome.best && site_->gang().repair)
      stranded_ = CountStranded(planner_.problem(), *outcome.best);
    if (!outcome.best && !site_->fences().empty() && site_->fences().back().cause == Cause::kHeld) {
      if (std::optional<Plan> plan = PlaceOnHeldNodes(outcome.proved, meter))
        return *std::move(plan);
    }
    if (outcome.best || !may_evict || (!outcome.proved && meter.Out()))
      return planner_.Report(std::move(outcome), meter);
    return PlaceEvicting(*site_, planner_, outcome.proved, meter);
  }

  // If it has any pod that is not a guest, it could not yield without being left in part.
  [[nodiscard]] bool HasOnlyGuests() const {
    return site_->gang().preemptible &&
           std::all_of(members_.begin(), members_.end(), [&](const GangPod& pod) {
             const PodPtr record = site_->state().FindPod(pod.name);
             return !pod.node.valid() || (record && record->guest);
           });
  }

  // The holder waits for such a gang to end, which it cannot do below its minimum.
  [[nodiscard]] bool IsAwaitedBy(const Hold& hold) const {
    return std::any_of(members_.begin(), members_.end(), [&](const GangPod& pod) {
      return pod.node.valid() && std::binary_search(hold.nodes.begin(), hold.nodes.end(),
                                                    site_->state().nodes()[pod.node]->name);
    });
  }

  std::optional<Plan> PlaceOnHeldNodes(bool& is_proved, Meter& meter) const {
    const bool is_guest = HasOnlyGuests();
    std::vector<Fence> fences(site_->fences().begin(), site_->fences().end() - 1);
    AddHoldFence(
        site_->state(), site_->name(), site_->gang().priority,
        [&](const Hold& hold) {
          return is_guest ? !hold.closed && !site_->hold() : IsAwaitedBy(hold);
        },
        fences);
    if (fences.size() == site_->fences().size() &&
        fences.back().deny.size() == site_->fences().back().deny.size())
      return std::nullopt;
    Request request = site_->RequestOf(members_);
    request.fences = fences;
    Planner planner(request);
    Outcome outcome = planner.Compile() ? planner.Solve(meter) : Outcome();
    outcome.proved = is_proved = is_proved && outcome.proved;
    if (!outcome.best) return std::nullopt;
    Plan plan = planner.Report(std::move(outcome), meter);
    plan.guest = is_guest && plan.verdict == Verdict::kPlaced;
    return plan;
  }

  // All the stranded pods if it can, or else some.
  void Mend(Plan& plan) {
    const bool is_down = plan.verdict == Verdict::kInfeasible;
    if (!is_down && stranded_ == 0) return;
    Meter meter = planner_.NewMeter();
    Repair repair(*site_, planner_.problem(), members_, meter);
    std::optional<Plan> mended = repair.Find(0);
    if (!mended && planner_.problem().IsElastic() && (is_down || stranded_ > 1))
      mended = repair.Find(is_down ? INT64_MAX : stranded_ - 1);
    const std::int64_t work = plan.work + meter.spent();
    if (mended) {
      plan = *std::move(mended);
    } else if (is_down && repair.proved()) {
      plan.message += "; moving its running pods does not help";
    } else if (is_down) {
      plan = {.gang = plan.gang,
              .lacking = plan.lacking,
              .reason = Reason::kPlanningBudgetExceeded,
              .message = plan.message + "; a repair was neither found nor ruled out"};
    } else {
      plan.optimal = plan.optimal && repair.proved();
    }
    plan.work = work;
  }

  void Decline(const Wait& wait, Plan& plan) const {
    if (site_->state().now() >= wait.until || plan.score >= wait.score) return;
    plan = {.gang = plan.gang,
            .verdict = Verdict::kWaiting,
            .lacking = plan.lacking,
            .work = plan.work,
            .score = plan.score,
            .reason = Reason::kWaitingForLocality,
            .message =
                fmt::format("{} fits with a score of {:.3g}, and waits for {:.3g} until {}",
                            plan.gang, plan.score, wait.score,
                            absl::FormatTime(absl::RFC3339_full, wait.until, absl::UTCTimeZone()))};
  }

  [[nodiscard]] std::optional<Hold> HoldOfPlaced(const Plan& plan) const {
    const Gang& gang = site_->gang();
    const HoldPtr& old = site_->hold();
    // Its victims may still be leaving.
    const bool is_pending = !plan.evictions.empty() || (old && site_->options().use_releasing &&
                                                        !plan.pods.empty() && !plan.guest);
    const bool has_spares = !plan.guest && HasSpares(gang.root);
    if (!is_pending && !has_spares) return std::nullopt;
    std::vector<std::string> nodes;
    if (has_spares) nodes = Growth(*site_, plan).FindSpares(plan);
    for (std::size_t i = 0; is_pending && i < plan.pods.size(); ++i)
      nodes.push_back(plan.pods[i].node);
    // Guests yield only for a minimum, which an elastic gang may keep while it lacks pods.
    return NewHold(gang, site_->state().now(), site_->NotHeldByOthers(std::move(nodes)),
                   is_pending || planner_.problem().IsElastic());
  }

  [[nodiscard]] std::optional<Hold> HoldOfPending(const Plan& plan) const {
    const Gang& gang = site_->gang();
    const absl::Time now = site_->state().now();
    if (plan.verdict == Verdict::kInfeasible && gang.hold_until && *gang.hold_until > now) {
      // Guests do not yield to a repair.
      const bool closed = (site_->hold() && site_->hold()->closed) || (gang.repair && IsRunning());
      if (std::optional<std::vector<std::string>> nodes = Draining::FindNodes(*site_))
        return NewHold(gang, now, *std::move(nodes), closed);
    }
    return site_->hold() ? std::optional(*site_->hold()) : std::nullopt;
  }

  const Site* site_;
  std::vector<GangPod> members_;
  Planner planner_;
  std::int64_t stranded_ = 0;  // under the plan on idle room
};

}  // namespace gangfit::detail
