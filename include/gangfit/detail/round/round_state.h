// The state of a round: which pods run where, for which queue and pool, and which have been evicted
// for which gang.
//
// A "reported" pod ran when the round began, and a "placed" pod was added by the round. Both are
// entries of one Victims, the reported ones first, so that a later attempt can evict either.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/base/unwinding.h"
#include "gangfit/detail/fit/replica.h"
#include "gangfit/detail/place/find_room.h"
#include "gangfit/detail/place/neighbours.h"
#include "gangfit/detail/place/place_context.h"
#include "gangfit/detail/place/placed_pods.h"
#include "gangfit/detail/preempt/budget_cap.h"
#include "gangfit/detail/preempt/reprieve.h"
#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/round/gang_keys.h"
#include "gangfit/detail/round/jobs.h"
#include "gangfit/detail/round/queue_accounts.h"
#include "gangfit/detail/round/victim_ranking.h"
#include "gangfit/detail/state/convert.h"
#include "gangfit/detail/state/pool_table.h"

namespace gangfit::detail {

// Changes the replica's free room, devices and holds as the round goes on, and puts them back when
// it is destroyed. RoundLoader makes it.
class RoundState final : public Scene {
 public:
  // The eviction of a reported pod.
  struct RoundEviction {
    VictimId pod;  // the evicted pod
    JobId job;     // the job whose plan lists the eviction
    EvictionReason reason;
  };

  RoundState(const RoundState&) = delete;
  RoundState& operator=(const RoundState&) = delete;
  RoundState(RoundState&&) = delete;
  RoundState& operator=(RoundState&&) = delete;
  ~RoundState() noexcept(false) override {  // undoing can allocate
    if (unwinding_.HasBegun()) return;
    victims_.Undo(0);
    for (std::size_t i = reported_; i < victims_.size(); ++i) victims_.Lift(VictimId(i));
    for (const Job& job : jobs_) RestoreHold(job);
  }

  [[nodiscard]] State& state() const { return replica_->state(); }
  [[nodiscard]] const PoolTable& table() const { return *table_; }
  [[nodiscard]] const std::vector<RoundEviction>& evictions() const { return evictions_; }
  [[nodiscard]] PoolId OwnerOf(Slot node) const { return owners_[node]; }
  [[nodiscard]] const std::vector<RoundFault>& faults() const { return faults_; }
  IdVector<JobId, Job>& jobs() { return jobs_; }
  Victims& victims() { return victims_; }
  QueueAccounts& accounts() { return accounts_; }
  VictimRanking& ranking() { return ranking_; }

  // Returns the job of a reported pod. Returns null for a placed pod, and for one whose gang is not
  // in the round.
  [[nodiscard]] const Job* JobOfReported(VictimId pod) const {
    return pod.index() < reported_ && job_of_[pod].valid() ? &jobs_[job_of_[pod]] : nullptr;
  }

  // Returns what the minimum of the pod's gang would request if the gang had no members. Returns
  // nothing if the gang is not in the round, or is faulty.
  [[nodiscard]] std::optional<ResourceTotals> FreshMinimumOf(VictimId pod) {
    if (!job_of_[pod].valid() || !jobs_[job_of_[pod]].fault.empty()) return std::nullopt;
    const Job& job = jobs_[job_of_[pod]];
    const std::optional<Shortage> shortage = ShortageWith(job, {});
    return shortage ? std::optional(shortage->minimum) : std::nullopt;
  }

  [[nodiscard]] std::vector<GangPod> PodsOf(const std::string& gang) const override {
    return PodsOfGang(gang, [](const Victim& pod) { return pod.fate == Fate::kGone; });
  }

  [[nodiscard]] std::vector<GangPod> OccupantsOf(const std::string& gang) const override {
    return PodsOfGang(gang, [](const Victim& pod) { return pod.is_absent; });
  }

  [[nodiscard]] bool HasLeft(const std::string& pod, Slot node) const override {
    const VictimId id = victims_.Find(pod, node);
    return id.valid() && victims_[id].is_absent;
  }

  [[nodiscard]] std::vector<const Group*> GangsWithKey(const std::string& key) const override {
    return keys_.WithKey(state(), key);
  }

  PodsOnNodes PodsBesides(const std::string& gang, std::deque<PodRecord>& /*stand_ins*/) override {
    PodsOnNodes pods;
    for (std::size_t i = 0; i < victims_.size(); ++i) {
      const Victim& victim = victims_[VictimId(i)];
      if (victim.pod != nullptr && !victim.is_absent && victim.pod->gang != gang)
        pods.emplace_back(victim.node, victim.pod);
    }
    return pods;
  }

