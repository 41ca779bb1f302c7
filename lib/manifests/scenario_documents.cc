#include "lib/manifests/scenario_documents.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/manifests.h"
#include "gangfit/model.h"
#include "gangfit/scenario.h"
#include "lib/manifests/common/collection.h"
#include "lib/scenario/document.h"
#include "lib/scenario/reader.h"

namespace gangfit::manifests {
namespace {

template <typename Table>
void AddTables(const std::map<std::string, Table>& tables, const Field& field,
               std::map<std::string, Table>& all) {
  for (const auto& [name, table] : tables) {
    if (all.try_emplace(name, table).first->second != table)
      field[name].Refuse("an earlier document has another table of this name");
  }
}

}  // namespace

absl::Status ScenarioDocuments::Read(const Value& value, const std::string& file,
                                     std::int64_t sequence, Collection& out) {
  Document document(value, file);
  const Field root = document.root();
  Scenario scenario = ReadScenario(root);
  if (!document.status().ok()) return document.status();

  const std::vector<Field> running = root["running"].Items();
  for (std::size_t i = 0; i < running.size(); ++i) {
    if (!scenario.running[i].gang.empty())
      omissions_.emplace_back(out.pods.values.size() + i, Omissions::Of(running[i]));
  }
  AddTables(scenario.partition_tables, root["partitionTables"], out.sharing.partition_tables);
  AddTables(scenario.template_tables, root["templateTables"], out.sharing.template_tables);
  if (scenario.mix && out.sharing.mix) root["mix"].Refuse("an earlier document has one too");
  if (scenario.mix) out.sharing.mix = std::move(scenario.mix);
  if (scenario.now && out.now && scenario.now != out.now)
    root["now"].Refuse("an earlier document has another");
  if (scenario.now) out.now = scenario.now;
  if (const Field rules = root["fairShare"]) {
    if (!out.fair_share.values.empty()) rules.Refuse("an earlier document has one too");
    out.fair_share.Add(scenario.pool_setup.fair_share, rules.origin());
  }
  if (scenario.goal) {
    if (!out.goal.values.empty()) root["goal"].Refuse("an earlier document has one too");
    out.goal.Add(*std::move(scenario.goal), root["goal"].origin());
    out.goal_budget = scenario.goal_budget;
  }
  if (!document.status().ok()) return document.status();
  const auto add_all = [](auto& values, const Field& list, auto& located) {
    const std::vector<Field> items = list.Items();
    for (std::size_t i = 0; i < items.size(); ++i) {
      located.Add(std::move(values[i]), items[i].origin());
    }
  };
  add_all(scenario.topologies, root["topologies"], out.topologies);
  add_all(scenario.nodes, root["nodes"], out.nodes);
  add_all(scenario.running, root["running"], out.pods);
  add_all(scenario.running_gangs, root["runningGangs"], out.running_gangs);
  add_all(scenario.holds, root["holds"], out.holds);
  add_all(scenario.disruption_budgets, root["disruptionBudgets"], out.disruption_budgets);
  add_all(scenario.pool_setup.pools, root["pools"], out.pools);
  add_all(scenario.pool_setup.queues, root["queues"], out.queues);
  const std::vector<Field> gangs = root["gangs"].Items();
  for (std::size_t i = 0; i < gangs.size(); ++i) {
    out.gangs.emplace(
        sequence, InputGang{.request = std::move(scenario.gangs[i]), .origin = gangs[i].origin()});
  }
  return absl::OkStatus();
}

void ScenarioDocuments::FillMemberDefaults(Collection& out) const {
  MemberDefaults defaults;
  for (const auto& [sequence, gang] : out.gangs) defaults.Add(gang.request.gang);
  for (const auto& [i, omissions] : omissions_) {
    Pod& pod = out.pods.values[i];
    const bool is_member = defaults.Fill(omissions, pod);
    if (!is_member && omissions.requests && pod.state != PodState::kDone) {
      out.warnings.push_back(detail::Format(
          R"({}: pod "{}" has no requests and is no member of a gang "{}", so it takes no room)",
          out.pods.origins[i].ToString(), pod.name, pod.gang));
    }
  }
}

}  // namespace gangfit::manifests
