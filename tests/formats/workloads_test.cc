// The gangs that each kind of workload with pod templates stands for.
#include <string>

#include "fmt/format.h"
#include "tests/formats/input.h"
#include "tests/formats/turns.h"
#include "tests/support/catch.h"

namespace gangfit::formats_test {
namespace {

constexpr const char* kLws = "leaderworkerset.x-k8s.io/v1 LeaderWorkerSet";
constexpr const char* kJobSet = "jobset.x-k8s.io/v1alpha2 JobSet";
constexpr const char* kTrainJob = "trainer.kubeflow.org/v1alpha1 TrainJob";

std::string LeaderWorkerSet(int replicas, int size, const std::string& annotation = "",
                            const std::string& more = "") {
  return Manifest(kLws,
                  annotation.empty()
                      ? "lws"
                      : "lws, annotations: {leaderworkerset.sigs.k8s.io/" + annotation + ": rack}",
                  fmt::format("replicas: {}, leaderWorkerTemplate: {{size: {}, "
                              "workerTemplate: {{spec: {{$pod(cpu: 4)}}}}, {}}}",
                              replicas, size, more));
}

// Each of its pods fills a node.
std::string ReplicatedJob(const std::string& name, int replicas, int pods,
                          const std::string& more = "") {
  return fmt::format("{{name: {}, replicas: {}, template: {{spec: {{parallelism: {}, {}}}}}, {}}}",
                     name, replicas, pods, PodTemplate(4), more);
}

std::string JobSet(const std::string& name, const std::string& jobs) {
  return Manifest(kJobSet, name, "replicatedJobs: [" + jobs + "]");
}

TEST_CASE("each replica of a LeaderWorkerSet is a gang, whose size counts the leader") {
  CHECK(Verdicts(Racks("a1 a2 a3 a4 a5") + LeaderWorkerSet(2, 3)) ==
        "lws-0: 3; lws-1: infeasible InsufficientCapacity");
  CHECK(Verdicts(Racks("a1 a2") +
                 LeaderWorkerSet(1, 3, "", "leaderTemplate: {spec: {$pod(cpu: 0)}}")) ==
        "lws-0: 3");
  CHECK(Verdicts(Racks("a1") + LeaderWorkerSet(1, 1)) == "lws-0: 1");
  CHECK(Verdicts(Racks("a1") + LeaderWorkerSet(0, 2)).empty());
}

TEST_CASE("exclusive topology gives each replica of a LeaderWorkerSet a domain to itself") {
  const std::string set = LeaderWorkerSet(2, 2, "exclusive-topology");
  CHECK(RacksUsed(Racks("a1 b1 b2 b3 b4 c1") + set) == "b b; none");
  const std::string both = RacksUsed(Racks("a1 a2 b1 b2 b3 b4") + set);
  CHECK((both == "a a; b b" || both == "b b; a a"));
}

TEST_CASE("a LeaderWorkerSet's running leader ties its workers to its domain") {
  const std::string leader = Running("lws-0" + OwnedBy(kLws, "lws") + R"(, labels: {
    leaderworkerset.sigs.k8s.io/name: lws, leaderworkerset.sigs.k8s.io/group-index: '0',
    leaderworkerset.sigs.k8s.io/worker-index: '0'})",
                                     "b1", 4);
  const std::string set = LeaderWorkerSet(1, 2, "exclusive-topology") + leader;
  CHECK(Hosts(Racks("a1 a2 b1 b2") + set) == "b2");
  CHECK(Hosts(Racks("a1 a2 b1") + set) == "none");
}

TEST_CASE("each sub-group of a LeaderWorkerSet has a domain to itself") {
  const auto set = [](int size, const std::string& policy = "") {
    return LeaderWorkerSet(1, size, "subgroup-exclusive-topology",
                           "subGroupPolicy: {subGroupSize: 2, " + policy + "}");
  };
  CHECK(RacksUsed(Racks("a1 a2 b1 b2 b3 b4 c1") + set(4)) == "a a b b");
  CHECK(RacksUsed(Racks("b1 b2 b3 b4 c1") + set(4)) == "none");
  // The leader is an extra pod of the first sub-group, unless it is in none.
  CHECK(RacksUsed(Racks("a1 a2 b1 b2 b3 c1") + set(5)) == "a a b b b");
  CHECK(RacksUsed(Racks("a1 a2 b1 b2 c1") + set(5)) == "none");
  CHECK(RacksUsed(Racks("a1 a2 b1 b2 c1") + set(5, "subGroupPolicyType: LeaderExcluded")) ==
        "a a b b c");
}

