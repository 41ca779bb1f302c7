// A Job is one leaf of as many pods as it runs at once.
#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "lib/manifests/common/topologies.h"
#include "lib/manifests/workloads/kinds.h"

namespace gangfit::manifests {
namespace {

// Counts the indexes of a list such as "1,3-5".
std::int64_t CountIndexes(const Field& list) {
  std::int64_t count = 0;
  const std::vector<std::string> runs = absl::StrSplit(list.Text(), ',', absl::SkipEmpty());
  for (const std::string& run : runs) {
    const std::size_t dash = run.find('-');
    std::int32_t first = 0;
    std::int32_t last = 0;
    if (!absl::SimpleAtoi(run.substr(0, dash), &first) ||
        !absl::SimpleAtoi(run.substr(dash + 1), &last) || last < first) {
      list.Refuse(R"("{}" is not an index or a range of them)", run);
      return 0;
    }
    count += std::int64_t{last} - first + 1;
  }
  return count;
}

// Without `completions`, the first pod that succeeds ends the work, and no more are made.
std::int64_t PodsFromNowOn(const Field& spec, const Field& status, std::int64_t alive) {
  const std::int64_t succeeded = status["succeeded"].Integer(0, INT32_MAX).value_or(0);
  const std::int64_t left = spec["completions"]
                                ? spec["completions"].Integer(0).value_or(0) - succeeded -
                                      CountIndexes(status["failedIndexes"])
                            : succeeded > 0 ? alive
                                            : INT64_MAX;
  return std::clamp<std::int64_t>(left, 0, ReadCount(spec["parallelism"]));
}

// Kubernetes makes a pod group of these fields.
void ReadScheduling(const Field& scheduling, Blueprint& blueprint, Collection& out) {
  const auto either = [&](std::string_view name, std::string_view other) {
    return scheduling[name] ? scheduling[name] : scheduling[other];
  };
  IgnoreUnknownKeys(
      scheduling,
      {"schedulingPolicy", "policy", "schedulingConstraints", "constraints", "disruptionMode"},
      blueprint.ignored);
  if (const Field gang = either("schedulingPolicy", "policy")["gang"]) {
    blueprint.is_a_gang = true;
    blueprint.minimum = ReadCount(gang["minCount"], blueprint.size());
  }
  for (const Field& rule : either("schedulingConstraints", "constraints")["topology"].Items()) {
    const std::string key = rule["key"].Required().Text();
    const auto topology = TopologyOfLabel(key, out);
    if (!topology || !blueprint.levels.required.empty())
      blueprint.ignored.push_back({rule, "the topology constraint on " + key});
    if (topology) blueprint.levels = {*topology, key};
    blueprint.is_a_gang = true;
  }
}

Blueprints ReadJobSpec(const Field& spec, Source& source) {
  const std::string& name = source.object.name;
  Members pods = source.pods;
  std::erase_if(pods, [](const Member& member) { return member.pod->state == PodState::kDone; });
  const Field status = source.root["status"];
  Blueprint blueprint{
      .name = name,
      .sets = {{.name = "main",
                .pod_template = spec["template"].Required(),
                .pods = PodsFromNowOn(spec, status, std::ssize(pods)),
                .members = pods,
                .labels = {{"batch.kubernetes.io/job-name", name}, {"job-name", name}},
                .index_label = kCompletionIndexLabel}},
      .minimum = 1,
      .is_one_leaf = !source.out.owners.OwnsA(source.object.Key(), "Workload"),
      .is_a_gang = false,
      .is_suspended = spec["suspend"].Bool().value_or(false),
      .has_succeeded_in_part = status["succeeded"].Integer() > 0 || status["failedIndexes"]};
  ReadScheduling(spec["scheduling"], blueprint, source.out);
  return {blueprint};
}

}  // namespace

Blueprints ReadJob(Source& source) { return ReadJobSpec(source.root["spec"].Required(), source); }

// One that a cluster has makes Jobs when they are due, and those speak for it. A draft is one run.
Blueprints ReadCronJob(Source& source) {
  if (source.object.is_accepted || source.out.owners.OwnsAnything(source.object.Key())) return {};
  const Field job = source.root["spec"]["jobTemplate"].Required();
  source.metadata = job["metadata"];
  return ReadJobSpec(job["spec"].Required(), source);
}

}  // namespace gangfit::manifests
