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
#include "gangfit/detail/place/placed_pods.h"
#include "gangfit/detail/preempt/reprieve.h"
#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/round/gang_keys.h"
#include "gangfit/detail/round/jobs.h"
#include "gangfit/detail/round/pool_table.h"
#include "gangfit/detail/round/queue_accounts.h"
#include "gangfit/detail/round/victim_ranking.h"

namespace gangfit::detail {

// Changes the replica's free room and devices as the round goes on, and puts them back when it is
// destroyed. RoundLoader makes it.
class RoundState {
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
  ~RoundState() noexcept(false) {  // undoing can allocate
    if (unwinding_.HasBegun()) return;
    victims_.Undo(0);
    for (std::size_t i = reported_; i < victims_.size(); ++i) victims_.Lift(VictimId(i));
  }

  [[nodiscard]] State& state() const { return replica_->state(); }
  [[nodiscard]] const PoolTable& table() const { return *table_; }
  [[nodiscard]] const std::vector<RoundEviction>& evictions() const { return evictions_; }
  [[nodiscard]] PoolId OwnerOf(Slot node) const { return owners_[node]; }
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
  // nothing if the gang is not in the round, or has too many shapes.
  [[nodiscard]] std::optional<ResourceTotals> FreshMinimumOf(VictimId pod) const {
    if (!job_of_[pod].valid()) return std::nullopt;
    const Job& job = jobs_[job_of_[pod]];
    const std::optional<Problem> problem =
        RequestOf(job, job.gang(), {}, PoolId(0)).Compile(job.gang().root);
    return problem ? std::optional(ShortageOf(*problem).minimum) : std::nullopt;
  }

  // Returns the job's reported and placed pods that have not been evicted.
  std::vector<GangPod> MembersOf(const Job& job) {
    std::vector<GangPod> members = job.reported;
    if (job.has_lost) {
      std::erase_if(members, [&](const GangPod& pod) {
        const VictimId id = pod.node.valid() ? victims_.Find(pod.name, pod.node) : VictimId();
        return id.valid() && victims_[id].fate == Fate::kGone;
      });
    }
    for (const VictimId id : job.placed) {
      const PodRecord& pod = *victims_[id].pod;
      members.push_back({pod.name, pod.group, pod.index, victims_[id].node, pod.Devices()});
    }
    return members;
  }

  // Returns the solver's request for one variant of the job's gang in a pool. It borrows `variant`
  // and `members`.
  [[nodiscard]] Request RequestOf(const Job& job, const Gang& variant,
                                  absl::Span<const GangPod> members, PoolId pool) const {
    const PoolTable::PoolEntry& entry = table_->pools()[pool];
    // A lone pool has every node, and its gangs then share the fit index with all others.
    const std::vector<std::string>* const pools =
        job.gang().preemptible ? &entry.reach : &entry.own;
    return {&state(), &replica_->index(),    &variant,
            members,  &job.request->options, table_->pools().size() > 1 ? pools : nullptr};
  }

  // Returns the barriers of the job's keys. They have the pods that are there now, and if
  // `with_absent` also the reported ones that are gone.
  [[nodiscard]] std::vector<Barrier> BarriersOf(const Job& job, bool with_absent = false) const {
    if (!HasKeys(job.gang().root)) return {};
    const auto with_key = [this](const std::string& key) { return keys_.WithKey(state(), key); };
    const auto pods_of = [&](const std::string& gang) {
      std::vector<GangPod> pods = GangPods(state(), gang);
      if (const auto found = job_ids_.find(gang); found != job_ids_.end()) {
        for (const VictimId id : jobs_[found->second].placed)
          pods.push_back({victims_[id].pod->name, victims_[id].pod->group, 0, victims_[id].node});
      }
      std::erase_if(pods, [&](const GangPod& pod) {
        const VictimId id = pod.node.valid() ? victims_.Find(pod.name, pod.node) : VictimId();
        return !with_absent && id.valid() && victims_[id].is_absent;
      });
      return pods;
    };
    return BarrierFinder::Find(state(), {with_key, pods_of}, job.gang().root);
  }

