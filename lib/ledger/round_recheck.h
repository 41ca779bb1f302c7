// Checks a round against the live state.
//
// All its victims are taken away first, as one gang may use room that another's victims leave. Then
// each plan is checked beside the pods of those before it. It costs by the round's gangs and pods,
// and by the cluster only if a queue that gets pods has limits.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/check/round.h"
#include "lib/ledger/plan_recheck.h"

namespace gangfit::detail {

// Carries out one call of RecheckRound. The caller undoes the overlay.
class RoundRecheck {
 public:
  RoundRecheck(State& live, Overlay& overlay, const PoolTable& table,
               const std::vector<GangRequest>& gangs)
      : live_(&live), overlay_(&overlay), table_(&table) {
    for (const GangRequest& request : gangs)
      requests_.try_emplace(request.gang.root.name, &request);
  }

  absl::StatusOr<std::vector<CheckedPlan>> Run(const Ledger& ledger, const Round& round,
                                               const PodNames& pod_names) {
    std::set<std::string_view> gangs;
    for (const PoolPlan& plan : round.gangs) {
      if (!gangs.insert(plan.plan.gang).second)
        return Invalid(R"(the round has gang "{}" twice)", plan.plan.gang);
      if (absl::Status status = Read(ledger, plan, pod_names); !status.ok()) return status;
    }
    if (absl::Status status = CheckNames(pod_names); !status.ok()) return status;
    if (absl::Status status = CheckAndRemoveVictims(); !status.ok()) return AsOutdated(status);
    RemoveEarlierHolds(round);
    for (const Entry& entry : entries_) {
      const QueueId queue = table_->FindQueue(entry.request->gang.queue);
      if (!limits_ && !entry.plan->plan.pods.empty() && !table_->queues()[queue].limits.empty())
        limits_.emplace(*live_, *table_);
    }
    const LentRoom releasing(*live_, ReleasingPods(*live_));
    std::vector<CheckedPlan> plans;
    for (Entry& entry : entries_) {
      absl::StatusOr<CheckedPlan> checked = CheckAndAdd(entry);
      if (!checked.ok()) return AsOutdated(checked.status());
      plans.push_back(*std::move(checked));
    }
    return plans;
  }

 private:
  // A plan that has pods, or changes its gang's hold.
  struct Entry {
    const GangRequest* request;
    const PoolPlan* plan;
    PlanRecheck recheck;
    PoolRef pool;                // that of its pods, or else of its hold
    std::vector<Gang> variants;  // the ways in which it may run there
    std::vector<Eviction> evictions;
    std::set<Slot> counted;  // its nodes that give only counts while the round's victims are there
  };

  // A hold that has only been renewed, or has ended, is still the one that the round saw.
  static bool WasSeen(const HoldPtr& live, const std::optional<Hold>& earlier) {
    return !live || (earlier && std::tie(live->nodes, live->priority, live->pool) ==
                                    std::tie(earlier->nodes, earlier->priority, earlier->pool));
  }

  absl::Status Read(const Ledger& ledger, const PoolPlan& plan, const PodNames& pod_names) {
    const std::string& name = plan.plan.gang;
    const auto request = requests_.find(name);
    if (request == requests_.end()) return Invalid(R"(the round's gang "{}" is not given)", name);
    const HoldPtr hold = live_->gangs().FindHold(name);
    if (!WasSeen(hold, plan.earlier_hold))
      return Outdated(R"(the hold of gang "{}" has changed since the round)", name);
    if (plan.plan.pods.empty() && plan.plan.evictions.empty() &&
        plan.plan.hold == plan.earlier_hold)
      return absl::OkStatus();

    // A faulty gang can still let go of its hold.
    const Gang& gang = request->second->gang;
    absl::Status status =
        plan.plan.pods.empty() && !plan.plan.hold ? absl::OkStatus() : FaultIn(*request->second);
    if (!status.ok()) return status;
    const auto names = pod_names.find(name);
    absl::StatusOr<PlanRecheck> recheck =
        PlanRecheck::Create(*live_, *overlay_, ledger, gang, plan.plan,
                            names == pod_names.end() ? none_ : names->second, VictimsBy::kCluster);
    if (!recheck.ok()) return recheck.status();
    Entry& entry = entries_.emplace_back(Entry{request->second, &plan, *std::move(recheck)});
    AddCountedNodes(*live_, plan.plan, entry.counted);
    return FindVariants(entry);
  }

  [[nodiscard]] absl::Status FaultIn(const GangRequest& request) const {
    return ValidateForRound(request, *table_, live_->trees());
  }

