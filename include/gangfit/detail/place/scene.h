#pragma once

#include <deque>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gangfit/detail/state/budget_book.h"
#include "gangfit/detail/state/gang_pod.h"
#include "gangfit/detail/state/lent_room.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// The pods around a gang that is being placed. The state's records do not tell the whole story: a
// session has applied plans, and a round has placed and evicted pods.
class Scene {
 public:
  explicit Scene(const State& state) : budgets_(state.budgets()) {}
  Scene(const Scene&) = delete;
  Scene& operator=(const Scene&) = delete;
  Scene(Scene&&) = delete;
  Scene& operator=(Scene&&) = delete;
  virtual ~Scene() noexcept(false) = default;  // a scene may undo work

  // What has been taken from the disruption budgets, beyond what the state shows.
  BudgetTally& budgets() { return budgets_; }

  // Returns the gang's running and done pods.
  [[nodiscard]] virtual std::vector<GangPod> PodsOf(const std::string& gang) const = 0;

  // As PodsOf, but without the pods whose room has been lifted to ask what if.
  [[nodiscard]] virtual std::vector<GangPod> OccupantsOf(const std::string& gang) const {
    return PodsOf(gang);
  }

  // Returns whether a pod that the state has on this node has been evicted or lifted.
  [[nodiscard]] virtual bool HasLeft(const std::string& /*pod*/, Slot /*node*/) const {
    return false;
  }

  // Returns the roots of the gangs that have this `exclusive` or `together` key.
  [[nodiscard]] virtual std::vector<const Group*> GangsWithKey(const std::string& key) const = 0;

  // Returns the running pods of all other gangs, and those of none. It makes a record in
  // `stand_ins` for each that has none.
  virtual PodsOnNodes PodsBesides(const std::string& gang, std::deque<PodRecord>& stand_ins) = 0;

  // Calls `work` while the plan's victims are gone and its pods are members of the gang. It makes
  // no call if the plan cannot be applied.
  virtual void WithPlan(const Gang& gang, const Plan& plan, absl::FunctionRef<void()> work) = 0;

  // Gives the likely node of each pod of the next plan to be applied.
  virtual void ExpectNodes(std::vector<Slot>&& /*nodes*/) {}

 private:
  BudgetTally budgets_;
};

}  // namespace gangfit::detail
