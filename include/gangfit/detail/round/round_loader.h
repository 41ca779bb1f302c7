// Reads a round's gangs, nodes and running pods into a RoundState, and notes those that are faulty
// or do not suit the pool table. The cost is a sort of the running pods, and one compilation for
// each gang that has members and for each class of those that have none.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/fit/replica.h"
#include "gangfit/detail/round/round_state.h"
#include "gangfit/detail/state/pool_table.h"

namespace gangfit::detail {

// What a round asks of the code that checks input and plans.
struct RoundChecks {
  absl::FunctionRef<absl::Status(const GangRequest&)> request;  // finds a fault in a gang
  absl::FunctionRef<absl::Status(const Group&)> outline;        // likewise, in just its minimums
  PlanVerifier plan;
};

// The only maker of a RoundState, so that no caller sees one that is loaded in part.
class RoundLoader {
 public:
  // Calls `use` with the loaded round, and leaves the replica as it was.
  static void WithRound(Replica& replica, const PoolTable& table,
                        const std::vector<GangRequest>& gangs, const RoundChecks& checks,
                        absl::FunctionRef<void(RoundState&)> use) {
    RoundState round(replica, table, checks.plan);
    RoundLoader(round).AddAll(gangs, checks);
    use(round);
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

  void AddAll(const std::vector<GangRequest>& gangs, const RoundChecks& checks) {
    round_->jobs_.reserve(gangs.size());
    std::vector<JobId> ids;
    ids.reserve(gangs.size());
    for (const GangRequest& request : gangs) ids.push_back(AddJob(request, checks));
    AddNodes();
    AddPods();
    std::vector<RoundFault>& faults = round_->faults_;
    for (std::size_t i = 0; i < gangs.size(); ++i) {
      const std::string& name = gangs[i].gang.root.name;
      if (ids[i].valid()) AddShortage(round_->jobs_[ids[i]]);
      std::string fault = ids[i].valid() ? round_->jobs_[ids[i]].fault
                                         : Format(R"(the gang "{}" is repeated)", name);
      if (ids[i].valid() && !fault.empty()) round_->SetHold(round_->jobs_[ids[i]], std::nullopt);
      if (!fault.empty()) faults.push_back({FaultKind::kGang, name, std::move(fault)});
    }
    StableSort(strays_, [](const RoundFault& a, const RoundFault& b) {
      return std::tie(b.kind, a.name) < std::tie(a.kind, b.name);
    });
    faults.insert(faults.end(), strays_.begin(), strays_.end());
  }

  // Returns an invalid id if an earlier gang has the name.
  JobId AddJob(const GangRequest& request, const RoundChecks& checks) {
    const Gang& gang = request.gang;
    const std::string& name = gang.root.name;
    const auto [entry, added] = round_->job_ids_.try_emplace(name, round_->jobs_.size());
    if (!added) return {};
    const absl::Status status = checks.request(request);
    const bool has_an_outline = status.ok() || checks.outline(gang.root).ok();
    const bool is_known = state().gangs().FindOutline(name) != nullptr;
    if (status.ok() || (has_an_outline && !is_known)) round_->keys_.Add(gang.root, is_known);
    round_->jobs_.push_back({.request = &request,
                             .reported = GangPods(state(), name),
                             .earlier_hold = state().gangs().FindHold(name),
                             .fault = status.ok() ? "" : CauseOf(status),
                             .queue = round_->table_->FindQueue(gang.queue),
                             .has_an_outline = has_an_outline});
    return entry->second;
  }

  void AddNodes() {
    round_->owners_.resize(state().nodes().size());
    for (std::size_t i = 0; i < round_->owners_.size(); ++i) {
      const NodePtr& node = state().nodes()[Slot(i)];
      if (!node) continue;
      const PoolId pool = round_->owners_[Slot(i)] = round_->table_->FindPool(node->Pool());
      if (pool.valid()) {
        round_->accounts_.AddNode(pool, *node);
        continue;
      }
      round_->has_unknown_owners_ = true;
      strays_.push_back({FaultKind::kNode, node->name,
                         Format(R"(node "{}": unknown pool "{}")", node->name, node->Pool())});
    }
  }

  // Adds the running pods as victims that have no rank yet.
  void AddPods() {
    std::vector<Arrival> arrivals;
    arrivals.reserve(state().pods().size());
    round_->victims_.AddResidents([&](const Resident& resident, Slot node) -> std::optional<Rank> {
      const PodRecord& pod = *resident.pod;
      if (pod.ids_only()) return std::nullopt;
      const PoolId owner = round_->owners_[node];
      const PodBooking booking{{round_->table_->PoolOf(pod, owner), pod.priority},
                               round_->table_->QueueOf(pod),
                               owner,
                               0,
                               pod.yields_to_lender,
                               pod.reserved};
      if (pod.booking) NoteUnknownNames(pod, booking);
      arrivals.push_back(
          {pod.booking ? pod.booking->started : 0, VictimId(round_->victims_.size()), booking});
      return kNever;
    });
    round_->reported_ = round_->victims_.size();
    for (const Arrival& arrival : arrivals) round_->ranking_.MeasureDevices(arrival.id);
    OccupyWithReleasing();
    round_->job_of_.resize(round_->reported_);
    BookOldestFirst(arrivals);
  }

  void NoteUnknownNames(const PodRecord& pod, const PodBooking& booking) {
    const QueueBooking& names = *pod.booking;
    if (!booking.queue.valid()) {
      strays_.push_back({FaultKind::kPod, pod.name,
                         Format(R"(pod "{}": unknown queue "{}")", pod.name, names.queue)});
    } else if (!booking.stage.pool.valid() && !names.pool.empty()) {
      strays_.push_back({FaultKind::kPod, pod.name,
                         Format(R"(pod "{}": unknown pool "{}")", pod.name, names.pool)});
    }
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

  // Releasing pods belong to no queue any more, but their room cannot be borrowed yet. Where a
  // reservation has that room already, it would be taken off twice.
  void OccupyWithReleasing() {
    for (const auto& [node, pod] : ReleasingPods(state())) {
      if (!IsServed(state(), *pod, node)) continue;
      const PoolId owner = round_->owners_[node];
      const Amounts parts = PartsOf(state(), *pod, *state().nodes()[node]);
      round_->accounts_.Occupy(owner, round_->table_->PoolOf(*pod, owner), {pod->demand, parts}, 1);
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
  void AddShortage(Job& job) {
    const std::string& name = job.gang().root.name;
    if (job.fault.empty() && job.stage && !job.stage->pool.valid())
      job.fault = Format(R"(gang "{}": its pods run in an unknown pool)", name);
    if (!job.fault.empty()) return;
    const bool has_a_hold = job.earlier_hold != nullptr;
    if (!job.has_members()) job.gang_class = &round_->classes_.Of(*job.request, has_a_hold);
    if (!round_->MeasureShortage(job)) {
      job.fault = CauseOf(TooManyShapes(job.gang()));
      job.gang_class = nullptr;
      return;
    }
    job.lacked = job.shortage.pods;
    const bool has_attempts = job.lacked > 0 || (job.stage && HasSpares(job.gang().root));
    if (has_attempts && job.gang_class == nullptr)
      job.gang_class = &round_->classes_.Of(*job.request, has_a_hold);
    round_->CountPending(job, 1);
  }

  RoundState* round_;
  std::vector<RoundFault> strays_;  // the faults of nodes and pods
};

}  // namespace gangfit::detail