TEST_CASE("the sub-groups of all a LeaderWorkerSet's replicas are bounded together") {
  CheckRefused(TryRead({LeaderWorkerSet(10'000, 1'000'000, "subgroup-exclusive-topology",
                                        "subGroupPolicy: {subGroupSize: 1}")}),
               "past the limit of 1000000");
}

TEST_CASE("a JobSet is one gang of all its jobs' pods") {
  const std::string set = JobSet("set", ReplicatedJob("x", 2, 2) + "," + ReplicatedJob("y", 1, 1));
  CHECK(Verdicts(Racks("a1 a2 a3 a4 a5") + set) == "set: 5");
  CHECK(Verdicts(Racks("a1 a2 a3 a4") + set) == "set: infeasible InsufficientCapacity");
  CHECK(Verdicts(Racks("a1 a2 a3") +
                 Replace(set, "parallelism: 2", "parallelism: 2, completions: 1")) == "set: 3");
}

TEST_CASE("exclusive topology gives each child Job a domain, even against another namespace") {
  const std::string exclusive =
      ", annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack}";
  const std::string set = JobSet("set" + exclusive, ReplicatedJob("x", 2, 2));
  const std::string nodes = Racks("a1 a2 b1 b2 b3 b4 c1");
  CHECK(RacksUsed(nodes + set) == "a a b b");
  CHECK(RacksUsed(Racks("b1 b2 b3 b4 c1") + set) == "none");
  CHECK(
      RacksUsed(nodes + set + JobSet("next, namespace: x" + exclusive, ReplicatedJob("x", 1, 2))) ==
      "a a b b; none");
}

TEST_CASE("a job that waits for another to complete is not added to it") {
  const auto set = [](const std::string& status) {
    return JobSet("set", ReplicatedJob("fetch", 1, 1) + "," +
                             ReplicatedJob("train", 1, 2,
                                           "dependsOn: [{name: fetch, status: " + status + "}]"));
  };
  CHECK(Verdicts(Racks("a1 a2") + set("Complete")) == "set: 2");
  CHECK(Verdicts(Racks("a1 a2") + set("Ready")) == "set: infeasible InsufficientCapacity");
}

std::string TrainingRuntime(const std::string& policy, const std::string& jobs) {
  return Manifest("trainer.kubeflow.org/v1alpha1 ClusterTrainingRuntime", "runtime",
                  "mlPolicy: {" + policy + "}, template: {spec: {replicatedJobs: [" + jobs + "]}}");
}

std::string TrainerStep(const std::string& name) {
  return Replace(ReplicatedJob(name, 1, 1), "template: {",
                 "template: {metadata: {labels: "
                 "{trainer.kubeflow.org/trainjob-ancestor-step: trainer}}, ");
}

TEST_CASE("a TrainJob lays its counts, resources and patches over its runtime") {
  const auto job = [](const std::string& spec) {
    return Racks("a1 a2 b1") + TrainingRuntime("numNodes: 2", TrainerStep("node")) +
           Manifest(kTrainJob, "train", "runtimeRef: {name: runtime}, " + spec);
  };
  CHECK(Verdicts(job("")) == "train: 2");
  CHECK(Verdicts(job("trainer: {numNodes: 4}")) == "train: infeasible InsufficientCapacity");
  CHECK(Verdicts(job("trainer: {numNodes: 6, resourcesPerNode: {limits: {cpu: 2}}}")) ==
        "train: 6");
  CHECK(Hosts(job(
            R"(trainer: {numNodes: 1}, runtimePatches: [{trainingRuntimeSpec: {template: {spec: {
    replicatedJobs: [{name: node, template: {spec: {template: {spec: {nodeSelector: {rack: b}}}}}}]
    }}}}])")) == "b1");
}

TEST_CASE("an MPI launcher may count as one of a TrainJob's nodes") {
  const auto job = [](const std::string& is_a_node) {
    return Racks("a1 a2 a3 a4") +
           TrainingRuntime("mpi: {runLauncherAsNode: " + is_a_node + "}",
                           TrainerStep("launcher") + "," + ReplicatedJob("node", 1, 1)) +
           Manifest(kTrainJob, "train", "runtimeRef: {name: runtime}, trainer: {numNodes: 3}");
  };
  CHECK(Verdicts(job("true")) == "train: 3");
  CHECK(Verdicts(job("false")) == "train: 4");
}