  absl::Status FindVariants(Entry& entry) const {
    const PoolPlan& plan = *entry.plan;
    const bool has_pods = !plan.plan.pods.empty();
    if (!has_pods && !plan.plan.evictions.empty())
      return Invalid(R"(gang "{}": its plan has victims, but no pods)", plan.plan.gang);
    if (!has_pods && !plan.plan.hold) return absl::OkStatus();
    const std::string& pool = has_pods ? plan.pool : plan.plan.hold->pool;
    entry.pool = {table_, table_->FindPool(pool)};
    if (!entry.pool.id.valid())
      return Invalid(R"(gang "{}": unknown pool "{}")", plan.plan.gang, pool);
    absl::StatusOr<std::vector<Gang>> variants =
        VariantsFor(*live_, entry.request->gang, entry.pool,
                    has_pods ? plan.priority : plan.plan.hold->priority);
    if (!variants.ok()) return AsOutdated(variants.status());
    entry.variants = *std::move(variants);
    // It may have given up waiting because of a hold that it had only within the round.
    for (Gang& variant : entry.variants) variant.wait.reset();
    return absl::OkStatus();
  }

  static absl::Status CheckNames(const PodNames& pod_names) {
    std::set<std::string_view> seen;
    for (const auto& [gang, names] : pod_names) {
      for (const std::string& name : names) {
        if (!seen.insert(name).second) return Invalid(R"(the pod name "{}" is repeated)", name);
      }
    }
    return absl::OkStatus();
  }

  // Whether the gang has members that it lacks as it is given, as after a commit that resized it.
  [[nodiscard]] bool HasOutgrown(const Group& root) const {
    const GangPaths paths(root);
    const std::vector<GangPod> pods = GangPods(*live_, root.name);
    return std::any_of(pods.begin(), pods.end(), [&](const GangPod& pod) {
      const Group* const leaf = paths.Find(pod.group);
      return leaf == nullptr || pod.index >= leaf->pods;
    });
  }

  // The round took the minimums and the keys of running gangs from its requests.
  void AddOutlines(const std::set<std::string_view>& victims_gangs) {
    Changes changes;
    for (const auto& [name, request] : requests_) {
      const Group& root = request->gang.root;
      if (!victims_gangs.contains(name) && !HasKeys(root)) continue;
      if (live_->gangs().FindOutline(root.name) ? FaultIn(*request).ok() && !HasOutgrown(root)
                                                : ValidateOutline(root).ok())
        changes.gangs.push_back(root);
    }
    overlay_->Update(changes);
  }

  absl::Status CheckAndRemoveVictims() {
    std::vector<Eviction> all;
    std::set<std::string_view> victims_gangs;
    std::set<std::string_view> moving;
    for (const Entry& entry : entries_) {
      const Plan& plan = entry.recheck.plan();
      if (plan.evictions.empty()) continue;
      absl::Status status =
          CheckRightToEvict(*live_, entry.request->gang, plan, entry.pool, entry.plan->priority);
      if (!status.ok()) return status;
      for (const Eviction& eviction : plan.evictions) {
        const std::string& gang = live_->FindPod(all.emplace_back(eviction).pod)->gang;
        (gang == plan.gang ? moving : victims_gangs).insert(gang);
      }
    }
    for (const std::string_view gang : victims_gangs) moving.erase(gang);
    AddOutlines(victims_gangs);
    if (absl::Status status = CheckVictims(*live_, *overlay_, all, moving); !status.ok())
      return status;
    Changes changes;
    for (Eviction& eviction : all) changes.removed_pods.push_back(std::move(eviction.pod));
    overlay_->Update(changes);
    for (Entry& entry : entries_) entry.evictions = entry.recheck.TakeEvictions();
    return absl::OkStatus();
  }

  // The round moved its own gangs' holds as it went, and they are still those that it began with.
  void RemoveEarlierHolds(const Round& round) {
    Changes changes;
    for (const PoolPlan& plan : round.gangs) {
      if (plan.earlier_hold) changes.removed_holds.push_back(plan.plan.gang);
    }
    overlay_->Update(changes);
  }

  absl::StatusOr<CheckedPlan> CheckAndAdd(Entry& entry) {
    const PoolPlan& plan = *entry.plan;
    if (plan.earlier_hold) {
      Hold own = *plan.earlier_hold;
      own.gang = plan.plan.gang;
      own.until = absl::InfiniteFuture();
      overlay_->Update({.holds = {std::move(own)}});
    }
    absl::Status status;
    for (const Gang& variant : entry.variants) {
      status = entry.recheck.Check(variant, {entry.pool, entry.request->options.masks,
                                             ReleasingRoom::kLentAlready, entry.counted});
      if (status.ok()) break;
    }
    if (!status.ok()) return status;
    CheckedPlan checked =
        entry.recheck.Result(plan.pool, plan.priority, std::move(entry.evictions));
    checked.masks = entry.request->options.masks;
    overlay_->Update({.pods = checked.pods, .removed_holds = {plan.plan.gang}});
    for (std::size_t i = 0; limits_ && status.ok() && i < checked.pods.size(); ++i)
      status = limits_->AddNew(*live_->FindPod(checked.pods[i].name), entry.pool.id);
    if (!status.ok()) return status;
    return checked;
  }

  State* live_;
  Overlay* overlay_;
  const PoolTable* table_;
  std::map<std::string_view, const GangRequest*> requests_;  // the first of each name
  const std::vector<std::string> none_;
  std::vector<Entry> entries_;
  std::optional<LimitChecker> limits_;
};

}  // namespace gangfit::detail
