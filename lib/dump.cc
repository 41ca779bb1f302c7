// Session::Dump, Session::DumpRound and Session::DumpMoves.
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/state/convert.h"
#include "gangfit/detail/state/overlay.h"
#include "gangfit/detail/state/pool_table.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/scenario.h"
#include "gangfit/session.h"
#include "lib/session_impl.h"
#include "lib/validate/goal.h"
#include "lib/validate/validate.h"

namespace gangfit {
namespace detail {
namespace {

// Returns all that a session sees, in an order that does not depend on the order of past changes.
// With `marks_applied`, the pods of applied plans are written as reserved, so that they do not
// move.
Scenario ToScenario(const State& state, const Overlay& overlay, bool marks_applied = false) {
  const ResourceNames& names = *state.resources();
  const SharingSetup& sharing = *state.sharing();
  Scenario scenario{.topologies = state.declared_topologies(),
                    .partition_tables = sharing.partition_tables,
                    .template_tables = sharing.template_tables};
  if (!sharing.mix.empty()) scenario.mix = sharing.mix;
  if (state.now() != absl::UnixEpoch()) scenario.now = state.now();
  for (const auto& [gang, hold] : state.gangs().holds()) scenario.holds.push_back(*hold);
  for (const auto& [name, budget] : state.budgets().all())
    scenario.disruption_budgets.push_back(*budget);
  for (const NodePtr& node : state.nodes()) {
    if (node) scenario.nodes.push_back(ToNode(*node, names));
  }
  const auto unused = [&](std::string name) {
    while (state.FindPod(name)) name += '+';
    return name;
  };
  for (const auto& entry : state.pods()) {
    Pod& pod = scenario.running.emplace_back(ToPod(*entry.second.record, names));
    if (entry.second.record->ids_only()) pod.name = unused(pod.name.substr(1) + "#ids");
  }
  const auto by_name = [](const auto& a, const auto& b) { return a.name < b.name; };
  StableSort(scenario.nodes, by_name);
  StableSort(scenario.running, by_name);
  for (const auto& entry : state.gangs().outlines())
    scenario.running_gangs.push_back(*entry.second);
  StableSort(scenario.running_gangs, by_name);

  for (const auto& [gang, plans] : overlay.applied()) {
    for (const auto& plan : plans) {
      for (const AppliedPlan::Pod& pod : plan->pods) {
        scenario.running.push_back({unused(Format("{}#{}", gang, scenario.running.size())),
                                    state.nodes()[pod.node]->name,
                                    ToRequests(plan->DemandOf(pod), names),
                                    PodState::kRunning,
                                    gang,
                                    plan->leaves[pod.leaf].path,
                                    pod.index,
                                    {plan->DevicesOf(pod).begin(), plan->DevicesOf(pod).end()},
                                    {plan->SharesOf(pod).begin(), plan->SharesOf(pod).end()}});
        scenario.running.back().preemptible = false;
        scenario.running.back().started = INT64_MAX;
        scenario.running.back().reserved = marks_applied;
      }
    }
  }
  return scenario;
}

// Returns the cluster's pools as a dump has them.
PoolSetup PoolSetupOf(const State& state) {
  if (!state.pools()) return {};
  PoolSetup setup = state.pools()->setup();
  // The command sends a setup to its cluster only if it lists a pool.
  if (setup.pools.empty()) setup.pools = {{"default"}};
  return setup;
}

// Returns the scenario with these gangs, as JSON. Each stands in for the outline of its name.
std::string DumpWith(Scenario scenario, std::vector<GangRequest> gangs) {
  scenario.gangs = std::move(gangs);
  std::set<std::string_view> names;
  for (const GangRequest& request : scenario.gangs) names.insert(request.gang.root.name);
  std::erase_if(scenario.running_gangs,
                [&](const Group& root) { return names.contains(root.name); });
  return ToJson(scenario);
}

}  // namespace
}  // namespace detail

absl::StatusOr<std::string> Session::Dump(const Gang& gang, const PlaceOptions& options) {
  return Impl::Run(impl_.get(), [&]() -> absl::StatusOr<std::string> {
    const detail::State& state = impl_->state();
    if (auto status = detail::Validate(gang, options, state.trees()); !status.ok()) return status;
    Scenario scenario = detail::ToScenario(state, impl_->overlay());
    scenario.pool_setup = detail::PoolSetupOf(state);
    return detail::DumpWith(std::move(scenario), {{gang, options}});
  });
}

absl::StatusOr<std::string> Session::DumpMoves(const MoveGoal& goal,
                                               const std::vector<GangRequest>& gangs,
                                               const MoveOptions& options) {
  return Impl::Run(impl_.get(), [&]() -> absl::StatusOr<std::string> {
    const detail::State& state = impl_->state();
    const auto valid = detail::ValidGangsOf(goal, gangs, state);
    if (!valid.ok()) return valid.status();
    if (options.budget < 0) return detail::Invalid("budget {} is negative", options.budget);
    Scenario scenario = detail::ToScenario(state, impl_->overlay(), /*marks_applied=*/true);
    scenario.pool_setup = detail::PoolSetupOf(state);
    scenario.goal = goal;
    scenario.goal_budget = options.budget;
    // A malformed gang does not move, and the command would refuse it.
    std::vector<GangRequest> requests;
    requests.reserve(valid->size());
    for (const GangRequest* request : *valid) requests.push_back(*request);
    return detail::DumpWith(std::move(scenario), std::move(requests));
  });
}

absl::StatusOr<std::string> Session::DumpRound(const PoolSetup& setup,
                                               const std::vector<GangRequest>& gangs) {
  return Impl::Run(impl_.get(), [&]() -> absl::StatusOr<std::string> {
    if (const auto& applied = impl_->overlay().applied(); !applied.empty())
      return detail::Unmet(R"(a round starts from reported pods, but gang "{}" has applied ones)",
                           applied.begin()->first);
    if (const auto table = detail::PoolTable::Create(setup); !table.ok()) return table.status();
    Scenario scenario = detail::ToScenario(impl_->state(), impl_->overlay());
    scenario.pool_setup = setup;
    return detail::DumpWith(std::move(scenario), gangs);
  });
}

}  // namespace gangfit
