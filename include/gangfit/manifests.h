// Reads files into a cluster and gangs, and places those as their own schedulers could: scenario
// documents, kubectl's dumps and workloads' manifests, in JSON or YAML. Link gangfit::manifests.
// docs/manifests.md says what each kind becomes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gangfit/advice.h"
#include "gangfit/cluster.h"
#include "gangfit/model.h"
#include "gangfit/moves.h"
#include "gangfit/origin.h"
#include "gangfit/pools.h"
#include "gangfit/scenario.h"
#include "gangfit/session.h"

namespace gangfit {

// What the reader keeps for PlaceInTurns and PlanMoves. Neither type is API.
namespace manifests {
struct Surroundings;
struct Workload;
}  // namespace manifests

// A gang that was read, with what a caller needs to report on it.
struct InputGang {
  GangRequest request;
  Origin origin;                     // where it is defined, for the errors of Session::Place
  std::vector<std::string> ignored;  // its manifest's rules that a plan will not honour
  // The names of the pending pods that came as Pod objects, by their paths without "[0]" and their
  // indexes.
  std::map<std::pair<std::string, std::int32_t>, std::string> pod_names;

  // The verdict that its manifest settles, if it is faulty, of an unknown kind or short of pods.
  std::optional<Plan> ruling;
  bool may_be_let_in = false;                           // by an ignored rule, if it does not fit
  bool may_be_barred = false;                           // by a hard rule among the ignored ones
  std::shared_ptr<const manifests::Workload> workload;  // null for a scenario's gang

  // Returns the name of the pod's Pod object, or the empty string if it has none yet.
  [[nodiscard]] std::string NameOf(const PlacedPod& pod) const;
};

// All that an InputReader has read.
struct Input {
  Changes loaded;                // what the cluster was sent
  std::vector<InputGang> gangs;  // in file order
  PoolSetup pool_setup;
  std::vector<std::string> warnings;  // one line each; every ignored rule has one

  // The workloads that have a ruling but no gang. Of their requests, only the name is set.
  std::vector<InputGang> unplanned;
  bool is_for_turns = false;  // see InputOptions::for_turns
  std::shared_ptr<const manifests::Surroundings> surroundings;

  std::optional<MoveGoal> goal;  // of the one scenario document that may have one
  std::int64_t goal_budget = 0;  // as MoveOptions::budget
  Origin goal_origin;

  // Returns the job of the pod at this position in `loaded.pods`: its gang, or else its controller,
  // or else the empty string.
  [[nodiscard]] std::string JobOf(std::size_t pod) const;
};

struct InputOptions {
  bool strict = false;  // refuse a rule that would be ignored
  // The gangs are for Session::RunRound or Session::Admit, so unknown pools and queues are refused.
  // Otherwise the cluster is sent the input's pools, if it has any, and a gang's fallbacks and its
  // queue's limits count as ignored.
  bool for_round = false;
  // The gangs are for Session::Measure, so host ports and anti-affinity also keep their copies
  // apart.
  bool for_measure = false;
  // The cluster's clock. By default a scenario's `now`, or else when the newest device inventory
  // was observed.
  std::optional<absl::Time> now;
  // Node labels, broadest first. They are the first topology, and stand in for any that is named
  // but is not in the input.
  std::vector<std::string> levels;
  // The attribute of a ResourceSlice's devices that names their local domain.
  std::string domain_attribute;
  // With `for_round`: the input is only to be written out again, so it may name pools and queues
  // that it does not declare, as a dump can.
  bool allow_unknown_pools = false;
  // The gangs are for PlaceInTurns. Otherwise the rules that only it keeps count as ignored:
  // quotas, a choice of flavors, and some rules between pods. With `for_round` this holds only for
  // an input with no pools, no queues and no scenario's gang, as Input::is_for_turns then says.
  bool for_turns = false;
  // The input is for PlanMoves, or for the moves that PlaceInTurns offers as a remedy, so the rules
  // of running pods are read too. Otherwise no pod of a manifest moves. It implies `for_turns`.
  bool for_moves = false;
};

// Takes any number of files, with their documents in any order. Bad input is InvalidArgument and
// names the file and line; after one, the reader only repeats it. Messages quote the input as it
// is, so escape them for a terminal. Running out of memory is ResourceExhausted.
class InputReader {
 public:
  explicit InputReader(InputOptions options = {});
  InputReader(const InputReader&) = delete;
  InputReader& operator=(const InputReader&) = delete;
  InputReader(InputReader&&) = delete;
  InputReader& operator=(InputReader&&) = delete;
  ~InputReader();

  // Reads `text` to its end; messages call it `file`. It keeps only one item of a List in memory at
  // a time. A text with no document is refused unless it `may_be_empty`.
  absl::Status Read(std::istream& text, const std::string& file, bool may_be_empty = false);

  // Sends `cluster` the topologies, nodes and running pods in one batch, and then the Nodes' device
  // inventories, for which it must never have had a node. On bad input the cluster is as it was.
  // Later calls of either method are FailedPrecondition.
  absl::StatusOr<Input> Finish(Cluster& cluster);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
  absl::StatusCode failure_ = absl::StatusCode::kOk;
};

// Returns whether an InputReader reads objects of this kind, such as "batch/v1" and "Job".
bool ReadsKind(std::string_view api_version, std::string_view kind);

struct TurnOptions {
  bool explain = false;  // the gangs that find no room, as Session::Explain does
  bool preempt = false;  // the gangs of manifests may evict, unless their policy is Never
};

// One gang's answer.
struct Turn {
  const InputGang* gang = nullptr;  // in the input
  Explanation explanation;
  std::string unevaluated_rule;  // a hard one, beyond those that the gang lists as ignored
  bool fits_alone = false;       // with `explain`: it is infeasible only for the gangs ahead of it
};

// Places the gangs that lack pods, by falling priority, then oldest first, then in file order. Each
// sees the room, the quota and the pods of the earlier ones, and no gang both gets pods and loses
// some. docs/verdicts.md says what each verdict promises. `session` must be of the cluster that the
// input was sent to, and is left as it was. A gang that is malformed is InvalidArgument with its
// origin, unless a cluster has accepted it.
absl::StatusOr<std::vector<Turn>> PlaceInTurns(const Input& input, Session& session,
                                               const TurnOptions& options = {});

// Session::PlanMoves for the input's gangs. docs/verdicts.md says which pods of manifests may move.
// `session` and malformed gangs are as for PlaceInTurns.
absl::StatusOr<MovePlan> PlanMoves(const Input& input, Session& session, const MoveGoal& goal,
                                   const MoveOptions& options = {});

}  // namespace gangfit