TEST_CASE("a PyTorchJob or an MPIJob needs all its replicas, unless it names a minimum") {
  const auto [type, key, first] = GENERATE(table<std::string, std::string, std::string>({
      {"kubeflow.org/v1 PyTorchJob", "pytorchReplicaSpecs", "Master"},
      {"kubeflow.org/v2beta1 MPIJob", "mpiReplicaSpecs", "Launcher"},
  }));
  const std::string specs = fmt::format("{0}: {{{1}: {{{2}}}, Worker: {{replicas: 3, {2}}}}}", key,
                                        first, PodTemplate(4));
  const std::string all = Manifest(type, "job", specs);
  const std::string three =
      Manifest(type, "job", specs + ", runPolicy: {schedulingPolicy: {minAvailable: 3}}");
  CHECK(Verdicts(Racks("a1 a2 a3 a4") + all) == "job: 4");
  CHECK(Verdicts(Racks("a1 a2 a3") + all) == "job: infeasible InsufficientCapacity");
  CHECK(Verdicts(Racks("a1 a2 a3") + three) == "job: 3");
  CHECK(Verdicts(Racks("a1 a2") + three) == "job: infeasible InsufficientCapacity");
}

TEST_CASE("an elastic PyTorchJob starts with its least workers") {
  const std::string job = Manifest("kubeflow.org/v1 PyTorchJob", "job",
                                   "elasticPolicy: {minReplicas: 2, maxReplicas: 4}, "
                                   "pytorchReplicaSpecs: {Worker: {replicas: 4, " +
                                       PodTemplate(4) + "}}");
  CHECK(Verdicts(Racks("a1 a2 a3") + job) == "job: 3");
  CHECK(Verdicts(Racks("a1") + job) == "job: infeasible InsufficientCapacity");
}

std::string RaySpec(const std::string& workers) {
  return fmt::format("headGroupSpec: {{{0}}}, workerGroupSpecs: [{{groupName: w, {0}, {1}}}]",
                     PodTemplate(4), workers);
}

TEST_CASE("a Ray cluster has a head, and numOfHosts pods for each replica of a worker group") {
  const auto [workers, autoscales, verdict] = GENERATE(table<std::string, bool, std::string>({
      {"replicas: 2", false, "3"},
      {"replicas: 2, numOfHosts: 2", false, "5"},
      {"replicas: 9, maxReplicas: 3", false, "4"},
      {"replicas: 0, minReplicas: 1", false, "2"},
      {"replicas: 2, suspend: true", false, "1"},
      {"replicas: 9, minReplicas: 1", false, "infeasible InsufficientCapacity"},
      {"replicas: 9, minReplicas: 1", true, "6"},
      {"replicas: 3, minReplicas: 1, numOfHosts: 2", true, "5"},
      {"replicas: 1, minReplicas: 0, numOfHosts: 6", true, "1"},
      {"replicas: 1, minReplicas: 0, numOfHosts: 5", true, "6"},
  }));
  CAPTURE(workers, autoscales);
  const std::string nodes = Racks("a1 a2 a3 a4 a5 a6");
  const std::string spec =
      fmt::format("{}, enableInTreeAutoscaling: {}", RaySpec(workers), autoscales);
  CHECK(Verdicts(nodes + Manifest("ray.io/v1 RayCluster", "ray", spec)) == "ray: " + verdict);
  CHECK(Verdicts(nodes + Manifest("ray.io/v1 RayJob", "ray", "rayClusterSpec: {" + spec + "}")) ==
        "ray: " + verdict);
}

TEST_CASE("a DynamoGraphDeployment needs one replica of each component, with all its nodes") {
  const std::string graph = Manifest("nvidia.com/v1beta1 DynamoGraphDeployment", "graph", R"(
    components: [{name: front, podTemplate: {spec: {$pod(cpu: 4)}}},
      {name: decode, replicas: 2, multinode: {nodeCount: 2}, podTemplate: {spec: {$pod(cpu: 4)}}}])");
  CHECK(Verdicts(Racks("a1 a2 a3 a4 a5") + graph) == "graph: 5");
  CHECK(Verdicts(Racks("a1 a2 a3 a4") + graph) == "graph: 3");
  CHECK(Verdicts(Racks("a1 a2") + graph) == "graph: infeasible InsufficientCapacity");
  const std::string packed =
      Manifest("grove.io/v1alpha1 ClusterTopologyBinding", "net",
               "levels: [{domain: rack, key: rack}]") +
      Replace(graph, "components:",
              "topologyConstraint: {clusterTopologyName: net, packDomain: rack}, components:");
  CHECK(RacksUsed(Racks("a1 a2 b1 b2 b3") + packed) == "b b b");
}

