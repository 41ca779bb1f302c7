#include "lib/manifests/kueue/admission.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "gangfit/limits.h"
#include "lib/manifests/common/blueprint.h"
#include "lib/manifests/common/paths.h"

namespace gangfit::manifests {
namespace {

// The pods in each domain, by its values for the assignment's levels.
using Assignment = std::map<std::vector<std::string>, std::int64_t>;

// A slice lists its domains by column. A column has one value for all, or a root for each.
void ReadSlice(const Field& slice, Assignment& pods) {
  const auto count =
      static_cast<std::size_t>(slice["domainCount"].Integer(0, limits::kNodes).value_or(0));
  std::vector<std::vector<std::string>> domains(count);
  for (const Field& column : slice["valuesPerLevel"].Items()) {
    const Field individual = column["individual"];
    const std::vector<std::string> roots = individual["roots"].Texts();
    for (std::size_t i = 0; i < count; ++i)
      domains[i].push_back(i < roots.size() ? individual["prefix"].Text() + roots[i] +
                                                  individual["suffix"].Text()
                                            : column["universal"].Text());
  }
  const std::vector<Field> counts = slice["podCounts"]["individual"].Items();
  for (std::size_t i = 0; i < count; ++i)
    pods[domains[i]] += ReadCount(i < counts.size() ? counts[i] : slice["podCounts"]["universal"]);
}

void KeepToDomains(const Field& assignment, const std::string& path, Workload& workload,
                   const Collection& out) {
  Assignment pods;
  for (const Field& domain : assignment["domains"].Items())
    pods[domain["values"].Texts()] += ReadCount(domain["count"]);
  for (const Field& slice : assignment["slices"].Items()) ReadSlice(slice, pods);
  const std::vector<std::string> keys = assignment["levels"].Texts();
  const auto leaf = std::find_if(workload.leaves.begin(), workload.leaves.end(),
                                 [&](const auto& each) { return IsAtOrBelow(each.first, path); });
  if (keys.empty() || leaf == workload.leaves.end()) return;
  std::map<std::string, std::int64_t> running;  // by node
  for (const Pod& pod : out.pods.values) {
    if (pod.gang == workload.name() && IsAtOrBelow(pod.group, path)) ++running[pod.node];
  }
  std::vector<std::string> allowed;
  for (const Node& node : out.nodes.values) {
    std::vector<std::string> values;
    values.reserve(keys.size());
    for (const std::string& key : keys)
      values.push_back(node.labels.contains(key) ? node.labels.at(key) : node.name);
    const auto domain = pods.find(values);
    if (domain == pods.end()) continue;
    allowed.push_back(node.name);
    const std::int64_t promised =
        keys.back() == kHostnameKey ? domain->second - running[node.name] : 0;
    for (std::int64_t i = 0; i < std::min(promised, limits::kNodeDevices); ++i)
      workload.promises.push_back({node.name, leaf->second.pod->leaf.requests, INT32_MAX});
  }
  workload.input.request.options.masks.push_back(
      {.group = path, .allow = allowed, .rule = "topology assignment"});
}

}  // namespace

void BookAdmission(const Field& admission, const KueueQueues& queues, Accounts& accounts) {
  for (const Field& set : admission["podSetAssignments"].Items()) {
    for (const auto& [resource, amount] : set["resourceUsage"].AsResources(Rounding::kUp))
      queues.AddUse(admission["clusterQueue"].Text(), set["flavors"][resource].Text(), resource,
                    static_cast<double>(amount), accounts);
  }
}

void ApplyAdmission(const Field& admission, Workload& workload, const Collection& out) {
  workload.standing.is_admitted = true;
  const std::vector<Field> assignments = admission["podSetAssignments"].Items();
  for (const Field& assignment : assignments) {
    workload.standing.has_admission =
        workload.standing.has_admission || assignment["resourceUsage"];
    for (Workload::PodSet& set : workload.pod_sets) {
      const std::string name = assignment["name"].Text();
      const bool is_it =
          absl::EqualsIgnoreCase(set.name, name) || (name == "head" && set.name == "headgroup");
      if (!is_it && (assignments.size() > 1 || workload.pod_sets.size() > 1)) continue;
      set.flavors = assignment["flavors"].AsLabels();
      KeepToDomains(assignment["topologyAssignment"], set.path, workload, out);
    }
  }
}

}  // namespace gangfit::manifests
