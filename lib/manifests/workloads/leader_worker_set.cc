// A LeaderWorkerSet has a gang for each replica, of a leader and its workers.
#include <algorithm>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <utility>

#include "absl/strings/numbers.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/limits.h"
#include "lib/manifests/workloads/kinds.h"

namespace gangfit::manifests {
namespace {

std::string KeyOf(std::string_view name) {
  return std::string("leaderworkerset.sigs.k8s.io/").append(name);
}

// Returns the set of `count` pods from the worker index `first` on.
PodSet PodsFrom(std::int64_t first, std::int64_t count, PodSet like, const Members& group) {
  like.pods = count;
  like.first_index = first;
  for (const Member& pod : group) {
    std::int64_t index = 0;
    if (absl::SimpleAtoi(pod.labels->Text(like.index_label), &index) && index >= first &&
        index - first < count)
      like.members.push_back(pod);
  }
  return like;
}

// Cuts the workers into sub-groups that each have a domain to themselves. The leader is in the
// first, unless it is excluded, and is an extra pod there if the size leaves a remainder of one.
void AddSubGroups(const Field& policy, const std::string& key, const Members& pods,
                  Blueprint& blueprint) {
  PodSet workers = blueprint.sets.back();
  blueprint.sets.pop_back();
  workers.members.clear();
  const std::int64_t all = workers.pods;
  const std::int64_t each =
      policy["subGroupSize"].Required().Integer(1, limits::kGangPods).value_or(1);
  const bool is_excluded = policy["subGroupPolicyType"].TextView() == "LeaderExcluded";
  if (all % each != 0 && (is_excluded || (all + 1) % each != 0))
    policy["subGroupSize"].Refuse("does not divide the {} pods of a group", all + 1);
  workers.exclusion = {key, KeyOf("subgroup-key")};
  std::int64_t first = 0;
  if (!is_excluded) {
    first = std::min(all, all % each == 0 ? each : each - 1);
    blueprint.sets.push_back(PodsFrom(1, first, workers, pods));
    for (PodSet& set : blueprint.sets)
      std::tie(set.shared_group, set.exclusion) = std::pair("first", workers.exclusion);
  }
  PodSet& rest = blueprint.sets.emplace_back(PodsFrom(1 + first, all - first, workers, pods));
  std::tie(rest.copies, rest.pods) = std::pair(rest.pods / each, each);
}

}  // namespace

Blueprints ReadLeaderWorkerSet(Source& source) {
  const Field spec = source.root["spec"].Required();
  const Field group = spec["leaderWorkerTemplate"].Required();
  const Field workers = group["workerTemplate"].Required();
  const Field annotations = source.metadata["annotations"];
  const std::int64_t size = group["size"].Integer(1, limits::kGangPods).value_or(1);
  std::unordered_map<std::string, Members> by_group;
  for (const Member& pod : source.pods)
    by_group[pod.labels->Text(KeyOf("group-index"))].push_back(pod);

  const std::int64_t replicas = spec["replicas"].Integer(0, limits::kWorkloadGangs).value_or(1);
  // Each sub-group has labels of its own, so those of all replicas take memory together.
  if (group["subGroupPolicy"] && replicas * size > limits::kGangPods) {
    spec.Refuse("its pods in sub-groups are past the limit of {}", limits::kGangPods);
    return {};
  }
  Blueprints blueprints;
  for (std::int64_t replica = 0; replica < replicas; ++replica) {
    const std::string index = std::to_string(replica);
    const Members& pods = by_group[index];
    const auto set = [&](const char* name, const Field& pod) {
      return PodSet{.name = name,
                    .pod_template = pod,
                    .labels = {{KeyOf("name"), source.object.name}, {KeyOf("group-index"), index}},
                    .index_label = KeyOf("worker-index")};
    };
    Blueprint& blueprint = blueprints.emplace_back(Blueprint{
        .name = detail::Format("{}-{}", source.object.name, replica),
        .sets = {
            PodsFrom(0, 1,
                     set("leader", group["leaderTemplate"] ? group["leaderTemplate"] : workers),
                     pods),
            PodsFrom(1, size - 1, set("worker", workers), pods)}});
    if (const std::string key = annotations[KeyOf("exclusive-topology")].Text(); !key.empty())
      blueprint.exclusion = {key, KeyOf("group-key")};
    if (const std::string key = annotations[KeyOf("subgroup-exclusive-topology")].Text();
        !key.empty() && group["subGroupPolicy"])
      AddSubGroups(group["subGroupPolicy"], key, pods, blueprint);
  }
  return blueprints;
}

}  // namespace gangfit::manifests
