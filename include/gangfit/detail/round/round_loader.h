// Reads a round's gangs, nodes and running pods into a RoundState, and checks them against the pool
// table. The cost is a sort of the running pods, and one compilation for each gang that has members
// and for each class of those that have none.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/fit/replica.h"
#include "gangfit/detail/round/pool_table.h"
#include "gangfit/detail/round/round_state.h"
#include "gangfit/detail/round/timed_keys.h"

namespace gangfit::detail {

// The only maker of a RoundState, so that no caller sees one that is loaded in part.
class RoundLoader {
 public:
  // Calls `use` with the loaded round, or returns an error without calling it. Either way the
  // replica is left as it was.
  // REQUIRES: the gangs and their options have been validated.
  static absl::Status WithRound(Replica& replica, const PoolTable& table,
                                const std::vector<GangRequest>& gangs,
                                absl::FunctionRef<void(RoundState&)> use) {
    RoundState round(replica, table);
    absl::Status status = RoundLoader(round).AddAll(gangs);
    if (status.ok()) use(round);
    return status;
  }

 private:
  // A running pod that is yet to be booked.
  struct Arrival {
    std::int64_t started;
    VictimId id;
    PodBooking booking;
  };

  explicit RoundLoader(RoundState& round) : round_(&round) {}

  [[nodiscard]] State& state() const { return round_->state(); }

  absl::Status AddAll(const std::vector<GangRequest>& gangs) {
    absl::Status status = AddJobs(gangs);
    if (status.ok()) status = AddNodes();
    if (status.ok()) status = AddPods();
    for (std::size_t i = 0; status.ok() && i < round_->jobs_.size(); ++i)
      status = AddShortage(round_->jobs_[JobId(i)]);
    return status;
  }

  absl::Status AddJobs(const std::vector<GangRequest>& gangs) {
    round_->jobs_.reserve(gangs.size());
    for (const GangRequest& request : gangs) {
      const std::string& name = request.gang.root.name;
      absl::Status status = round_->table_->Check(request.gang);
      if (status.ok()) status = RefuseTimedKeys(request.gang);
      if (!status.ok()) return status;
      if (request.options.candidates)
        return Invalid(R"(gang "{}": a round chooses its own candidates)", name);
      if (!round_->job_ids_.try_emplace(name, round_->jobs_.size()).second)
        return Invalid(R"(the gang "{}" is repeated)", name);
      round_->keys_.Add(request.gang.root, state().gangs().FindOutline(name) != nullptr);
      round_->jobs_.push_back({.request = &request,
                               .queue = round_->table_->FindQueue(request.gang.queue),
                               .reported = GangPods(state(), name)});
    }
    return absl::OkStatus();
  }

  absl::Status AddNodes() {
    round_->owners_.resize(state().nodes().size());
    for (std::size_t i = 0; i < round_->owners_.size(); ++i) {
      const NodePtr& node = state().nodes()[Slot(i)];
      if (!node) continue;
      const PoolId pool = round_->owners_[Slot(i)] = round_->table_->FindPool(node->Pool());
      if (!pool.valid())
        return Invalid(R"(node "{}": unknown pool "{}")", node->name, node->Pool());
      round_->accounts_.AddNode(pool, *node);
    }
    return absl::OkStatus();
  }

  // Returns the pool that the pod names, or else that of its node.
  [[nodiscard]] PoolId PoolOf(const PodRecord& pod, Slot node) const {
    return pod.booking && !pod.booking->pool.empty() ? round_->table_->FindPool(pod.booking->pool)
                                                     : round_->owners_[node];
  }