  void WithPlan(const Gang& gang, const Plan& plan, absl::FunctionRef<void()> work) override {
    const Victims::Mark mark = victims_.Now();
    for (const Eviction& eviction : plan.evictions) victims_.SetFate(Find(eviction), Fate::kGone);
    const GangPaths paths(gang.root);
    for (const PlacedPod& pod : plan.pods) {
      auto& [node, record] =
          tried_.emplace_back(state().FindNode(pod.node), RecordOfPlaced(state(), paths, pod, ""));
      record.gang = plan.gang;
      Occupy(node, record, 1);
    }
    work();
    for (std::size_t i = 0; i < plan.pods.size(); ++i, tried_.pop_back())
      Occupy(tried_.back().first, tried_.back().second, -1);
    victims_.Undo(mark);
  }

  [[nodiscard]] VictimId Find(const Eviction& eviction) const {
    return victims_.Find(eviction.pod, state().FindNode(eviction.node));
  }

  [[nodiscard]] Seat SeatOf(const Job& job, const Stage& stage) const {
    // A lone pool has every node, and its gangs then share the fit index with all others.
    const bool has_all = table_->pools().size() == 1 && !has_unknown_owners_;
    return {&job.gang().root.name,
            stage.priority,
            {table_, stage.pool},
            has_all ? nullptr : &table_->ReachOf(job.gang(), stage.pool),
            /*is_in_a_round=*/true};
  }

  // Returns the context of one variant of the job's gang, as the round stands now.
  PlaceContext ContextOf(const Job& job, std::size_t variant, const Stage& stage) {
    return {*replica_,          *this,  job.gang_class->variants[variant], job.request->options,
            SeatOf(job, stage), verify_};
  }

  // Returns the job's barriers, with the reported pods that are gone among their pods.
  [[nodiscard]] std::vector<Barrier> BarriersWithVictims(const Job& job) const {
    const auto with_key = [this](const std::string& key) { return GangsWithKey(key); };
    const auto pods_of = [this](const std::string& gang) {
      return PodsOfGang(gang, [](const Victim& /*pod*/) { return false; });
    };
    std::vector<Barrier> barriers =
        BarrierFinder::Find(state(), {with_key, pods_of}, job.gang().root);
    AddAvoidedPods(state(), job.request->options.masks, barriers);
    return barriers;
  }

  // Replaces the job's hold. Returns whether that lets go of any node.
  bool SetHold(const Job& job, std::optional<Hold> hold) const {
    if (!hold && state().gangs().holds().empty()) return false;
    const std::string& gang = job.gang().root.name;
    const HoldPtr old = state().gangs().FindHold(gang);
    const bool lets_go =
        old && (!hold || hold->priority != old->priority || hold->pool != old->pool ||
                !std::includes(hold->nodes.begin(), hold->nodes.end(), old->nodes.begin(),
                               old->nodes.end()));
    state().Apply(hold ? ToChange(*std::move(hold), state().now()) : Change(HoldRemoval{gang}));
    return lets_go;
  }

  // Puts the plan's pods on their nodes, as victims that any ceiling opens, and returns them. They
  // count for no queue until Commit.
  // REQUIRES: `nodes` has the node of each of the plan's pods.
  std::vector<VictimId> AddPlacedPods(const Job& job, const Plan& plan,
                                      const std::vector<Slot>& nodes) {
    GANGFIT_ASSERT(nodes.size() >= plan.pods.size());
    RunningGang& gang = *victims_.GangNamed(job.gang().root.name);
    const GangPaths paths(job.gang().root);
    std::vector<VictimId> ids;
    for (std::size_t i = 0; i < plan.pods.size(); ++i) {
      // The names rise, so that of pods that are otherwise alike the last placed goes first.
      PodRecord& record = records_.emplace_back(RecordOfPlaced(
          state(), paths, plan.pods[i], std::to_string(records_.size() + kNameBase)));
      record.gang = job.gang().root.name;
      // A gang's new pods go with any running one that it loses. At no cost, they add nothing to
      // that pod's price, and a search takes them first.
      if (!job.reported.empty()) record.eviction_cost = 0;
      ids.push_back(victims_.Join(gang, record, nodes[i], kNoEviction));
      ranking_.MeasureDevices(ids.back());
    }
    return ids;
  }