TEST_CASE("the first version of a DynamoGraphDeployment has services, which ask for a gpu") {
  const std::string graph =
      Manifest("nvidia.com/v1alpha1 DynamoGraphDeployment", "graph",
               "services: {Worker: {replicas: 3, resources: {limits: {gpu: '2'}}}}");
  CHECK(Verdicts(Racks("a1", "nvidia.com/gpu: 4") + graph) == "graph: 2");
}

TEST_CASE("replicas are one gang that needs them all, until they have pods") {
  const std::string type =
      GENERATE("apps/v1 Deployment", "apps/v1 StatefulSet", "apps/v1 ReplicaSet");
  const std::string set = Manifest(type, "web", "replicas: 3, " + PodTemplate(4));
  CHECK(Verdicts(Racks("a1 a2 a3") + set) == "web: 3");
  CHECK(Verdicts(Racks("a1 a2") + set) == "web: infeasible InsufficientCapacity");
  CHECK(Verdicts(Racks("a1") + set + Pending("web-x" + OwnedBy(type, "web"), 4)) == "web-x: 1");
}

TEST_CASE("a Job is a gang by KAI's or Volcano's annotation, and else runs what pods it can") {
  CHECK(Verdicts(Racks("a1 a2") + BatchJob("job", 4, 4)) == "job: 2");
  const std::string key =
      GENERATE("kai.scheduler/batch-min-member", "scheduling.volcano.sh/group-min-member");
  const std::string job = BatchJob("job, annotations: {" + key + ": '3'}", 4, 4);
  CHECK(Verdicts(Racks("a1 a2") + job) == "job: infeasible InsufficientCapacity");
  CHECK(Verdicts(Racks("a1 a2 a3") + job) == "job: 3");
}

TEST_CASE("KAI's annotations keep a Job in one domain") {
  CHECK(
      RacksUsed(Racks("a1 b1 b2 c1") +
                Manifest("kai.scheduler/v1alpha1 Topology", "net", "levels: [{nodeLabel: rack}]") +
                BatchJob("job, annotations: {kai.scheduler/topology: net, "
                         "kai.scheduler/topology-required-placement: rack}",
                         3, 4)) == "b b");
}

TEST_CASE("a Job makes no pod for an index that has succeeded or failed for good") {
  const auto job = [](const std::string& status) {
    return Racks("a1 a2") +
           Manifest("batch/v1 Job", "job",
                    "parallelism: 8, completions: 8, completionMode: Indexed, " + PodTemplate(1),
                    status);
  };
  CHECK(Verdicts(job("succeeded: 1, failedIndexes: '1,3-5'")) == "job: 3");
  CHECK(Verdicts(job("conditions: [{type: Failed, status: 'True'}]")).empty());
}

TEST_CASE("an object with only a generateName is named by that") {
  CHECK(Verdicts(Racks("a1") +
                 Replace(BatchJob("run-", 1, 1), "name: run-", "generateName: run-")) == "run: 1");
}

TEST_CASE("an owner and all that it makes are one gang, in any order") {
  const std::string labels =
      ", labels: {jobset.sigs.k8s.io/replicatedjob-name: node, jobset.sigs.k8s.io/job-index: '0'}";
  const std::string job = OwnedBy("batch/v1 Job", "train-node-0");
  const std::string owner = TrainingRuntime("numNodes: 3", TrainerStep("node")) +
                            Manifest(kTrainJob, "train", "runtimeRef: {name: runtime}");
  const std::string owned =
      Running("p0" + job + labels, "a1", 4) + Pending("p1" + job + labels, 4) +
      BatchJob("train-node-0" + OwnedBy(kJobSet, "train"), 3, 4) +
      JobSet("train" + OwnedBy(kTrainJob, "train"), ReplicatedJob("node", 1, 3));
  const std::string nodes = Racks("a1 a2 a3 a4");
  CHECK(Verdicts(nodes + owner + owned) == "train: 2");
  CHECK(Verdicts(owned + owner + nodes) == "train: 2");
  CHECK(Verdicts(nodes + owned) == "train: 2");

  CHECK(Verdicts(nodes +
                 Manifest("ray.io/v1 RayJob", "ray",
                          "rayClusterSpec: {" + RaySpec("replicas: 1") + "}") +
                 Manifest("ray.io/v1 RayCluster", "ray-x" + OwnedBy("ray.io/v1 RayJob", "ray"),
                          RaySpec("replicas: 1"))) == "ray: 2");
  CHECK(Verdicts(nodes + Deployment("web", 2, 4) +
                 Manifest("apps/v1 ReplicaSet", "web-x" + OwnedBy("apps/v1 Deployment", "web"),
                          "replicas: 2, " + PodTemplate(4))) == "web: 2");
}

}  // namespace
}  // namespace gangfit::formats_test