  // Adds the running pods as victims that have no rank yet. Of several pods with an unknown queue
  // or pool, the error names the first by name.
  absl::Status AddPods() {
    std::vector<Arrival> arrivals;
    arrivals.reserve(state().pods().size());
    const PodRecord* unknown = nullptr;
    round_->victims_.AddResidents([&](const Resident& resident, Slot node) -> std::optional<Rank> {
      const PodRecord& pod = *resident.pod;
      if (pod.ids_only()) return std::nullopt;
      const PodBooking booking{
          {PoolOf(pod, node), pod.priority},
          pod.booking ? round_->table_->FindQueue(pod.booking->queue) : QueueId(0),
          round_->owners_[node],
          0,
          pod.preemptible};
      const bool is_known = booking.stage.pool.valid() && booking.queue.valid();
      if (!is_known && (unknown == nullptr || pod.name < unknown->name)) unknown = &pod;
      arrivals.push_back(
          {pod.booking ? pod.booking->started : 0, VictimId(round_->victims_.size()), booking});
      return kNever;
    });
    // This comes before any return, or the state's destructor would take these pods for new ones.
    round_->reported_ = round_->victims_.size();
    if (unknown != nullptr) return UnknownQueueOrPool(*unknown);
    OccupyWithReleasing();
    round_->job_of_.resize(round_->reported_);
    BookOldestFirst(arrivals);
    return absl::OkStatus();
  }

  [[nodiscard]] absl::Status UnknownQueueOrPool(const PodRecord& pod) const {
    const QueueBooking& booking = *pod.booking;
    return round_->table_->FindQueue(booking.queue).valid()
               ? Invalid(R"(pod "{}": unknown pool "{}")", pod.name, booking.pool)
               : Invalid(R"(pod "{}": unknown queue "{}")", pod.name, booking.queue);
  }

  // Books the pods in the order of their stacks. A gang's pods share the stack of its oldest.
  void BookOldestFirst(std::vector<Arrival>& arrivals) {
    std::sort(arrivals.begin(), arrivals.end(), [&](const Arrival& a, const Arrival& b) {
      return a.started != b.started
                 ? a.started < b.started
                 : round_->victims_[a.id].pod->name < round_->victims_[b.id].pod->name;
    });
    std::unordered_map<const RunningGang*, std::size_t> stacks;
    for (Arrival& arrival : arrivals) {
      const RunningGang* const gang = round_->victims_.GangOf(arrival.id);
      arrival.booking.stack = ++round_->turns_;
      if (gang != nullptr)
        arrival.booking.stack = stacks.try_emplace(gang, round_->turns_).first->second;
      if (gang != nullptr) AttachToJob(arrival.id, arrival.booking);
    }
    StableSort(arrivals, [](const Arrival& a, const Arrival& b) {
      return a.booking.stack < b.booking.stack;
    });
    for (const Arrival& arrival : arrivals) round_->ranking_.Book(arrival.id, arrival.booking);
  }

  // Releasing pods belong to no queue any more, but their room cannot be borrowed yet.
  void OccupyWithReleasing() {
    for (const PodRecord* pod : state().releasing()) {
      if (const Slot node = state().FindNode(pod->node); node.valid())
        round_->accounts_.Occupy(round_->owners_[node], PoolOf(*pod, node), pod->demand, 1);
    }
  }

  // Links a running member to its gang's job, if the round has one. The oldest member fixes the
  // gang's pool and priority.
  void AttachToJob(VictimId member, const PodBooking& booking) {
    const auto found = round_->job_ids_.find(round_->victims_[member].pod->gang);
    if (found == round_->job_ids_.end()) return;
    round_->job_of_[member] = found->second;
    Job& job = round_->jobs_[found->second];
    if (job.stage) return;
    job.stage = booking.stage;
    job.stack = booking.stack;
  }

  // Finds the job's class and what it lacks, and adds that to its queue's pending demand.
  absl::Status AddShortage(Job& job) {
    const bool depends_on_others =
        HasKeys(job.gang().root) || state().gangs().FindHold(job.gang().root.name);
    if (!job.has_members()) job.gang_class = &round_->classes_.Of(*job.request, depends_on_others);
    if (!round_->MeasureShortage(job)) return TooManyShapes(job.gang());
    job.lacked = job.shortage.pods;
    if (job.lacked > 0 && job.gang_class == nullptr)
      job.gang_class = &round_->classes_.Of(*job.request, depends_on_others);
    round_->CountPending(job, 1);
    return absl::OkStatus();
  }

  RoundState* round_;
};

}  // namespace gangfit::detail
