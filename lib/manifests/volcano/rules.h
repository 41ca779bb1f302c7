// What Volcano's Jobs and PodGroups spell alike.
#pragma once

#include <algorithm>
#include <string>

#include "gangfit/gang.h"
#include "gangfit/inventory.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/device_policy.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/tenants.h"
#include "lib/manifests/common/workloads.h"
#include "lib/manifests/volcano/hyper_nodes.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

inline constexpr const char* kVolcanoTaskLabel = "volcano.sh/task-spec";

// Sets the queue, the priority and the protection that a Job or a PodGroup gives its pods.
inline void ReadVolcanoStanding(const Field& root, Workload& workload, const Collection& out) {
  const Field spec = root["spec"];
  workload.standing.volcano_queue =
      spec["queue"].TextView().empty() ? "default" : spec["queue"].Text();
  for (const char* section : {"labels", "annotations"}) {
    if (const Field mark = root["metadata"][section]["volcano.sh/preemptable"];
        mark && ForbidsPreemption(mark.TextView()))
      workload.standing.is_preemptible = false;
  }
  ReadStatedMoves(root, workload);
  SetPriority(workload, spec["priorityClassName"].Text(), out);
}

inline std::string MissingHyperNodes() {
  return Missing("networkTopology on", "HyperNodes", "hypernodes");
}

inline bool IsHardNetworkRule(const Field& rule) {
  return rule["mode"].TextView() != "soft" &&
         (rule["highestTierAllowed"] || !rule["highestTierName"].TextView().empty());
}

// Records the hard rules of `owner` that are passed over, as all the pods that they bind run.
inline void SkipVolcanoRules(const Field& owner, const HyperNodes& tree, Workload& workload) {
  if (!workload.may_move) return;
  if (IsHardNetworkRule(owner["networkTopology"]))
    workload.unread_rule = tree.empty() ? MissingHyperNodes() : "its networkTopology";
  if (owner["deviceTopology"]) workload.unread_rule = "its deviceTopology";
}

// Gives `group` the `networkTopology` and `deviceTopology` of `owner`. A workload that has no pod
// to place gets at most the first, for its moves.
inline void ReadVolcanoRules(const Field& owner, const HyperNodes& tree, Workload& workload,
                             const std::string& path, Group& group) {
  if (workload.leaves.empty() && (!workload.may_move || tree.empty() || owner["deviceTopology"])) {
    SkipVolcanoRules(owner, tree, workload);
    return;
  }
  IgnoredRules ignored;
  const Levels levels = tree.LevelsOf(owner["networkTopology"], ignored);
  NoteIgnored(workload, path, ignored);
  if (!levels.topology.empty())
    std::tie(workload.root().topology, group.required, group.preferred) =
        std::tie(levels.topology, levels.required, levels.preferred);
  const Field field = owner["deviceTopology"];
  const DevicePolicy policy = field ? field.AsDevicePolicy() : DevicePolicy();
  if (policy.requirements.empty()) return;
  const auto has_claims = [](const auto& leaf) { return !leaf.second.pod->claims.empty(); };
  if (std::any_of(workload.leaves.begin(), workload.leaves.end(), has_claims)) {
    ForEachGroup(workload.root(), [&](const Group& each, const std::string& its_path) {
      if (&each == &group) workload.device_policies.emplace_back(its_path, policy);
    });
  } else if (const auto idle = ApplyDevicePolicy(policy, group)) {
    field.Refuse("no pod that it covers requests {}", *idle);
  }
}

}  // namespace gangfit::manifests