  // Books those of the new `pods` that are not gone, and records the eviction of `chosen`, of which
  // the job's own have moved. Returns the queues whose usage changed, with repeats.
  std::vector<QueueId> Commit(JobId id, const Stage& stage, const std::vector<VictimId>& pods,
                              const std::vector<ChosenVictim>& chosen) {
    std::vector<QueueId> queues{jobs_[id].queue};
    std::vector<JobId> losers;
    for (const auto& [pod, is_in_the_way] : chosen) {
      ranking_.Unbook(pod);
      queues.push_back(ranking_[pod].queue);
      const JobId owner = job_of_[pod];
      if (owner == id) {
        evictions_.push_back({pod, id, EvictionReason::kMoved});
        jobs_[id].is_repaired = true;
        continue;
      }
      if (owner.valid()) losers.push_back(owner);
      if (pod.index() >= reported_) continue;
      jobs_[id].evictions.push_back(evictions_.size());
      evictions_.push_back(
          {pod, id, is_in_the_way ? ReasonOf(victims_[pod].rank) : EvictionReason::kWithItsGang});
      if (owner.valid()) Edit(jobs_[owner], [&](Job& loser) { loser.has_lost = true; });
    }
    StableSort(losers, std::less<>());
    losers.erase(std::unique(losers.begin(), losers.end()), losers.end());
    for (const JobId loser : losers) Edit(jobs_[loser], [&](Job& job) { Displace(job, id); });
    Edit(jobs_[id], [&](Job& /*job*/) { Book(id, stage, pods); });
    return queues;
  }

  // Measures again the jobs that lost reported pods, after some of those were reprieved. A gang
  // that got all of them back counts as pending again.
  void RemeasureLosers() {
    std::vector<bool> has_lost(jobs_.size());
    for (const RoundEviction& eviction : evictions_) {
      const JobId owner = job_of_[eviction.pod];
      if (owner.valid() && victims_[eviction.pod].fate == Fate::kGone &&
          eviction.reason != EvictionReason::kMoved)
        has_lost[owner.index()] = true;
    }
    for (std::size_t i = 0; i < has_lost.size(); ++i) {
      if (!jobs_[JobId(i)].has_lost) continue;
      Edit(jobs_[JobId(i)], [&](Job& job) {
        if (job.fault.empty()) MeasureShortage(job);
        job.has_lost = has_lost[i];
      });
    }
  }

 private:
  friend class RoundLoader;

  static constexpr std::size_t kNameBase = 1'000'000'000;

  RoundState(Replica& replica, const PoolTable& table, PlanVerifier verify)
      : Scene(replica.state()),
        replica_(&replica),
        table_(&table),
        verify_(verify),
        device_charges_(state()),
        victims_(state(), {[this](const std::string& gang) { return OutlineOf(gang); },
                           [this](const std::string& gang) { return GangPods(state(), gang); }}),
        budget_cap_(victims_, budgets()),
        accounts_(table, *state().resources()),
        ranking_(table, accounts_, victims_) {}

  [[nodiscard]] const Group* OutlineOf(const std::string& gang) const {
    const Job* const job = JobNamed(gang);
    const Group* const known = state().gangs().FindOutline(gang).get();
    const bool is_given = job != nullptr && job->has_an_outline;
    return is_given && (job->fault.empty() || known == nullptr) ? &job->gang().root : known;
  }

  [[nodiscard]] const Job* JobNamed(const std::string& gang) const {
    const auto found = job_ids_.find(gang);
    return found != job_ids_.end() ? &jobs_[found->second] : nullptr;
  }

  // Returns the gang's reported, placed and tried pods, less the victims that `is_out`.
  template <class IsOut>
  [[nodiscard]] std::vector<GangPod> PodsOfGang(const std::string& gang,
                                                const IsOut& is_out) const {
    const Job* const job = JobNamed(gang);
    std::vector<GangPod> pods = job != nullptr ? job->reported : GangPods(state(), gang);
    std::erase_if(pods, [&](const GangPod& pod) {
      const VictimId id = pod.node.valid() ? victims_.Find(pod.name, pod.node) : VictimId();
      return id.valid() && is_out(victims_[id]);
    });
    for (std::size_t i = 0; job != nullptr && i < job->placed.size(); ++i) {
      const Victim& placed = victims_[job->placed[i]];
      const PodRecord& pod = *placed.pod;
      if (!is_out(placed))
        pods.push_back({pod.name, pod.group, pod.index, placed.node, pod.Devices()});
    }
    for (const auto& [node, pod] : tried_) {
      if (pod.gang == gang) pods.push_back({"", pod.group, pod.index, node, pod.Devices()});
    }
    return pods;
  }

  // Takes the room and the devices of a tried pod, or with a step of -1 gives them back.
  void Occupy(Slot node, const PodRecord& pod, std::int32_t step) const {
    step > 0 ? state().free().Take(node, pod.demand) : state().free().Give(node, pod.demand);
    if (state().devices().On(node) != nullptr) state().devices().Use(node, pod.Usage(), step);
  }

  void RestoreHold(const Job& job) const {
    const std::string& gang = job.gang().root.name;
    if (state().gangs().holds().empty() && !job.earlier_hold) return;
    state().Apply(job.earlier_hold ? Change(job.earlier_hold) : Change(HoldRemoval{gang}));
  }

