// The state of a round: who runs where, for which queue and pool, and what has been evicted for
// whom.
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

// It works on the replica's room and devices. Call Restore before destroying it.
class RoundState {
 public:
  struct Loss {
    VictimId pod;  // a reported one
    JobId job;     // that it went for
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
  [[nodiscard]] const std::vector<Loss>& losses() const { return losses_; }
  [[nodiscard]] PoolId OwnerOf(Slot node) const { return owners_[node]; }
  IdVector<JobId, Job>& jobs() { return jobs_; }
  Victims& victims() { return victims_; }
  QueueAccounts& accounts() { return accounts_; }
  VictimRanking& ranking() { return ranking_; }

  // The gang of a pod that ran when the round began, if it is one of the round's.
  [[nodiscard]] const Job* ReporterOf(VictimId pod) const {
    return pod.index() < reported_ && job_of_[pod].valid() ? &jobs_[job_of_[pod]] : nullptr;
  }

  // What the pod's gang would ask for at the least with no members, if it is one of the round's.
  [[nodiscard]] std::optional<Tally> FreshMinimumOf(VictimId pod) const {
    if (!job_of_[pod].valid()) return std::nullopt;
    const Job& job = jobs_[job_of_[pod]];
    const std::optional<Problem> problem =
        RequestOf(job, job.gang(), {}, PoolId(0)).Compile(job.gang().root);
    return problem ? std::optional(ShortageOf(*problem).minimum) : std::nullopt;
  }

  // Those that are not gone.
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
    const auto with_key = [this](const std::string& key) { return ties_.WithKey(state(), key); };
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

  // A hold ends when its gang gets pods. A round admits no guests.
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

  // Puts the plan's pods on their nodes, as pods that any ceiling opens. They are not booked yet.
  std::vector<VictimId> Land(const Job& job, const Plan& plan, const std::vector<Slot>& nodes) {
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

  // Books the landed pods that are not gone, and the evictions. Returns the queues that changed.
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
      jobs_[id].losses.push_back(losses_.size());
      losses_.push_back(
          {pod, id, is_in_the_way ? ReasonOf(victims_[pod].rank) : EvictionReason::kWithItsGang});
      if (owner.valid()) Edit(jobs_[owner], [&](Job& loser) { loser.has_lost = true; });
    }
    StableSort(losers, std::less<>());
    losers.erase(std::unique(losers.begin(), losers.end()), losers.end());
    for (const JobId loser : losers) Edit(jobs_[loser], [&](Job& job) { Displace(job, id); });
    Edit(jobs_[id], [&](Job& /*job*/) { Book(id, stage, pods); });
    return queues;
  }

  // A gang whose victims were all kept has lost nothing, and wants its pods again. Any other may
  // still be met.
  void SettleLosses() {
    std::vector<bool> has_lost(jobs_.size());
    for (const Loss& loss : losses_) {
      const JobId owner = job_of_[loss.pod];
      if (owner.valid() && victims_[loss.pod].fate == Fate::kGone) has_lost[owner.index()] = true;
    }
    for (std::size_t i = 0; i < has_lost.size(); ++i) {
      if (!jobs_[JobId(i)].has_lost) continue;
      Edit(jobs_[JobId(i)], [&](Job& job) {
        Measure(job);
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

  bool Measure(Job& job) {
    if (!job.has_members() && job.kind->whole) {
      job.shortage = *job.kind->whole;
      return true;
    }
    const std::vector<GangPod> members = MembersOf(job);
    const std::optional<Problem> problem =
        RequestOf(job, job.gang(), members, PoolId(0)).Compile(job.gang().root);
    if (!problem) return false;
    job.shortage = ShortageOf(*problem);
    if (!job.has_members()) job.kind->whole = job.shortage;
    return true;
  }

  void Want(const Job& job, std::int64_t step) {
    for (std::size_t i = 0; !job.has_lost && job.shortage.pods > 0 && i < table_->pools().size();
         ++i) {
      const PoolId pool(i);
      if (job.stage ? job.stage->pool == pool : table_->MayUse(job.gang(), pool))
        accounts_.Want(pool, job.queue, job.shortage.all, step);
    }
  }

  // Keeps the job's demand in the books true across a change.
  template <class Change>
  void Edit(Job& job, const Change& change) {
    Want(job, -1);
    const std::size_t placed = job.placed.size();
    change(job);
    if (job.placed.size() != placed) Measure(job);
    Want(job, 1);
  }

  void Displace(Job& job, JobId by) {
    if (std::erase_if(job.placed, [&](VictimId id) { return victims_[id].fate == Fate::kGone; }) ==
        0)
      return;
    // Its victims are handed on, with their room.
    if (job.placed.empty()) {
      for (const std::size_t loss : std::exchange(job.losses, {})) {
        losses_[loss].job = by;
        jobs_[by].losses.push_back(loss);
      }
    }
    ++job.displacements;
    job.is_plan_stale = true;
    const auto runs = [](const GangPod& pod) { return pod.node.valid(); };
    if (job.placed.empty() && std::none_of(job.reported.begin(), job.reported.end(), runs))
      job.stage.reset();
  }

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
  Kinds kinds_;
  Ties ties_;
  IdVector<JobId, Job> jobs_;
  std::unordered_map<std::string_view, JobId> job_ids_;
  IdVector<Slot, PoolId> owners_;
  std::deque<PodRecord> records_;  // of the pods placed

  Victims victims_;
  std::size_t reported_ = 0;  // the victims from here on were placed
  IdVector<VictimId, JobId> job_of_;
  QueueAccounts accounts_;
  VictimRanking ranking_;
  std::size_t turns_ = 0;
  std::vector<Loss> losses_;
  Unwinding unwinding_;
};

}  // namespace gangfit::detail
