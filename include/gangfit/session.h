#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gangfit/advice.h"
#include "gangfit/changes.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "gangfit/moves.h"
#include "gangfit/plan.h"
#include "gangfit/pools.h"

namespace gangfit {

namespace detail {
struct Recycler;
}  // namespace detail

// Names a moment of one session, for Session::Rollback.
enum class CheckpointId : std::uint64_t {};

// One scheduling cycle's private view of a Cluster, as it was when the session was opened. Nothing
// done here reaches the cluster or another session. Use it from one thread at a time. It may
// outlive its cluster; destroying it hands its indexes on to a later session.
//
// No method throws, and one that fails changes nothing. Malformed input is InvalidArgument. After
// running out of memory a session only returns ResourceExhausted; a moved-from one only
// FailedPrecondition.
class Session {
 public:
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  // Chooses nodes for the pods that `gang` lacks, and victims if it may evict, and changes nothing.
  // A gang that does not fit is a verdict, not an error. Equal states and inputs give equal plans,
  // whatever the order in which the state was built, unless a deadline or a cancel flag cuts the
  // search short.
  absl::StatusOr<Plan> Place(const Gang& gang, const PlaceOptions& options = {});

  // Removes the plan's victims, and makes its pods running members of `gang` in this session. They
  // have no names and are never evicted, so do not also report them through Update. The gang's hold
  // becomes that of the plan, less the nodes of those pods. FailedPrecondition if the plan is not
  // placed, a victim is not running, a member is there already, or a node is unknown, or lacks the
  // room or the devices even with its releasing pods gone.
  absl::Status Apply(const Gang& gang, const Plan& plan);

  // Takes back all that Apply placed for the gang of this name. Nothing to take back is no error.
  // Its victims stay gone, and its hold stays as it is.
  absl::Status Release(std::string_view gang);

  // Adds, replaces and removes pods, gangs, holds and disruption budgets, as Cluster::Update does.
  // Other changes are InvalidArgument.
  absl::Status Update(const Changes& changes);

  // Rollback undoes every Apply, Release and Update since the checkpoint. That checkpoint stays
  // valid; later ones do not, and are InvalidArgument.
  absl::StatusOr<CheckpointId> Checkpoint();
  absl::Status Rollback(CheckpointId checkpoint);

  // Verifies a placed plan against every hard rule, by plain code of its own. Of
  // `options` it reads the masks, the candidates and `use_releasing`; a plan that evicts may count
  // on releasing room without that. FailedPrecondition names the broken rule.
  absl::Status Check(const Gang& gang, const Plan& plan, const PlaceOptions& options = {});

  // A scenario file, in JSON, on which `gangfit plan` gives what Place(gang, options) gives here.
  // To reproduce a search that a deadline or a cancel flag ended, set the budget to Plan::work;
  // hints, links, reasons and later searches that it cut short are then followed to the end.
  absl::StatusOr<std::string> Dump(const Gang& gang, const PlaceOptions& options = {});

  // Place, and for a gang that finds no room its nearest misses and the smallest changes that would
  // make it fit, each found by solving. It changes nothing, and costs by the size of the cluster.
  // Moves are a remedy only for the `running` gangs, which are as those of PlanMoves.
  absl::StatusOr<Explanation> Explain(const Gang& gang, const PlaceOptions& options = {},
                                      const std::vector<GangRequest>& running = {});

  // The idle room for each of the gang's leaves, and for new gangs like it. Its running pods only
  // take room. Of several pools, it gives the first in which the most such gangs fit. It changes
  // nothing, and costs by the size of the cluster.
  absl::StatusOr<Capacity> Measure(const Gang& gang, const PlaceOptions& options = {});

  // Finds the cheapest steps that reach the goal, and changes nothing. `gangs` has the running
  // gangs that may move, and that of MoveGoal::fit; all other pods stay, as do reserved ones and
  // those of applied plans. Of a gang's options it reads the masks and the share policy. A running
  // gang that is malformed does not move. A malformed goal, one with an unknown name, and a name
  // that `gangs` has twice are InvalidArgument. It costs by the size of the cluster.
  absl::StatusOr<MovePlan> PlanMoves(const MoveGoal& goal, const std::vector<GangRequest>& gangs,
                                     const MoveOptions& options = {});

  // Verifies each step of a planned MovePlan in its turn, and then the goal and the cost, by plain
  // code of its own. FailedPrecondition names the step and the broken rule.
  absl::Status CheckMoves(const MoveGoal& goal, const std::vector<GangRequest>& gangs,
                          const MovePlan& plan);

  // A scenario file, in JSON, on which `gangfit move` gives what PlanMoves gives here.
  absl::StatusOr<std::string> DumpMoves(const MoveGoal& goal, const std::vector<GangRequest>& gangs,
                                        const MoveOptions& options = {});

  // One scheduling round over all pools, which changes nothing. `gangs` has the pending ones, in
  // the order in which each queue offers them, and may have running ones too. A gang that is
  // malformed or has `candidates` is among Round::faults; only a malformed setup is
  // InvalidArgument. FailedPrecondition while a plan is applied.
  absl::StatusOr<Round> RunRound(const PoolSetup& setup, const std::vector<GangRequest>& gangs);

  // A scenario file, in JSON, on which `gangfit round` gives the plans that RunRound gives here.
  // Faulty objects are written as they are, so the command names the first of them.
  absl::StatusOr<std::string> DumpRound(const PoolSetup& setup,
                                        const std::vector<GangRequest>& gangs);

  // Whether the gang could ever run in each pool, in their order: its plan there, or the reason,
  // were all nodes uncordoned and empty but for lone permanent pods that are not preemptible, and
  // their device facts fresh. It costs by the size of the cluster.
  absl::StatusOr<std::vector<PoolPlan>> Admit(const PoolSetup& setup, const Gang& gang,
                                              const PlaceOptions& options = {});

 private:
  friend class Cluster;
  friend struct detail::Recycler;
  class Impl;
  explicit Session(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

}  // namespace gangfit
