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

class RoundLoader {
 public:
  static absl::Status WithRound(Replica& replica, const PoolTable& table,
                                const std::vector<GangRequest>& gangs,
                                absl::FunctionRef<void(RoundState&)> use) {
    RoundState round(replica, table);
    absl::Status status = RoundLoader(round).AddAll(gangs);
    if (status.ok()) use(round);
    return status;
  }

 private:
  struct Arrival {
    std::int64_t started;
    VictimId id;
    Seat seat;
  };

  explicit RoundLoader(RoundState& round) : round_(&round) {}

  [[nodiscard]] State& state() const { return round_->state(); }

  absl::Status AddAll(const std::vector<GangRequest>& gangs) {
    absl::Status status = AddJobs(gangs);
    if (status.ok()) status = AddNodes();
    if (status.ok()) status = AddPods();
    for (std::size_t i = 0; status.ok() && i < round_->jobs_.size(); ++i)
      status = Open(round_->jobs_[JobId(i)]);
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
      round_->ties_.Add(request.gang.root, state().gangs().FindOutline(name) != nullptr);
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

  [[nodiscard]] PoolId PoolOf(const PodRecord& pod, Slot node) const {
    return pod.booking && !pod.booking->pool.empty() ? round_->table_->FindPool(pod.booking->pool)
                                                     : round_->owners_[node];
  }

  absl::Status AddPods() {
    std::vector<Arrival> arrivals;
    arrivals.reserve(state().pods().size());
    const PodRecord* unknown = nullptr;
    round_->victims_.AddResidents([&](const Resident& resident, Slot node) -> std::optional<Rank> {
      const PodRecord& pod = *resident.pod;
      if (pod.ids_only()) return std::nullopt;
      const Seat seat{{PoolOf(pod, node), pod.priority},
                      pod.booking ? round_->table_->FindQueue(pod.booking->queue) : QueueId(0),
                      round_->owners_[node],
                      0,
                      pod.preemptible};
      const bool is_known = seat.stage.pool.valid() && seat.queue.valid();
      if (!is_known && (unknown == nullptr || pod.name < unknown->name)) unknown = &pod;
      arrivals.push_back(
          {pod.booking ? pod.booking->started : 0, VictimId(round_->victims_.size()), seat});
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

  void BookOldestFirst(std::vector<Arrival>& arrivals) {
    std::sort(arrivals.begin(), arrivals.end(), [&](const Arrival& a, const Arrival& b) {
      return a.started != b.started
                 ? a.started < b.started
                 : round_->victims_[a.id].pod->name < round_->victims_[b.id].pod->name;
    });
    std::unordered_map<const RunningGang*, std::size_t> stacks;
    for (Arrival& arrival : arrivals) {
      const RunningGang* const gang = round_->victims_.GangOf(arrival.id);
      arrival.seat.stack = ++round_->turns_;
      if (gang != nullptr)
        arrival.seat.stack = stacks.try_emplace(gang, round_->turns_).first->second;
      if (gang != nullptr) Tie(arrival.id, arrival.seat);
    }
    StableSort(arrivals,
               [](const Arrival& a, const Arrival& b) { return a.seat.stack < b.seat.stack; });
    for (const Arrival& arrival : arrivals) round_->ranking_.Book(arrival.id, arrival.seat);
  }

  // They are no queue's any more, but their room is not there to borrow yet.
  void OccupyWithReleasing() {
    for (const PodRecord* pod : state().releasing()) {
      if (const Slot node = state().FindNode(pod->node); node.valid())
        round_->accounts_.Occupy(round_->owners_[node], PoolOf(*pod, node), pod->demand, 1);
    }
  }

  // A gang runs where its oldest member does.
  void Tie(VictimId member, const Seat& seat) {
    const auto found = round_->job_ids_.find(round_->victims_[member].pod->gang);
    if (found == round_->job_ids_.end()) return;
    round_->job_of_[member] = found->second;
    Job& job = round_->jobs_[found->second];
    if (job.stage) return;
    job.stage = seat.stage;
    job.stack = seat.stack;
  }

  absl::Status Open(Job& job) {
    const bool is_tied = HasKeys(job.gang().root) || state().gangs().FindHold(job.gang().root.name);
    if (!job.has_members()) job.kind = &round_->kinds_.Of(*job.request, is_tied);
    if (!round_->Measure(job)) return TooManyShapes(job.gang());
    job.lacked = job.shortage.pods;
    if (job.lacked > 0 && job.kind == nullptr) job.kind = &round_->kinds_.Of(*job.request, is_tied);
    round_->Want(job, 1);
    return absl::OkStatus();
  }

  RoundState* round_;
};

}  // namespace gangfit::detail
