#include <utility>

#include "gangfit/detail/place/place.h"
#include "gangfit/detail/place/placer.h"

namespace gangfit::detail {

absl::StatusOr<Plan> Place(const PlaceContext& context) { return Placer(context).Run(); }

Proposal ProposeOrRepair(const PlaceContext& context, const RoomRequest& request) {
  Proposal proposal = Propose(context, request);
  if (!MayRepair(context, proposal)) return proposal;
  return Repair(context, request, std::move(proposal));
}

}  // namespace gangfit::detail
