// A JobSet has a set for each replicated job, and a copy of that for each child Job.
#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "lib/manifests/workloads/kinds.h"

namespace gangfit::manifests {
namespace {

constexpr const char* kExclusiveTopology = "alpha.jobset.sigs.k8s.io/exclusive-topology";
constexpr const char* kReplicatedJobLabel = "jobset.sigs.k8s.io/replicatedjob-name";

PodSet ReadReplicatedJob(const Field& job, const Field& annotations, const Source& source) {
  const std::string name = job["name"].Required().Text();
  const Field spec = job["template"]["spec"].Required();
  const std::int64_t parallelism = ReadCount(spec["parallelism"]);
  PodSet set{.name = name,
             .pod_template = spec["template"].Required(),
             .pods = std::min(parallelism, spec["completions"].Integer(0).value_or(parallelism)),
             .copies = ReadCount(job["replicas"]),
             .members = source.PodsWith(kReplicatedJobLabel, name),
             .labels = {{"jobset.sigs.k8s.io/jobset-name", source.object.name},
                        {kReplicatedJobLabel, name}},
             .copy_label = "jobset.sigs.k8s.io/job-index",
             .index_label = kCompletionIndexLabel,
             .copy_name_labels = {"batch.kubernetes.io/job-name", "job-name"},
             .copy_name_prefix = source.object.name + "-" + name + "-"};
  const Field own = job["template"]["metadata"]["annotations"][kExclusiveTopology];
  if (const Field key = own ? own : annotations[kExclusiveTopology])
    set.exclusion = {key.Text(), "jobset.sigs.k8s.io/job-key", /*spans_namespaces=*/true};
  return set;
}

// Jobs that wait for others to complete run in a later stage, and never beside those.
std::map<std::string, std::int64_t> StagesOf(const std::vector<Field>& jobs) {
  std::map<std::string, std::int64_t> stages;
  for (const Field& job : jobs) {
    std::int64_t stage = 0;
    for (const Field& other : job["dependsOn"].Items())
      stage = std::max(
          stage, stages[other["name"].Text()] + (other["status"].TextView() == "Complete" ? 1 : 0));
    stages[job["name"].Text()] = stage;
  }
  return stages;
}

// Keeps the stage that has pods, or else the largest, which is the last of equals. A job that
// nothing waits for may still run beside later stages, so it stays.
void KeepOneStage(const std::vector<Field>& jobs, Blueprint& blueprint) {
  std::map<std::string, std::int64_t> stages = StagesOf(jobs);
  std::set<std::string> awaited;
  for (const Field& job : jobs) {
    for (const Field& other : job["dependsOn"].Items()) {
      if (other["status"].TextView() == "Complete") awaited.insert(other["name"].Text());
    }
  }
  if (awaited.empty()) return;
  const auto runs_in = [&](const PodSet& set, std::int64_t stage) {
    return stages[set.name] == stage || (stages[set.name] < stage && !awaited.contains(set.name));
  };
  std::tuple<bool, std::int64_t, std::int64_t> best;
  for (const PodSet& each : blueprint.sets) {
    std::int64_t pods = 0;
    for (const PodSet& set : blueprint.sets)
      pods += runs_in(set, stages[each.name]) ? set.size() : 0;
    const bool is_under_way =
        std::any_of(each.members.begin(), each.members.end(),
                    [](const Member& member) { return member.pod->state != PodState::kDone; });
    best = std::max(best, {is_under_way, is_under_way ? 0 : pods, stages[each.name]});
  }
  std::erase_if(blueprint.sets, [&](const PodSet& set) {
    if (runs_in(set, std::get<2>(best))) return false;
    blueprint.ignored.push_back(
        {set.pod_template, set.name + ", which runs at another time", Effect::kNone});
    return true;
  });
}

}  // namespace

Blueprint ReadJobSetSpec(const Field& spec, const Field& annotations, Source& source) {
  Blueprint blueprint{.name = source.object.name,
                      .is_suspended = source.root["spec"]["suspend"].Bool().value_or(false)};
  std::map<std::string, std::int64_t> succeeded;
  for (const char* key : {"replicatedJobsStatus", "jobsStatus"}) {
    for (const Field& job : source.root["status"][key].Items())
      succeeded[job["name"].Text()] = ReadCount(job["succeeded"], 0);
  }
  const std::vector<Field> jobs = spec["replicatedJobs"].Required().Items();
  for (const Field& job : jobs) {
    PodSet set = ReadReplicatedJob(job, annotations, source);
    if (succeeded[set.name] < set.copies) blueprint.sets.push_back(std::move(set));
  }
  KeepOneStage(jobs, blueprint);
  return blueprint;
}

Blueprints ReadJobSet(Source& source) {
  return {ReadJobSetSpec(source.root["spec"].Required(), source.metadata["annotations"], source)};
}

}  // namespace gangfit::manifests
