// The levels that are taken from well-known labels, and those that cannot be honoured.
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "fmt/format.h"
#include "gangfit/manifests.h"
#include "tests/formats/command.h"
#include "tests/formats/input.h"
#include "tests/formats/turns.h"
#include "tests/support/catch.h"

namespace gangfit::formats_test {
namespace {

using LabelKeys = std::vector<std::string>;

LabelKeys KeysOf(const Topology& topology) {
  LabelKeys keys;
  for (const Level& level : topology.levels) keys.push_back(level.key);
  return keys;
}

TEST_CASE("with no topology object, the levels are the well-known labels, widest first") {
  LabelKeys keys = GENERATE(
      LabelKeys{"cloud.google.com/gce-topology-block", "cloud.google.com/gce-topology-subblock"},
      LabelKeys{"topology.k8s.aws/network-node-layer-1", "topology.k8s.aws/network-node-layer-2"},
      LabelKeys{"oci.oraclecloud.com/rdma.hpc_island_id",
                "oci.oraclecloud.com/rdma.local_block_id"},
      LabelKeys{"fabric.topograph.run/tier-1", "fabric.topograph.run/tier-0"},
      LabelKeys{"network.topology.nvidia.com/spine", "nvidia.com/gpu.clique"},
      LabelKeys{"nvidia.com/gpu.clique", "network.topology.nvidia.com/leaf"});
  std::string nodes;
  for (const char* name : {"x", "y"})
    nodes += Manifest(
        "v1 Node", fmt::format("{0}, labels: {{{1}: wide, {2}: {0}}}", name, keys[0], keys[1]), "");
  const Input input = Read({nodes});
  for (const std::string& key : keys) CheckHas(absl::StrJoin(input.warnings, "\n"), key);
  keys.emplace_back("kubernetes.io/hostname");
  CHECK(KeysOf(input.loaded.topologies.value().at(0)) == keys);
}

TEST_CASE("a topology object is taken as it is, and a level that no node has is warned of") {
  const Input input = Read({Manifest("v1 Node", "x, labels: {nvidia.com/gpu.clique: c}", "") +
                            Manifest("kai.scheduler/v1alpha1 Topology", "net",
                                     "levels: [{nodeLabel: example.com/row}]")});
  CHECK(input.loaded.topologies.value().size() == 1);
  CheckHas(absl::StrJoin(input.warnings, "\n"), "no node has the label example.com/row");
}

std::string CliqueSet(const std::string& name, const std::string& more) {
  return Manifest("grove.io/v1alpha1 PodCliqueSet", name,
                  "replicas: 1, template: {cliques: [{name: w, spec: {roleName: w, replicas: 2, "
                  "podSpec: {$pod(cpu: 1)}}}], " +
                      more + "}");
}

TEST_CASE("Grove's numa level is not evaluated, though what it needs of a node is") {
  const std::string text =
      Manifest("grove.io/v1alpha1 ClusterTopologyBinding", "net",
               "levels: [{domain: host, key: kubernetes.io/hostname}, {domain: numa, key: numa}]") +
      CliqueSet("set", "topologyConstraint: {topologyName: net, pack: {required: numa}}");
  CHECK(Verdicts(Racks("a1") + text) == "set-0: undecided RuleNotEvaluated");
  CHECK(Verdicts(Racks("a1 a2", "cpu: 1") + text) == "set-0: infeasible NoDomainFits");
}

TEST_CASE("an autoscaled group has the copies of its own object, or says that it lacks that") {
  const std::string text = Racks("a1 a2") + CliqueSet("set, uid: u", R"(podCliqueScalingGroups: [
        {name: g, cliqueNames: [w], replicas: 1, scaleConfig: {maxReplicas: 4}}])");
  CHECK(Verdicts(text + Manifest("grove.io/v1alpha1 PodCliqueScalingGroup", "set-0-g",
                                 "replicas: 3, cliqueNames: [w]")) == "set-0: 6");
  CheckHas(Gangfit("plan --json -", text).Gangs().at(0).at("ignored").at(0),
           "podcliquescalinggroups");
}

}  // namespace
}  // namespace gangfit::formats_test
