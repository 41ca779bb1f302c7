// The one way to find room for a gang. Place, rounds, holds, repair and remedies all call FindRoom,
// and differ only in what they put into its request: the nodes that are closed, and the pods that
// may go. room_finder.h has the method.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/proof.h"
#include "gangfit/detail/place/neighbours.h"
#include "gangfit/detail/preempt/preemptor.h"
#include "gangfit/detail/solver/problem/request.h"
#include "gangfit/detail/solver/report/report.h"
#include "gangfit/detail/state/lent_room.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// The pods of a choice of victims that must stay.
struct Vetoes {
  std::vector<VictimId> pods;
  // They may still go with their gangs, as long as the plan does not need their room.
  bool are_out_of_reach = false;
};

// The pods that may go to make room, with their ranks and costs. Listing them costs by the pods of
// the cluster, so FindRoom asks only once free room has failed.
class VictimSource {
 public:
  VictimSource() = default;
  VictimSource(const VictimSource&) = delete;
  VictimSource& operator=(const VictimSource&) = delete;
  VictimSource(VictimSource&&) = delete;
  VictimSource& operator=(VictimSource&&) = delete;
  virtual ~VictimSource() noexcept(false) = default;  // a source may undo work

  // Returns the search over those pods, with their ranks up to date. It may be called many times.
  virtual Preemptor& Open() = 0;

  // Applies the rules that ranks cannot express to a choice of victims, which are gone, and may add
  // to them. Returns pods that must stay, for the search to run again; none accepts the choice.
  virtual Vetoes Veto(std::vector<ChosenVictim>& /*chosen*/) { return {}; }

  // Returns the evictions of a plan with these victims. Pods that are only waited for make none.
  virtual std::vector<Eviction> Describe(absl::Span<const ChosenVictim> /*chosen*/) { return {}; }
};

// All that FindRoom borrows. It leaves the state and the victims as it found them.
struct RoomRequest {
  // The gang, its members and its options. FindRoom fills in the closed nodes.
  Request gang;

  absl::Span<const Barrier> barriers;
  const HeldNodes* held = nullptr;
  bool may_enter_holds = true;  // the passable ones

  // Running pods of the gang that move, and so are not among its members. Their room is free.
  const PodsOnNodes* moving = nullptr;
  VictimSource* victims = nullptr;  // null if none may go
  EvictionLimits limits;

  // Set if an earlier search found no free room, to what it proved. Only victims are then tried.
  std::optional<Proof> no_free_room;
  // In place of the budget of the options.
  std::optional<std::int64_t> work_limit;
};

// What a set of victims costs. Lower is better, compared from the left.
struct EvictionPrice {
  Rank top_rank = kNoEviction;
  std::int64_t cost = 0;

  void Add(const Victim& victim) {
    top_rank = std::max(top_rank, victim.rank);
    cost += victim.cost;
  }
  // NOLINTNEXTLINE(modernize-use-nullptr): clang 14 sees a 0 in what it generates
  auto operator<=>(const EvictionPrice&) const = default;
};

struct FoundRoom {
  std::optional<Placement> placement;
  std::vector<ChosenVictim> victims;  // by name
  EvictionPrice price;
  bool enters_holds = false;       // some pod is on a node that is held for another gang
  std::vector<Slot> out_of_reach;  // the nodes of the pods that were vetoed as such

  // With a placement, whether it is the best. Without, whether there is none.
  Proof proof;
  std::int64_t lacking = 0;
  std::int64_t work = 0;
};

FoundRoom FindRoom(const RoomRequest& request);

// Returns `base`, and if the gang may evict, enough more work to price the pods of every node.
inline std::int64_t WorkLimitOf(const RoomRequest& request, std::int64_t base) {
  constexpr std::int64_t kWorkPerNode = 1'000;
  return base + (request.victims != nullptr ? kWorkPerNode * request.gang.state->node_count() : 0);
}

// Returns the budget of the options, or else the default for a gang that lacks so many pods, with
// `more` added.
inline std::int64_t DefaultWorkLimit(const RoomRequest& request, std::int64_t lacking,
                                     std::int64_t more = 0) {
  const std::int64_t given = request.gang.options->budget;
  return given > 0 ? given : WorkLimitOf(request, 10'000'000 + 2'000 * lacking + more);
}

// As above, for a compiled gang. It covers the several solves that a search for victims takes.
inline std::int64_t DefaultWorkLimit(const RoomRequest& request, const Problem& problem) {
  return DefaultWorkLimit(request, problem.LackingPods(), 3 * WorkForShapes(problem));
}

// Calls `work` on the gang with all the room that FindRoom could give it: passable holds entered,
// and every pod that may go gone, whatever that would do to their gangs. What does not fit there
// fits nowhere. Returns false, without the call, if the gang is past the limit on shapes.
bool WithMostRoom(const RoomRequest& request,
                  absl::FunctionRef<void(const Request&, const Problem&)> work);

// Returns the infeasible plan of a gang that is proved not to fit even on that room, with the
// reason.
Plan ExplainNoRoom(const RoomRequest& request);

// As ExplainNoRoom, but returns nothing unless a brief search proves that the gang does not fit.
std::optional<Plan> ExplainIfNoRoom(const RoomRequest& request);

// Returns the error for a proof whose gap is kTooManyShapes.
inline absl::Status TooManyShapes(const Gang& gang) {
  return Invalid(R"(gang "{}": it is past the limit of {} pod shapes)", gang.root.name,
                 limits::kGangShapes);
}

// Returns the plan of what was found, without its evictions, and if it is infeasible without the
// reason. It takes the placement's pods.
Plan ToPlan(const std::string& gang, FoundRoom& found);

}  // namespace gangfit::detail