  // Returns nothing if the gang has too many shapes.
  std::optional<Shortage> ShortageWith(const Job& job, absl::Span<const GangPod> members) {
    const Request request{&state(), &replica_->index(), &job.gang(), members,
                          &job.request->options};
    const std::optional<Problem> problem = request.Compile(job.gang().root);
    return problem ? std::optional(ShortageOf(*problem, device_charges_)) : std::nullopt;
  }

  // Sets the job's shortage from its present members. Returns false if the gang has too many
  // shapes.
  bool MeasureShortage(Job& job) {
    if (!job.has_members() && job.gang_class->shortage_without_members) {
      job.shortage = *job.gang_class->shortage_without_members;
      return true;
    }
    std::optional<Shortage> shortage = ShortageWith(job, PodsOf(job.gang().root.name));
    if (!shortage) return false;
    job.shortage = *std::move(shortage);
    if (!job.has_members()) job.gang_class->shortage_without_members = job.shortage;
    return true;
  }

  // Adds what the job lacks to its queue's pending demand, in each pool where it may run. A `step`
  // of -1 takes that away again.
  void CountPending(const Job& job, std::int64_t step) {
    for (std::size_t i = 0; !job.has_lost && job.shortage.pods > 0 && i < table_->pools().size();
         ++i) {
      const PoolId pool(i);
      if (job.stage ? job.stage->pool == pool : table_->MayUse(job.gang(), pool))
        accounts_.AddPending(pool, job.queue, job.shortage.all, step);
    }
  }

  // Applies `change` to the job, and keeps its shortage and its queue's pending demand up to date.
  template <class Change>
  void Edit(Job& job, const Change& change) {
    CountPending(job, -1);
    const std::size_t placed = job.placed.size();
    change(job);
    if (job.placed.size() != placed) MeasureShortage(job);
    CountPending(job, 1);
  }

  // Drops the job's placed pods that `by` has evicted. They are pending again.
  void Displace(Job& job, JobId by) {
    if (std::erase_if(job.placed, [&](VictimId id) { return victims_[id].fate == Fate::kGone; }) ==
        0)
      return;
    // The job's evictions pass to the job that now has the room.
    if (job.placed.empty()) {
      for (const std::size_t eviction : std::exchange(job.evictions, {})) {
        evictions_[eviction].job = by;
        jobs_[by].evictions.push_back(eviction);
      }
      // The job that has its room may have counted on what was being released there.
      jobs_[by].needs_releasing |= std::exchange(job.needs_releasing, false);
      job.has_spares = job.has_new_hold = false;
      RestoreHold(job);
    }
    ++job.displacements;
    job.is_plan_stale = true;
    const auto runs = [](const GangPod& pod) { return pod.node.valid(); };
    if (job.placed.empty() && std::none_of(job.reported.begin(), job.reported.end(), runs))
      job.stage.reset();
  }

  // Books the job's new pods to its queue, at the stage's pool and priority.
  void Book(JobId id, const Stage& stage, const std::vector<VictimId>& pods) {
    Job& job = jobs_[id];
    if (job.placed.empty()) job.turn = ++turns_;
    if (!job.stage) job.stack = job.turn;
    job.stage = stage;
    job.has_spares = false;
    job_of_.resize(victims_.size());
    for (const VictimId pod : pods) {
      if (victims_[pod].fate == Fate::kGone) continue;
      victims_.SetRank(pod, kNever);
      ranking_.Book(pod, {stage, job.queue, owners_[victims_[pod].node], job.stack,
                          job.gang().preemptible && !job.is_repaired});
      job_of_[pod] = id;
      job.placed.push_back(pod);
    }
  }

  Replica* replica_;
  const PoolTable* table_;
  PlanVerifier verify_;
  DeviceCharges device_charges_;
  GangClasses classes_;
  GangKeys keys_;
  IdVector<JobId, Job> jobs_;
  std::unordered_map<std::string_view, JobId> job_ids_;
  IdVector<Slot, PoolId> owners_;  // not valid for a node of an unknown pool
  bool has_unknown_owners_ = false;
  std::vector<RoundFault> faults_;
  std::deque<std::pair<Slot, PodRecord>> tried_;  // the pods of the plans that WithPlan is trying
  std::deque<PodRecord> records_;                 // of the pods placed

  Victims victims_;
  BudgetCap budget_cap_;
  std::size_t reported_ = 0;  // the victims from this index on were placed
  IdVector<VictimId, JobId> job_of_;
  QueueAccounts accounts_;
  VictimRanking ranking_;
  std::size_t turns_ = 0;  // the clock that orders stacks and first placements
  std::vector<RoundEviction> evictions_;
  Unwinding unwinding_;
};

}  // namespace gangfit::detail
