// A Ray cluster has a head, and a set for each group of workers. A RayJob's submitter starts only
// once the cluster runs, so it is no part of the gang.
#include <algorithm>
#include <cstdint>
#include <string>

#include "lib/manifests/workloads/kinds.h"

namespace gangfit::manifests {
namespace {

PodSet ReadGroup(const std::string& name, const Field& group, const char* type,
                 const Source& source) {
  return {.name = name,
          .pod_template = group["template"].Required(),
          .members = source.PodsWith("ray.io/group", name),
          .labels = {{"ray.io/cluster", source.object.name},
                     {"ray.io/group", name},
                     {"ray.io/node-type", type}}};
}

PodSet ReadWorkers(const Field& group, bool autoscales, const Source& source) {
  PodSet set = ReadGroup(group["groupName"].Required().Text(), group, "worker", source);
  const std::int64_t least = ReadCount(group["minReplicas"], 0);
  const std::int64_t most = std::max(least, group["maxReplicas"].Integer().value_or(INT32_MAX));
  const std::int64_t replicas = group["suspend"].Bool().value_or(false)
                                    ? 0
                                    : std::clamp(ReadCount(group["replicas"], 0), least, most);
  const std::int64_t hosts = ReadCount(group["numOfHosts"]);
  set.pods = hosts == 1 ? replicas : hosts;
  if (hosts != 1) {
    set.copies = replicas;
    set.has_whole_copies = true;
    set.copy_label = "ray.io/worker-group-replica-index";
    set.index_label = "ray.io/replica-host-index";
  }
  if (autoscales) set.minimum = least * hosts;
  return set;
}

}  // namespace

Blueprints ReadRay(Source& source) {
  const Field spec = source.root["spec"].Required();
  const std::string& kind = source.object.kind;
  if (spec["clusterSelector"]) return {};
  // A service's clusters come and go with its upgrades, and each is a gang.
  if (kind == "RayService" && source.out.owners.OwnsAnything(source.object.Key())) return {};
  const Field cluster =
      kind == "RayCluster"
          ? spec
          : spec[kind == "RayJob" ? "rayClusterSpec" : "rayClusterConfig"].Required();
  Blueprint blueprint{
      .name = source.object.name,
      .sets = {ReadGroup("headgroup", cluster["headGroupSpec"].Required(), "head", source)},
      .priority_class = source.metadata["labels"]["ray.io/priority-class-name"].Text(),
      .is_suspended = spec["suspend"].Bool().value_or(false)};
  if (Members& head = blueprint.sets.front().members; head.empty())
    head = source.PodsWith("ray.io/node-type", "head");
  const bool autoscales = cluster["enableInTreeAutoscaling"].Bool().value_or(false);
  for (const Field& group : cluster["workerGroupSpecs"].Items())
    blueprint.sets.push_back(ReadWorkers(group, autoscales, source));
  return {blueprint};
}

}  // namespace gangfit::manifests
