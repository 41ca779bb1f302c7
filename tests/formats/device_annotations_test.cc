// A Node's inventory annotation and a Pod's device ids.
#include <algorithm>
#include <sstream>
#include <string>
#include <vector>

#include "fmt/format.h"
#include "gangfit/cluster.h"
#include "gangfit/manifests.h"
#include "tests/formats/input.h"
#include "tests/support/catch.h"
#include "tests/support/must.h"

namespace gangfit::formats_test {
namespace {

using test::Must;

// The annotation is on its sixth line.
std::string AnnotatedNode(const std::string& name, const std::string& id,
                          const std::string& observed = "09:00:00") {
  return fmt::format(R"(apiVersion: v1
kind: Node
metadata:
  name: {0}
  annotations:
    topology.volcano.sh/device-inventory: |
      {{"apiVersion": "topology.volcano.sh/v1alpha1", "generation": 1,
       "observedAt": "2026-03-01T{2}Z", "localDomains": [{{"id": "d", "devices": ["{1}"]}}],
       "devices": [{{"id": "{1}", "resourceName": "x.io/gpu", "localDomain": "d", "health": "Healthy"}}]}}
status: {{allocatable: {{x.io/gpu: 1}}}}
)",
                     name, id, observed);
}

constexpr const char* kPlainNode =
    "{apiVersion: v1, kind: Node, metadata: {name: plain}, status: {allocatable: {x.io/gpu: 1}}}";

std::string PodWithIds(const std::string& ids) {
  return "{apiVersion: v1, kind: Pod, spec: {nodeName: a, containers: [{name: c}]},\n"
         " metadata: {name: p, annotations: {gangfit.github.io/device-ids: '" +
         ids + "'}}}";
}

struct Outcome {
  std::vector<std::string> warnings;
  ProviderStatus provider;
  Plan plan;  // for one pod that must have its device in one local domain
};

Outcome PlanOn(const std::vector<std::string>& documents) {
  InputReader reader;
  for (const std::string& document : documents) {
    std::istringstream text(document);
    Must(reader.Read(text, "nodes.yaml"));
  }
  Cluster cluster;
  const Input input = Must(reader.Finish(cluster));
  const Gang gang{{.name = "gang",
                   .pods = 1,
                   .requests = {{"x.io/gpu", 1}},
                   .device_domain = DeviceRule::kRequired}};
  return {input.warnings, Must(cluster.Devices()).providers.at(0),
          Must(Must(cluster.OpenSession()).Place(gang))};
}

TEST_CASE("an annotated Node gives its ids, and a plain one is not waited for") {
  const Outcome outcome = PlanOn({kPlainNode, AnnotatedNode("a", "g0")});
  CHECK(outcome.warnings.empty());
  CHECK(outcome.provider.enforced);
  CHECK(outcome.provider.pending_nodes == 0);
  CHECK(outcome.plan.pods.at(0).devices == std::vector<DeviceUse>{{"g0"}});
}

TEST_CASE("without an annotation no provider is set up") {
  const Input input = Read({Replace(kPlainNode, "plain", "a, uid: u1, resourceVersion: 12")});
  CHECK_FALSE(input.loaded.device_settings);
  CHECK(input.loaded.nodes.at(0).uid == "u1");
  CHECK(input.loaded.nodes.at(0).resource_version == "12");
}

TEST_CASE("the newest annotation sets the time") {
  std::vector nodes = {AnnotatedNode("a", "g0"), AnnotatedNode("b", "g1", "09:10:00")};
  if (GENERATE(false, true)) std::reverse(nodes.begin(), nodes.end());
  const Outcome outcome = PlanOn(nodes);
  CHECK(outcome.provider.stale_nodes == 1);
  CHECK(outcome.plan.pods.at(0).node == "b");
}

TEST_CASE("of two Nodes with one id, the first by name keeps it") {
  std::vector nodes = {AnnotatedNode("a", "g0"), AnnotatedNode("b", "g0")};
  if (GENERATE(false, true)) std::reverse(nodes.begin(), nodes.end());
  const Outcome outcome = PlanOn(nodes);
  REQUIRE(outcome.warnings.size() == 1);
  CheckHas(outcome.warnings[0], R"(nodes.yaml:6: Node "b": its devices are not ready)");
  CHECK(outcome.plan.pods.at(0).node == "a");
}

TEST_CASE("a refused annotation is a warning, and its node is not ready") {
  std::vector nodes = {AnnotatedNode("a", "g0")};
  std::string cause;
  SECTION("no annotation can be read") {
    nodes[0] = Replace(nodes[0], "v1alpha1", "v9");
    cause = "v9";
  }
  SECTION("it lists devices of a resource that cannot have any") {
    nodes[0] = Replace(nodes[0], R"("x.io/gpu")", R"("cpu")");
    nodes.push_back(AnnotatedNode("b", "g1") + "spec: {unschedulable: true}\n");
    cause = "cpu";
  }
  const Outcome outcome = PlanOn(nodes);
  REQUIRE(outcome.warnings.size() == 1);
  CheckHas(outcome.warnings[0], R"(nodes.yaml:6: Node "a")");
  CheckHas(outcome.warnings[0], cause);
  CHECK(outcome.provider.pending_nodes == 1);
  CHECK(outcome.plan.reason == Reason::kDeviceDataNotReady);
}

TEST_CASE("a scenario's node may not list devices of a resource that annotations name") {
  CheckRefused(TryRead({AnnotatedNode("a", "g0"),
                        "format: gangfit/v1\nnodes:\n"
                        "- {name: b, devices: [{id: g1, resource: x.io/gpu}]}"}),
               "b.yaml:3: ");
}

TEST_CASE("a Pod's ids come from its annotation") {
  const Input input = Read({PodWithIds(R"( ["g0", "g1"] )")});
  CHECK(input.warnings.empty());
  CHECK(input.loaded.pods.at(0).devices == std::vector<DeviceUse>{{"g0"}, {"g1"}});
}

TEST_CASE("a Pod's malformed ids are a warning, and count as unknown") {
  const std::string ids =
      GENERATE("g0,g1", R"("g0")", R"(["g0", "g0"])", R"([""])", "[[]]", R"(["g0"] ["g1"])", "");
  CAPTURE(ids);
  const Input input = Read({PodWithIds(ids)});
  CHECK(input.loaded.pods.at(0).devices.empty());
  REQUIRE(input.warnings.size() == 1);
  CheckHas(input.warnings[0], R"(a.yaml:2: Pod "p")");
}

}  // namespace
}  // namespace gangfit::formats_test
