// A gang in the pools of a session, for the calls that place it or advise on it.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/detail/place/place.h"
#include "gangfit/detail/place/place_context.h"
#include "gangfit/detail/place/session_scene.h"

namespace gangfit::detail {

// Verifies a plan by the code of Session::Check.
absl::Status VerifyPlan(const State& state, absl::Span<const GangPod> members, const Gang& gang,
                        const Plan& plan, absl::Span<const NodeMask> masks);

// One call's gang and options. It borrows all that it is given.
class GangInSession {
 public:
  GangInSession(Replica& replica, Overlay& overlay, const Gang& gang, const PlaceOptions& options)
      : replica_(&replica), scene_(replica.state(), overlay), gang_(&gang), options_(&options) {}

  // As Session::Place. Of several pools it takes the first with idle room, or else with a hold to
  // enter, or else with releasing room, or else the one with the cheapest victims. If all
  // refuse the gang, the refusal is that of the pool that comes closest. `tried`, if given, gets
  // each pool that was tried, that of the plan first. They borrow this object.
  absl::StatusOr<Plan> Place(std::vector<TriedPool>* tried = nullptr);

  // Returns the context in each of the gang's pools, or InvalidArgument. They borrow this object.
  absl::StatusOr<std::vector<PlaceContext>> Contexts();

 private:
  [[nodiscard]] absl::StatusOr<std::vector<PoolRef>> ValidPools() const;
  PlaceContext ContextIn(const PoolRef& pool);
  void NameThePool(const PoolRef& pool, std::string& refusal) const;

  Replica* replica_;
  SessionScene scene_;
  const Gang* gang_;
  const PlaceOptions* options_;
  std::vector<std::string> named_pools_;  // the gang's reach, where the cluster declares no pools
};

}  // namespace gangfit::detail
