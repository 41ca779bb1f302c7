#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "gangfit/manifests.h"
#include "tests/formats/input.h"
#include "tests/support/catch.h"

namespace gangfit::formats_test {
namespace {

constexpr const char* kBinding = R"(apiVersion: grove.io/v1alpha1
kind: ClusterTopologyBinding
metadata: {name: net}
spec:
  levels:
  - {domain: block, key: example.com/block}
  - {domain: rack, key: example.com/rack}
  - {domain: host, key: kubernetes.io/hostname}
)";

constexpr const char* kSet = R"(apiVersion: grove.io/v1alpha1
kind: PodCliqueSet
metadata: {name: llm, namespace: ml}
spec:
  replicas: 2
  template:
    topologyConstraint: {topologyName: net, pack: {required: block, preferred: rack}}
    podCliqueScalingGroups:
    - name: decode
      replicas: 3
      cliqueNames: [worker]
      topologyConstraint: {pack: {required: rack}}
    cliques:
    - name: router
      spec:
        podSpec: {containers: [{name: c}]}
    - name: worker
      topologyConstraint: {pack: {preferred: host}}
      spec:
        replicas: 4
        minAvailable: 2
        podSpec:
          nodeSelector: {pool: gpu}
          containers: [{name: c, resources: {limits: {nvidia.com/gpu: 8}}}]
)";

std::string WithWorkerRule(const std::string& rule) {
  return Replace(kSet, "nodeSelector: {pool: gpu}", rule);
}

TEST_CASE("a PodCliqueSet is one gang for each replica, in any document order") {
  const Group worker{.name = "worker",
                     .pods = 4,
                     .min_pods = 2,
                     .preferred = "host",
                     .requests = {{"nvidia.com/gpu", 8}},
                     .node_selector = {{"pool", "gpu"}}};
  const Group decode{
      .name = "decode", .replicas = 3, .min_replicas = 1, .required = "rack", .groups = {worker}};
  const Group root{.name = "ml/llm-1",
                   .topology = "net",
                   .required = "block",
                   .preferred = "rack",
                   .groups = {decode, {.name = "router", .pods = 1, .min_pods = 1}}};
  const Input input = Read({kSet, "format: gangfit/v1\ngangs: [{name: later, pods: 1}]", kBinding});
  REQUIRE(input.gangs.size() == 3);
  CHECK(input.gangs[0].request.gang.root.name == "ml/llm-0");
  CHECK(input.gangs[1].request.gang.root == root);
  CHECK(input.gangs[2].request.gang.root.name == "later");
  CHECK(input.warnings.empty());
}

TEST_CASE("the first design orders its levels by name and prefers the narrowest everywhere") {
  const std::string topology =
      Replace(Replace(kBinding, "ClusterTopologyBinding", "ClusterTopology"), "  - {domain: rack",
              "  - {domain: zone, key: zone}\n  - {domain: rack");
  const Input input =
      Read({topology, Replace(kSet, "topologyName: net, pack: {required: block, preferred: rack}",
                              "packDomain: zone")});
  CHECK(input.loaded.topologies.value_or(std::vector<Topology>()).at(0).levels.at(0).name ==
        "zone");
  const Group& root = input.gangs.at(0).request.gang.root;
  CHECK(root.required == "zone");
  CHECK(root.preferred == "host");
  CHECK(root.groups.at(0).preferred == "host");
  CHECK(root.groups.at(1).preferred == "host");
  CheckRefused(TryRead({Replace(topology, "domain: zone", "domain: aisle")}),
               R"("aisle" is not region)");
}

TEST_CASE("what Grove would refuse is refused") {
  const std::vector<std::tuple<const char*, const char*, const char*>> sets = {
      {"required: block", "required: host",
       R"(b.yaml:12: PodCliqueSet "ml/llm": spec.template.podCliqueScalingGroups[decode].)"
       R"(topologyConstraint.pack.required: "rack" is broader than its parent's "host")"},
      {"preferred: host", "preferred: block", R"("block" is broader than its parent's "rack")"},
      {"required: rack", "required: aisle", R"("aisle" is not a domain of the topology "net")"},
      {"topologyName: net, ", "", "topologyName: is neither set nor inherited"},
      {"topologyName: net", "topologyName: power", R"(no topology "power")"},
      {"{pack: {required: rack}}", "{topologyName: other, pack: {required: rack}}", "one topology"},
      {"{pack: {required: rack}}", "{}", "needs pack or packDomain"},
      {"{pack: {required: rack}}", "{pack: {}}", "needs required or preferred"},
      {"{pack: {required: rack}}", "{packDomain: rack, pack: {required: rack}}", "beside"},
      {"required: rack", "requird: rack", "requird: unknown key"},
      {"minAvailable: 2", "minAvailable: 5", "5 is above replicas, 4"},
      {"minAvailable: 2", "minAvailable: 0", "is below 1"},
      {"[worker]", "[worker, worker]", "already in a scaling group"},
      {"[worker]", "[leader]", R"("leader" is not defined)"},
      {"name: router", "name: worker", "repeated clique name"},
      {"replicas: 2", "replicas: 2000000000", "limit"},
      {"v1alpha1", "v2", R"("grove.io/v2" is not supported)"},
  };
  const std::string other = Replace(kBinding, "name: net", "name: other");
  for (const auto& [from, to, message] : sets) {
    CheckRefused(TryRead({kBinding, Replace(kSet, from, to), other}), message);
  }
  const std::vector<std::tuple<const char*, const char*, const char*>> bindings = {
      {"domain: rack", "domain: block", R"("block" is repeated)"},
      {"example.com/rack", "example.com/block", R"("example.com/block" is repeated)"},
      {"domain: rack", "domain: Rack", "is not a domain"},
      {"example.com/rack", "a/b/c", "is not a label key"},
  };
  for (const auto& [from, to, message] : bindings) {
    CheckRefused(TryRead({Replace(kBinding, from, to)}), message);
  }
}

