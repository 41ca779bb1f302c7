// Steers a plan to where the most of its gang's full size would fit.
//
// With the plan's victims gone, the gang is placed at its full size, and each pod of the plan goes
// where its namesake went. If the plan evicts and that leaves the full size short, FindRoom looks
// for victims of the same price that leave more room. Growth never makes a plan evict more or place
// less. It takes two to four calls of FindRoom, and twice that where other victims are tried.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/place/evictable_pods.h"
#include "gangfit/detail/place/full_size.h"
#include "gangfit/detail/place/placed_pods.h"
#include "gangfit/detail/place/proposal.h"
#include "gangfit/detail/preempt/node_closures.h"
#include "gangfit/detail/preempt/reprieve.h"

namespace gangfit::detail {

// Takes from a plan the victims that could stay beside its pods. None may be the gang's own.
inline void SpareNeedlessVictims(const PlaceContext& context, Plan& plan) {
  State& state = context.state();
  EvictablePods evictable(context);
  Victims& victims = evictable.Open().victims();
  const LentRoom releasing = LentRoom::OfReleasingPods(state, context.options().use_releasing);
  NodeClosures closures(state, context.barriers(), nullptr);
  closures.SetReleasingGone(context.options().use_releasing);
  closures.Follow(victims);
  for (const Eviction& eviction : plan.evictions)
    victims.SetFate(victims.Find(eviction.pod, state.FindNode(eviction.node)), Fate::kGone);

  const GangPaths paths(context.gang().root);
  std::deque<PodRecord> records;
  std::vector<VictimId> ids;
  std::vector<PodSite> sites;
  for (const PlacedPod& pod : plan.pods) {
    const Slot node = sites.emplace_back(PodSite{pod.group, state.FindNode(pod.node)}).node;
    records.push_back(RecordOfPlaced(state, paths, pod, ""));
    victims.PutBack(ids.emplace_back(victims.AddAlone(records.back(), node, kNever, 0)));
  }
  const PlacedPods placed(victims, ids);
  const NodeClosures::UsedDomains used = closures.DomainsUsedBy(sites);
  const auto is_valid = [&](VictimId id) {
    return placed.FitOn(victims[id].node) && closures.AllowBeside(id, used);
  };
  ReprieveSince(victims, 0, is_valid);
  plan.evictions = evictable.Describe(ChosenSince(victims, 0, is_valid));
  for (const VictimId id : ids) victims.Lift(id);
  victims.Undo(0);
}

// Steers one proposal that places all the pods that its gang lacks.
class Growth {
 public:
  // Returns nothing if no plan for the full size is found.
  static std::optional<Plan> Steer(const PlaceContext& context, const Proposal& proposal) {
    std::vector<Eviction> moved;
    std::vector<Eviction> victims;
    for (const Eviction& each : proposal.plan.evictions)
      (each.reason == EvictionReason::kMoved ? moved : victims).push_back(each);
    Growth growth(proposal);
    const PodsDown down(context.scene().budgets(), moved);
    context.WithPlan({.evictions = moved}, [&](const PlaceContext& after_moves) {
      // Spares get only the room that growth leaves.
      if (MayGrow(context.gang().root) && HasSpares(context.gang().root))
        growth.Search(after_moves, victims, GrownMinimum::kAllButSpares);
      if (!growth.best_) growth.Search(after_moves, victims, GrownMinimum::kPresentSize);
      if (growth.best_ && MayChange(context, victims))
        SpareNeedlessVictims(after_moves, *growth.best_);
    });
    if (!growth.best_) return std::nullopt;
    Plan& plan = *growth.best_;
    plan.evictions.insert(plan.evictions.end(), moved.begin(), moved.end());
    SortByPod(plan.evictions);
    plan.lacking = proposal.plan.lacking;
    plan.guest = proposal.plan.guest;
    plan.work = proposal.plan.work + growth.work_;
    plan.optimal = proposal.plan.optimal && plan.cost == proposal.plan.cost &&
                   !AnyGroup(context.gang().root, [](const Group& group) {
                     return group.device_domain == DeviceRule::kPreferred ||
                            group.fabric == DeviceRule::kPreferred || HasAlternatives(group);
                   });
    return std::move(plan);
  }

 private:
  explicit Growth(const Proposal& proposal) : proposal_(&proposal) {}

  // A round has chosen its victims by more rules, and at its end keeps those that it can.
  static bool MayChange(const PlaceContext& context, const std::vector<Eviction>& victims) {
    return !victims.empty() && !context.seat().is_in_a_round;
  }

  [[nodiscard]] std::optional<Plan> Fit(const PlaceContext& context, const Gang& gang,
                                        const PlaceOptions& options) const {
    return FitOnFreeRoom(context, gang, options, proposal_->enters_holds);
  }