  // Returns the nodes that other gangs hold against the job. A hold ends when its gang gets pods,
  // and a round admits no guests.
  [[nodiscard]] HeldNodes HeldFrom(const Job& job, absl::Span<const GangPod> members,
                                   std::int32_t priority) const {
    if (state().gangs().holds().empty()) return {};
    return FindHeldNodes(state(), job.gang().root.name, priority, [&](const Hold& hold) {
      const auto holder = job_ids_.find(hold.gang);
      if (holder != job_ids_.end() && !jobs_[holder->second].placed.empty())
        return HoldAccess::kIgnored;
      return RunsOn(state(), members, hold) ? HoldAccess::kPassable : HoldAccess::kImpassable;
    });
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
      const PodRecord& record = records_.emplace_back(RecordOfPlaced(
          state(), paths, plan.pods[i], std::to_string(records_.size() + kNameBase)));
      ids.push_back(victims_.Join(gang, record, nodes[i], kNoEviction));
    }
    return ids;
  }

  // Books those of the new `pods` that are not gone, and records the eviction of `chosen`. Returns
  // the queues whose usage changed, with repeats.
  std::vector<QueueId> Commit(JobId id, const Stage& stage, const std::vector<VictimId>& pods,
                              const std::vector<ChosenVictim>& chosen) {
    std::vector<QueueId> queues{jobs_[id].queue};
    std::vector<JobId> losers;
    for (const auto& [pod, is_in_the_way] : chosen) {
      ranking_.Unbook(pod);
      queues.push_back(ranking_[pod].queue);
      const JobId owner = job_of_[pod];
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
      if (owner.valid() && victims_[eviction.pod].fate == Fate::kGone)
        has_lost[owner.index()] = true;
    }
    for (std::size_t i = 0; i < has_lost.size(); ++i) {
      if (!jobs_[JobId(i)].has_lost) continue;
      Edit(jobs_[JobId(i)], [&](Job& job) {
        MeasureShortage(job);
        job.has_lost = has_lost[i];
      });
    }
  }

 private:
  friend class RoundLoader;

  static constexpr std::size_t kNameBase = 1'000'000'000;

  RoundState(Replica& replica, const PoolTable& table)
      : replica_(&replica),
        table_(&table),
        victims_(state(), {[this](const std::string& gang) { return OutlineOf(gang); },
                           [this](const std::string& gang) { return GangPods(state(), gang); }}),
        accounts_(table, *state().resources()),
        ranking_(table, accounts_, victims_) {}

  [[nodiscard]] const Group* OutlineOf(const std::string& gang) const {
    const auto found = job_ids_.find(gang);
    return found != job_ids_.end() ? &jobs_[found->second].gang().root
                                   : state().gangs().FindOutline(gang).get();
  }

  // Sets the job's shortage from its present members. Returns false if the gang has too many
  // shapes.
  bool MeasureShortage(Job& job) {
    if (!job.has_members() && job.gang_class->shortage_without_members) {
      job.shortage = *job.gang_class->shortage_without_members;
      return true;
    }
    const std::vector<GangPod> members = MembersOf(job);
    const std::optional<Problem> problem =
        RequestOf(job, job.gang(), members, PoolId(0)).Compile(job.gang().root);
    if (!problem) return false;
    job.shortage = ShortageOf(*problem);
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
    job_of_.resize(victims_.size());
    for (const VictimId pod : pods) {
      if (victims_[pod].fate == Fate::kGone) continue;
      victims_.SetRank(pod, kNever);
      ranking_.Book(
          pod, {stage, job.queue, owners_[victims_[pod].node], job.stack, job.gang().preemptible});
      job_of_[pod] = id;
      job.placed.push_back(pod);
    }
  }

  Replica* replica_;
  const PoolTable* table_;
  GangClasses classes_;
  GangKeys keys_;
  IdVector<JobId, Job> jobs_;
  std::unordered_map<std::string_view, JobId> job_ids_;
  IdVector<Slot, PoolId> owners_;
  std::deque<PodRecord> records_;  // of the pods placed

  Victims victims_;
  std::size_t reported_ = 0;  // the victims from this index on were placed
  IdVector<VictimId, JobId> job_of_;
  QueueAccounts accounts_;
  VictimRanking ranking_;
  std::size_t turns_ = 0;  // the clock that orders stacks and first placements
  std::vector<RoundEviction> evictions_;
  Unwinding unwinding_;
};

}  // namespace gangfit::detail