TEST_CASE("what Grove would let pass with no effect is warned of") {
  const Input broad =
      Read({kBinding, Replace(kSet, "{preferred: host}", "{required: host, preferred: rack}")});
  CheckHas(broad.warnings.at(0), "so it adds nothing");
  const Input none = Read({kBinding, Replace(kSet, "  replicas: 2\n", "")});
  CHECK(none.gangs.empty());
  CheckHas(none.warnings.at(0), "spec.replicas: is 0");
}

TEST_CASE("a rule that is not honoured is listed, warned of, and refused when strict") {
  const std::string preferred = "preferredDuringSchedulingIgnoredDuringExecution";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"affinity: {podAffinity: {" + preferred + ": [{}]}}", "preferred podAffinity"},
      {"affinity: {nodeAffinity: {" + preferred + ": [{}]}}", "preferred nodeAffinity"},
      {"topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone}]", "topologySpreadConstraints"},
      {"resourceClaims: [{}]", "resourceClaims"},
      {"runtimeClassName: sandbox", "RuntimeClass sandbox (not in the input; add runtimeclasses)"},
      {"volumes: [{name: shm, emptyDir: {}}, {name: data, iscsi: {lun: 1}}]", "iscsi volume data"},
      {"nodeSelecter: {pool: gpu}", "unknown field nodeSelecter"},
  };
  for (const auto& [yaml, rule] : cases) {
    const Input input = Read({kBinding, WithWorkerRule(yaml)});
    CHECK(input.gangs.at(1).ignored == std::vector<std::string>{"decode/worker: " + rule});
    CHECK(input.gangs.at(1).request.gang.root.groups.at(0).groups.at(0).node_affinity.empty());
    CHECK(input.warnings.size() == 1);
    CheckRefused(TryRead({kBinding, WithWorkerRule(yaml)}, {.strict = true}),
                 rule + " is not honoured");
  }
  CHECK(TryRead({kBinding, kSet}, {.strict = true}).ok());
  CheckRefused(
      TryRead({kBinding, std::string(kSet) + "\ntopologyConstraint: {}\n"}, {.strict = true}),
      "unknown field topologyConstraint is not honoured");
}

TEST_CASE("a set's priority comes from its PriorityClass") {
  const std::string set =
      Replace(kSet, "  template:\n", "  template:\n    priorityClassName: hi\n");
  const std::string priority_class =
      "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: hi}, value: 9}";
  CHECK(Read({kBinding, set, priority_class}).gangs.at(0).request.gang.priority == 9);
  CheckHas(Read({kBinding, set}).gangs.at(0).ignored.at(0), "PriorityClass hi");
}

TEST_CASE("Grove's labels make a running pod a member") {
  const Input input = Read({R"(
kind: PodList
apiVersion: v1
items:
- metadata:
    name: scaled
    namespace: ml
    labels:
      <<: &set {app.kubernetes.io/part-of: llm, grove.io/podcliqueset-replica-index: "1"}
      grove.io/podcliquescalinggroup: llm-1-decode
      grove.io/podcliquescalinggroup-replica-index: "2"
      grove.io/podclique: llm-1-decode-2-worker
      grove.io/podclique-pod-index: "3"
  spec: {nodeName: n}
- metadata: {name: older, labels: {<<: *set, grove.io/podclique: llm-1-router}}
  spec: {nodeName: n, hostname: llm-1-router-5}
- metadata: {name: odd, labels: {<<: *set, grove.io/podclique: other}}
  spec: {nodeName: n}
)"});
  CHECK(input.loaded.pods ==
        std::vector<Pod>{
            {"ml/scaled", "n", {}, PodState::kRunning, "ml/llm-1", "decode[2]/worker", 3},
            {.name = "older",
             .node = "n",
             .gang = "llm-1",
             .group = "router",
             .index = 5,
             .started = 1},
            {.name = "odd", .node = "n", .started = 2}});
  CheckHas(input.warnings.at(0), R"(Pod "odd")");
}

}  // namespace
}  // namespace gangfit::formats_test