  // Returns the best plan for `gang` once `plan` is applied.
  [[nodiscard]] std::optional<Plan> FitAfter(const PlaceContext& context, const Plan& plan,
                                             const Gang& gang, const PlaceOptions& options) const {
    std::optional<Plan> next;
    context.WithPlan(plan, [&](const PlaceContext& after) { next = Fit(after, gang, options); });
    return next;
  }

  void Search(const PlaceContext& context, const std::vector<Eviction>& victims,
              GrownMinimum minimum) {
    minimum_ = minimum;
    grown_.reset();
    TryWithout(context, victims);
    if (MayChange(context, victims)) TryOtherVictims(context);
  }

  // Keeps the steered plan with these victims, if more of the full size fits than with earlier
  // ones.
  void TryWithout(const PlaceContext& before, const std::vector<Eviction>& victims) {
    before.WithPlan({.evictions = victims}, [&](const PlaceContext& context) {
      if (!grown_) grown_ = AtFullSize(context, proposal_->plan, minimum_);
      const std::optional<Plan> full =
          grown_ ? Fit(context, *grown_, context.options()) : std::nullopt;
      if (!grown_ || !full || full->pods.size() <= most_pods_) return;
      work_ += full->work;
      std::optional<Plan> first = FirstPods(context, *grown_, *full);
      if (!first) return;
      if (first->cost > proposal_->plan.cost) Tighten(context, *grown_, *full, *first);
      first->evictions = victims;
      best_ = std::move(first);
      most_pods_ = full->pods.size();
      is_all_grown_ = std::ssize(full->pods) == full->lacking;
    });
  }

  void TryOtherVictims(const PlaceContext& context) {
    if (!grown_ || is_all_grown_) return;
    EvictablePods evictable(context);
    RoomRequest request = context.NewRequest();
    request.gang.gang = &*grown_;
    request.may_enter_holds = proposal_->enters_holds;
    request.victims = &evictable;
    request.limits.ceiling = proposal_->price.top_rank;
    request.no_free_room = Proof();
    const Proposal other = Propose(context, request);
    work_ += other.plan.work;
    if (other.is_placed() && other.price <= proposal_->price && other.plan.pods.size() > most_pods_)
      TryWithout(context, other.plan.evictions);
  }

  // Returns the proposal's pods, each where `full` has it.
  [[nodiscard]] std::optional<Plan> FirstPods(const PlaceContext& context, const Gang& grown,
                                              const Plan& full) const {
    const GangPaths paths(grown.root);
    std::map<std::vector<std::size_t>, const PlacedPod*> places;
    for (const PlacedPod& pod : full.pods) places[paths.MemberKey(pod.group, pod.index)] = &pod;
    Plan plan{.gang = context.name(), .verdict = Verdict::kPlaced, .pods = proposal_->plan.pods};
    for (PlacedPod& pod : plan.pods) {
      const auto place = places.find(paths.MemberKey(pod.group, pod.index));
      if (place == places.end()) return std::nullopt;
      std::tie(pod.node, pod.devices) = std::tie(place->second->node, place->second->devices);
    }
    // A gang that lacks nothing gets a plan with the cost and the score of its members.
    const std::optional<Plan> whole = FitAfter(context, plan, context.gang(), context.options());
    if (!whole) return std::nullopt;
    std::tie(plan.cost, plan.score) = std::tie(whole->cost, whole->score);
    return plan;
  }

  // Takes the closest of the nodes that the full size would use, if the rest then fits as well.
  void Tighten(const PlaceContext& context, const Gang& grown, const Plan& full, Plan& plan) const {
    PlaceOptions within = context.options();
    std::vector<std::string>& allowed = within.masks.emplace_back().allow.emplace();
    for (const PlacedPod& pod : full.pods) allowed.push_back(pod.node);
    std::optional<Plan> closer = Fit(context, context.gang(), within);
    if (!closer || closer->pods.size() != plan.pods.size() || closer->cost >= plan.cost) return;
    const std::optional<Plan> rest = FitAfter(context, *closer, grown, within);
    if (rest && rest->pods.size() + plan.pods.size() == full.pods.size() && rest->cost <= full.cost)
      plan = *std::move(closer);
  }

  const Proposal* proposal_;
  GrownMinimum minimum_ = GrownMinimum::kPresentSize;
  std::optional<Gang> grown_;
  std::optional<Plan> best_;
  std::size_t most_pods_ = 0;  // of the full size that fit beside the victims of `best_`
  bool is_all_grown_ = false;
  std::int64_t work_ = 0;
};

}  // namespace gangfit::detail
