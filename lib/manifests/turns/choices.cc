#include "lib/manifests/turns/choices.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "lib/manifests/common/flavors.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/sizes.h"
#include "lib/manifests/turns/keep_relations.h"

namespace gangfit::manifests {
namespace {

// Lower is better. Undecided comes before the refusals, since only all ways together prove one.
int RankOf(const Plan& plan) {
  if (plan.verdict == Verdict::kPlaced) {
    if (plan.pods.empty()) return 2;
    return plan.evictions.empty() ? 0 : 1;
  }
  if (plan.verdict != Verdict::kInfeasible) return 3;
  if (plan.reason == Reason::kQueueLimit) return 5;
  return plan.reason == Reason::kNoEligibleNode ? 6 : 4;
}

// Places as much of the gang as its quotas allow.
Answer PlaceWithinQuota(TurnPlacer& placer, const GangRequest& request, const Bill& bill) {
  const QuotaCheck quota(placer.workload(), bill, placer.state().accounts());
  const Group& root = request.gang.root;
  std::optional<std::string> bar = quota.Shortage(root, Size::kMinimum);
  if (!placer.workload().barred.empty()) bar = placer.workload().barred;
  if (bar && LackingPods(root, placer.workload(), Size::kMinimum) > 0)
    return {request, {placer.Refusal(Verdict::kInfeasible, Reason::kQueueLimit, *bar)}};
  GangRequest trimmed = request;
  if (bar) trimmed.options.masks.push_back(NoNode());
  const int cuts = quota.Trim(trimmed);
  Answer answer = PlaceKeepingRelations(placer, trimmed);
  answer.bill = bill;
  // Other pods might have filled the quota better.
  if (cuts > 0 && placer.workload().leaves.size() > 1) answer.plan().optimal = false;
  if (!quota.Covers(answer.plan())) placer.PlaceNoPods(answer, "its quota");
  return answer;
}

bool HasVictims(const TurnPlacer& placer) {
  const std::vector<Pod>& pods = placer.state().input().loaded.pods;
  return std::any_of(pods.begin(), pods.end(), [&](const Pod& pod) {
    return pod.preemptible && pod.priority < placer.priority();
  });
}

// Returns whether some quota bars so many pods, whichever leaves they are of.
bool BarsCheapestPods(const TurnPlacer& placer, const Bill& bill, std::int64_t pods) {
  return std::any_of(bill.begin(), bill.end(), [&](const auto& entry) {
    const auto& [account, prices] = entry;
    double cheapest = prices.size() < placer.workload().leaves.size() ? 0 : HUGE_VAL;
    for (const auto& [stem, price] : prices) cheapest = std::min(cheapest, price);
    return !placer.state().accounts().Covers(account, cheapest * static_cast<double>(pods));
  });
}

// Places a gang whose minimum may be made up of any of its pods. The search gets the most pods that
// it can, so with every minimum at its floor it reaches the quorum if anything does. It evicts only
// for a minimum, so the gang as it stands is tried next.
Answer PlaceWithAnyQuorum(TurnPlacer& placer, const GangRequest& request, const Bill& bill) {
  if (!placer.workload().quorum) return PlaceWithinQuota(placer, request, bill);
  GangRequest loose = request;
  for (const auto& [stem, floor] : placer.workload().quorum->floors) {
    Group& group = GroupAt(loose.gang.root, stem);
    (group.min_replicas ? group.min_replicas : group.min_pods) = floor;
  }
  std::int64_t needed = placer.workload().quorum->pods;
  for (const auto& [path, indexes] : placer.workload().members) needed -= std::ssize(indexes);
  Answer most = PlaceWithinQuota(placer, loose, bill);
  const Plan& plan = most.plan();
  if (plan.verdict != Verdict::kPlaced || std::ssize(plan.pods) >= needed) return most;
  Answer first = PlaceWithinQuota(placer, request, bill);
  if (first.plan().verdict != Verdict::kInfeasible) return first;
  if (first.plan().reason == Reason::kQueueLimit && BarsCheapestPods(placer, bill, needed))
    return first;
  if (plan.optimal && !(request.gang.preempt && HasVictims(placer))) {
    first.plan().message += detail::Format(
        "; with any choice of its pods, {} of the {} that it needs fit", plan.pods.size(), needed);
  } else {
    placer.LeaveOpen(first, Workload::Quorum::kRule,
                     "does not fit with its first pods, but might with this");
  }
  return first;
}

}  // namespace

Answer PlaceInBestFlavors(TurnPlacer& placer, const GangRequest& request) {
  if (placer.workload().flavor_choices.empty())
    return PlaceWithAnyQuorum(placer, request, placer.workload().bill);
  std::optional<Answer> best;
  for (const FlavorChoice& choice : placer.workload().flavor_choices) {
    GangRequest flavored = request;
    ApplyFlavors(choice, placer.state().topologies(), placer.state().input().loaded.nodes,
                 flavored.gang.root);
    Answer answer = PlaceWithAnyQuorum(placer, flavored, placer.workload().BillWith(choice));
    if (!answer.plan().message.empty() && answer.plan().reason != Reason::kQueueLimit)
      answer.plan().message = detail::Format("with {}, {}", choice.name, answer.plan().message);
    if (!best || RankOf(answer.plan()) < RankOf(best->plan())) best = std::move(answer);
    if (RankOf(best->plan()) == 0) break;
  }
  return *std::move(best);
}

}  // namespace gangfit::manifests
