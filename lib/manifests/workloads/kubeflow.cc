// Kubeflow's jobs. The older kinds have a set for each type of replica. A TrainJob is its runtime's
// JobSet, with its own counts and patches laid over that.
#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "lib/manifests/fields/patches.h"
#include "lib/manifests/workloads/kinds.h"

namespace gangfit::manifests {
namespace {

PodSet ReadReplicaSpec(const Field& replicas, const Source& source) {
  const std::string type = absl::AsciiStrToLower(std::string(replicas.key()));
  PodSet set{.name = type,
             .pod_template = replicas["template"].Required(),
             .pods = ReadCount(replicas["replicas"]),
             .members = source.PodsWith("training.kubeflow.org/replica-type", type),
             .labels = {{"training.kubeflow.org/job-name", source.object.name},
                        {"training.kubeflow.org/replica-type", type}},
             .index_label = "training.kubeflow.org/replica-index"};
  if (source.object.kind == "MPIJob") set.labels.emplace("training.kubeflow.org/job-role", type);
  if (set.members.empty()) set.members = source.PodsWith("training.kubeflow.org/job-role", type);
  return set;
}

// A runtime names its containers, and a TrainJob's resources go to the one called "node".
void SetTrainerResources(const Field& resources, Value& job) {
  if (!resources) return;
  Value& containers = At(job, {"template", "spec", "template", "spec", "containers"});
  for (Value& container : containers.children) {
    if (At(container, {"name"}).text == "node" || containers.children.size() == 1)
      Merge(At(container, {"resources"}), resources.Copy());
  }
}

// Gives the trainer's job a pod for each node. Under MPI, the workers are a job of their own, and
// the launcher may count as one of them.
void SetNodes(const Field& trainer, const Field& policy, Value& job_set) {
  const std::int64_t nodes = ReadCount(trainer["numNodes"], ReadCount(policy["numNodes"]));
  const bool launcher_is_a_node = policy["mpi"]["runLauncherAsNode"].Bool().value_or(false);
  for (Value& job : At(job_set, {"spec", "replicatedJobs"}).children) {
    const bool is_the_trainer =
        At(job, {"template", "metadata", "labels", "trainer.kubeflow.org/trainjob-ancestor-step"})
            .text == "trainer";
    const bool is_the_workers = policy["mpi"] && At(job, {"name"}).text == "node";
    if (is_the_workers || (is_the_trainer && (!policy["mpi"] || launcher_is_a_node)))
      SetTrainerResources(trainer["resourcesPerNode"], job);
    if (policy["mpi"] ? !is_the_workers : !is_the_trainer) continue;
    const Value count =
        Scalar(std::to_string(std::max<std::int64_t>(nodes - (launcher_is_a_node ? 1 : 0), 0)));
    Replace(At(job, {"template", "spec", "parallelism"}), count);
    Replace(At(job, {"template", "spec", "completions"}), count);
  }
}

void ApplyPatches(const Field& spec, Value& job_set) {
  for (const Field& patch : spec["runtimePatches"].Items())
    Merge(job_set, patch["trainingRuntimeSpec"]["template"].Copy());
  // The form that earlier releases have.
  for (const Field& patch : spec["podTemplateOverrides"].Items()) {
    for (const Field& target : patch["targetJobs"].Items()) {
      for (Value& job : At(job_set, {"spec", "replicatedJobs"}).children) {
        if (At(job, {"name"}).text != target["name"].TextView()) continue;
        Merge(At(job, {"template", "spec", "template", "metadata"}), patch["metadata"].Copy());
        Merge(At(job, {"template", "spec", "template", "spec"}), patch["spec"].Copy());
      }
    }
  }
}

}  // namespace

Blueprints ReadKubeflowJob(Source& source) {
  const Field spec = source.root["spec"].Required();
  const Field scheduling = spec["runPolicy"]["schedulingPolicy"];
  Blueprint blueprint{.name = source.object.name,
                      .priority_class = scheduling["priorityClass"].Text(),
                      .standing = {.volcano_queue = scheduling["queue"].Text()},
                      .is_suspended = spec["runPolicy"]["suspend"].Bool().value_or(false)};
  for (const Field& field : spec.Members()) {
    if (!field.key().ends_with("ReplicaSpecs")) continue;
    for (const Field& replicas : field.Members()) {
      PodSet& set = blueprint.sets.emplace_back(ReadReplicaSpec(replicas, source));
      if (const Field least = spec["elasticPolicy"]["minReplicas"]; least && set.name == "worker")
        set.minimum = std::min(ReadCount(least), set.pods);
    }
  }
  if (blueprint.sets.empty()) spec.Refuse("has no replica specs");
  if (scheduling["minAvailable"]) blueprint.minimum = ReadCount(scheduling["minAvailable"]);
  return {blueprint};
}

Blueprints ReadTrainJob(Source& source) {
  const Field spec = source.root["spec"].Required();
  const Field reference = spec["runtimeRef"].Required();
  const std::string kind = reference["kind"] ? reference["kind"].Text() : "ClusterTrainingRuntime";
  const std::string name = reference["name"].Required().Text();
  const auto found = source.out.referenced.find(
      OwnerKey(kind == "TrainingRuntime" ? source.object.name_space : "", kind, name));
  if (found == source.out.referenced.end()) {
    const std::string rule = Missing(kind, name, absl::AsciiStrToLower(kind) + "s");
    return {{.name = source.object.name,
             .is_unknown = true,
             .ignored = {{reference, rule, Effect::kEither}}}};
  }
  const Field runtime = source.Keep(found->second)["spec"].Required();
  Value job_set = runtime["template"].Required().Copy();
  ApplyPatches(spec, job_set);
  SetNodes(spec["trainer"], runtime["mlPolicy"], job_set);
  Merge(At(job_set, {"metadata", "annotations"}), spec["annotations"].Copy());
  const Field merged = source.Keep(std::move(job_set));
  Blueprint blueprint =
      ReadJobSetSpec(merged["spec"].Required(), merged["metadata"]["annotations"], source);
  if (const Field network = runtime["podGroupPolicy"]["volcano"]["networkTopology"])
    blueprint.network_topology = network;
  return {blueprint};
}

}  // namespace gangfit::manifests
