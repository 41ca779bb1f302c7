// Messages of the C ABI to and from the values of the C++ API. Only their form is checked here;
// what they mean is for the core to judge. All of these throw BadInput or std::bad_alloc.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "capi/gangfit.h"
#include "gangfit/changes.h"
#include "gangfit/commit.h"
#include "gangfit/gang.h"
#include "gangfit/inventory.h"
#include "gangfit/ledger.h"
#include "gangfit/model.h"
#include "gangfit/moves.h"
#include "gangfit/plan.h"
#include "gangfit/pools.h"

struct gangfit_cancel {
  std::atomic<bool> flag{false};
};

namespace gangfit::capi {

Changes ReadChanges(const gangfit_changes* message);
InventoryUpdate ReadInventoryUpdate(const gangfit_inventory_update* message);
LedgerStep ReadStep(std::uint32_t step);
Gang ReadGang(const gangfit_gang* message);
PlaceOptions ReadOptions(const gangfit_place_options* message);  // null stands for the defaults
Plan ReadPlan(const gangfit_plan* message);
Plan ReadPlanToCommit(const gangfit_plan* message);  // also reads the reasons of its evictions
PoolPlan ReadPoolPlan(const gangfit_pool_plan& record);
Round ReadRound(const gangfit_array& plans);
MoveGoal ReadMoveGoal(const gangfit_move_goal* message);
MoveOptions ReadMoveOptions(const gangfit_move_options* message);  // null stands for the defaults
MovePlan ReadMovePlan(const gangfit_move_plan* message);
PodNames ReadPodNames(const gangfit_text& strings, const gangfit_array& array);
std::vector<std::string> ReadNames(const gangfit_text& strings, const gangfit_array& array,
                                   std::string_view name);

// The gangs of a round or of a move plan. One whose messages are refused gets a stand-in that the
// core finds faulty, so that it is treated as any other faulty gang.
class RoundRequests {
 public:
  explicit RoundRequests(const gangfit_array& requests);

  [[nodiscard]] const std::vector<GangRequest>& gangs() const { return gangs_; }

  // Replaces what the round says of each stand-in with the fault of its messages.
  void ExplainRefusals(Round& round) const;

  // Returns gangs(), but throws the fault of the goal's own gang if that has a stand-in.
  [[nodiscard]] const std::vector<GangRequest>& GangsFor(const MoveGoal& goal) const;

 private:
  std::vector<GangRequest> gangs_;
  std::map<std::string, std::string> refusals_;  // by gang
};

// A plan message together with the memory that it points into.
struct OwnedPlan : gangfit_plan {
  std::string string_storage;
  std::vector<gangfit_placed_pod> pod_storage;
  std::vector<gangfit_device_use> use_storage;
  std::vector<std::int64_t> cost_storage;
  std::vector<gangfit_eviction> eviction_storage;
  gangfit_hold hold_storage;
  gangfit_hold earlier_hold_storage;
  std::vector<gangfit_string> value_storage;
};

std::unique_ptr<OwnedPlan> WritePlan(const Plan& plan);

// Returns a record that points to `out`, the message of `plan.plan`, and adds the rest to that.
gangfit_pool_plan WritePoolPlan(const PoolPlan& plan, OwnedPlan& out);

// A round message together with the memory that it points into.
struct OwnedRound : gangfit_round {
  std::string string_storage;
  std::vector<std::unique_ptr<OwnedPlan>> plan_messages;
  std::vector<gangfit_pool_plan> plan_storage;
  std::vector<gangfit_round_fault> fault_storage;
};

std::unique_ptr<OwnedRound> WriteRound(const Round& round);

// A move plan message together with the memory that it points into.
struct OwnedMovePlan : gangfit_move_plan {
  std::string string_storage;
  std::vector<gangfit_move_step> step_storage;
  std::vector<gangfit_moved_pod> pod_storage;
  std::vector<gangfit_device_use> use_storage;
  std::unique_ptr<OwnedPlan> fitted_message;
};

std::unique_ptr<OwnedMovePlan> WriteMovePlan(const MovePlan& plan);

// A commit message together with the memory that it points into.
struct OwnedCommit : gangfit_commit {
  std::string string_storage;
  std::vector<gangfit_commitment> commitment_storage;
  std::vector<gangfit_pod> pod_storage;
  std::vector<gangfit_range> wait_storage;
  std::vector<gangfit_eviction> eviction_storage;
  std::vector<gangfit_amount> amount_storage;
  std::vector<gangfit_device_use> use_storage;
  std::vector<gangfit_share> share_storage;
  std::vector<gangfit_string> value_storage;
};

std::unique_ptr<OwnedCommit> WriteCommit(absl::Span<const Commitment> commitments);
// Returns a message with this pod and no commitment.
std::unique_ptr<OwnedCommit> WriteReport(const Pod& pod);

}  // namespace gangfit::capi
