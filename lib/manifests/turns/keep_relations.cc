#include "lib/manifests/turns/keep_relations.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>

#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/devices/claims/requests.h"
#include "lib/manifests/common/sizes.h"
#include "lib/manifests/turns/gang_relations.h"
#include "lib/manifests/turns/piecewise.h"

namespace gangfit::manifests {
namespace {

bool PrefersDevices(const Group& group) {
  return group.device_domain == DeviceRule::kPreferred || group.fabric == DeviceRule::kPreferred ||
         detail::HasAlternatives(group);
}

// Returns the plan with its own cost and score, which are those of the gang once it runs.
Plan WithCostAndScore(TurnPlacer& placer, const GangRequest& request, Plan plan) {
  const absl::StatusOr<CheckpointId> start = placer.session().Checkpoint();
  placer.Note(start.status());
  if (!start.ok()) return plan;
  placer.Note(placer.session().Apply(request.gang, plan));
  const Plan running = placer.Place({request.gang, {.masks = {NoNode()}}});
  std::tie(plan.cost, plan.score) = std::tie(running.cost, running.score);
  placer.Note(placer.session().Rollback(*start));
  return plan;
}

// Replaces a plan that breaks the rule. `request` is without the relations' masks.
void PlaceAgain(TurnPlacer& placer, const GangRequest& request, const std::string& rule,
                GangRelations& relations, Answer& answer) {
  absl::StatusOr<PiecewisePlan> pieces =
      PlacePiecewise(request, answer.plan(), relations, placer.state());
  placer.Note(pieces.status());
  if (!pieces.ok()) return;
  Plan& plan = pieces->plan;
  const std::int64_t needed = LackingPods(request.gang.root, placer.workload(), Size::kMinimum);
  const bool is_the_most =
      pieces->is_maximal && relations.IsGreedyExact() && plan.evictions.empty();
  if (placer.session().Check(request.gang, plan, request.options).ok()) {
    const bool was_optimal = answer.plan().optimal;
    answer = {request, {WithCostAndScore(placer, request, std::move(plan))}};
    const auto is_zero = [](std::int64_t cost) { return cost == 0; };
    answer.plan().optimal =
        was_optimal && is_the_most &&
        std::all_of(answer.plan().cost.begin(), answer.plan().cost.end(), is_zero) &&
        !detail::AnyGroup(request.gang.root, PrefersDevices);
  } else if (is_the_most && std::ssize(plan.pods) < needed) {
    answer.plan() =
        placer.Refusal(Verdict::kInfeasible, Reason::kNoDomainFits,
                       detail::Format("needs {} pods, and its {} let only {} have a node", needed,
                                      rule, plan.pods.size()));
    answer.plan().work = plan.work;
  } else {
    placer.PlaceNoPods(answer, rule);
  }
}

// Places the gang under the masks that its relations give, and then checks each pod against them.
Answer PlaceAndCheckEachPod(TurnPlacer& placer, const GangRequest& request) {
  GangRelations relations(request.gang.root, placer.workload(), *placer.state().occupancy());
  Answer answer{request};
  if (relations.open_rule().empty()) relations.Restrict(answer.request);
  Changes kept;
  for (const Pod* pod : relations.Attractors()) kept.pods.emplace_back(*pod).preemptible = false;
  if (!kept.pods.empty()) placer.Note(placer.session().Update(kept));
  const Plan& plan = answer.plan() = placer.Place(answer.request);
  if (plan.verdict == Verdict::kPlaced && !relations.open_rule().empty()) {
    placer.LeaveOpen(answer, relations.open_rule(), kFitsBut);
  } else if (const std::string rule = relations.Objection(plan); !rule.empty()) {
    PlaceAgain(placer, request, rule, relations, answer);
  }
  if (plan.verdict == Verdict::kInfeasible && request.gang.preempt &&
      relations.SpreadsCountVictims(request.gang.priority))
    placer.LeaveOpen(answer, "evicting pods to even out its topologySpreadConstraints", kMightFit);
  return answer;
}

}  // namespace

Answer PlaceKeepingRelations(TurnPlacer& placer, GangRequest request) {
  for (const Workload::Promise& promise : placer.workload().promises)
    request.options.hints.push_back(promise.node);
  if (placer.state().occupancy() == nullptr) return {request, {placer.Place(request)}};
  Answer answer = PlaceAndCheckEachPod(placer, request);
  if (placer.workload().stand_ins.empty()) return answer;
  answer.plan().optimal = false;
  if (answer.plan().verdict == Verdict::kPlaced) return answer;
  placer.workload().DropStandIns(request.gang.root);
  return PlaceAndCheckEachPod(placer, request);
}

}  // namespace gangfit::manifests
