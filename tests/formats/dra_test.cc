// ResourceSlices, device classes and claims, as the command reads them.

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "fmt/format.h"
#include "tests/formats/turns.h"
#include "tests/support/catch.h"

namespace gangfit::formats_test {
namespace {

// Returns the one slice of a pool of the driver "gpu.example.com".
std::string Slice(std::string_view pool, std::string_view where, std::string_view devices) {
  return Manifest("resource.k8s.io/v1 ResourceSlice", pool,
                  fmt::format("driver: gpu.example.com, pool: {{name: {}, generation: 1, "
                              "resourceSliceCount: 1}}, {}, devices: [{}]",
                              pool, where, devices));
}

std::string ClassOfAll(std::string_view more = "") {
  return Manifest("resource.k8s.io/v1 DeviceClass", "any", std::string(more));
}

// Returns the template "t". `devices` are the fields of its `spec.devices`.
std::string ClaimTemplate(std::string_view devices) {
  return Manifest("resource.k8s.io/v1 ResourceClaimTemplate", "t",
                  fmt::format("spec: {{devices: {{{}}}}}", devices));
}

std::string Asking(std::string_view more = "") {
  return fmt::format("requests: [{{name: r, exactly: {{deviceClassName: any, {}}}}}]", more);
}

constexpr const char* kFromTemplate = "resourceClaims: [{name: c, resourceClaimTemplateName: t}]";
constexpr const char* kByName = "resourceClaims: [{name: c, resourceClaimName: common}]";

// Returns the devices of each gang's pods, as in "g0 g1, g2 g3; infeasible".
std::string DevicesGiven(const std::string& text) {
  std::vector<std::string> gangs;
  for (const Plan& plan : PlansInTurns(text)) {
    std::vector<std::string> pods;
    for (const PlacedPod& pod : plan.pods) {
      std::vector<std::string> ids;
      for (const DeviceUse& use : pod.devices) ids.push_back(use.id);
      std::sort(ids.begin(), ids.end());
      pods.push_back(absl::StrJoin(ids, " "));
    }
    std::sort(pods.begin(), pods.end());
    gangs.emplace_back(plan.verdict == Verdict::kPlaced ? absl::StrJoin(pods, ", ")
                                                        : std::string(Name(plan.verdict)));
  }
  return absl::StrJoin(gangs, "; ");
}

std::string FourGpus() {
  return Racks("a1") + Slice("p", "nodeName: a1",
                             "{name: g0, attributes: {numa: {int: 0}}},"
                             "{name: g1, attributes: {numa: {int: 0}}},"
                             "{name: g2, attributes: {numa: {int: 1}}},"
                             "{name: g3, attributes: {numa: {int: 1}}}");
}

std::string AllocatedClaim(std::string_view name, std::string_view device,
                           std::string_view user = "") {
  return Manifest(
      "resource.k8s.io/v1 ResourceClaim", name, fmt::format("devices: {{{}}}", Asking()),
      fmt::format("allocation: {{devices: {{results: [{{request: r, driver: gpu.example.com, "
                  "pool: p, device: {}}}]}}}}, reservedFor: [{}]",
                  device, user.empty() ? "" : fmt::format("{{resource: pods, name: {}}}", user)));
}

// Returns all the devices that the expression selects. In it, "@" stands for the driver's
// attributes, and "#" for its capacities.
std::string SelectedBy(std::string_view expression) {
  return DevicesGiven(
      Racks("a1") + ClassOfAll() +
      Slice("p", "nodeName: a1",
            "{name: old, capacity: {memory: {value: 40Gi}}, attributes: {model: {string: A100},"
            " index: {int: 9}, cuda: {version: 8.0.0}, ecc: {bool: true}}},"
            "{name: new, capacity: {memory: {value: 81920Mi}}, attributes: {model: {string: H100},"
            " index: {int: 10}, cuda: {version: 10.0.0}, ecc: {bool: false},"
            " other.com/link: {string: nv}}}") +
      ClaimTemplate(
          Asking(fmt::format(R"(allocationMode: All, selectors: [{{cel: {{expression: "{}"}}}}])",
                             absl::StrReplaceAll(std::string(expression),
                                                 {{"@", "device.attributes['gpu.example.com']"},
                                                  {"#", "device.capacity['gpu.example.com']"}})))) +
      Pending("p", 1, kFromTemplate));
}

TEST_CASE("device selectors compare attributes and capacities") {
  CHECK(SelectedBy("device.driver == 'gpu.example.com'") == "new old");
  CHECK(SelectedBy("device.driver != 'gpu.example.com'") == "infeasible");
  CHECK(SelectedBy("@.model == 'H100'") == "new");
  CHECK(SelectedBy("@['model'] in ['A100', 'A30']") == "old");
  CHECK(SelectedBy("@.index > 9") == "new");
  CHECK(SelectedBy("@.index <= 9") == "old");
  CHECK(SelectedBy("@.ecc") == "old");
  CHECK(SelectedBy("!@.ecc") == "new");
  CHECK(SelectedBy("@.cuda.isGreaterThan(semver('9.1.0'))") == "new");
  CHECK(SelectedBy("#.memory.compareTo(quantity('80Gi')) == 0") == "new");
  CHECK(SelectedBy("#.memory.isLessThan(quantity('80Gi'))") == "old");
  CHECK(SelectedBy("has(device.attributes['other.com'].link)") == "new");
  CHECK(SelectedBy("!('link' in device.attributes['other.com'])") == "old");
  CHECK(SelectedBy("@.model.startsWith('H') && @.model.endsWith('00')") == "new");
  CHECK(SelectedBy("@.model.contains('A1')") == "old");
  CHECK(SelectedBy("@.model.lowerAscii().matches('^.*h[0-9]+')") == "new");
  CHECK(SelectedBy("true || false && false") == "new old");
  CHECK(SelectedBy("(true || false) && false") == "infeasible");
}

TEST_CASE("an error in a selector leaves the gang undecided, unless an operand hides it") {
  CHECK(SelectedBy("device.attributes['other.com'].link == 'nv'") == "undecided");
  CHECK(SelectedBy("device.attributes['other.com'].link == 'nv' && !@.ecc") == "new");
}

TEST_CASE("a selector outside the part of CEL that is read is not evaluated") {
  CHECK(SelectedBy("@.model.matches('(')") == "undecided");
  CHECK(SelectedBy("@.index + 1 == 10") == "undecided");
  CHECK(SelectedBy("@.model ==") == "undecided");
  CHECK(SelectedBy(std::string(100, '!') + "true") == "undecided");
}

TEST_CASE("nested lists in a selector cost by their length") {
  std::string nested = "true";
  for (int depth = 0; depth < 20; ++depth)
    nested = fmt::format("({} in [false, false, true])", nested);
  CHECK(SelectedBy(nested) == "new old");
}

TEST_CASE("a claim whose selector is not evaluated keeps its class and its count") {
  CHECK(DevicesGiven(
            FourGpus() + ClassOfAll() +
            ClaimTemplate(Asking("count: 5, selectors: [{cel: {expression: '1 + 1 == 2'}}]")) +
            Pending("p", 1, kFromTemplate)) == "infeasible");
}

TEST_CASE("a refusal names the request or the attribute that is short") {
  const auto refusal = [](const std::string& devices, int pods, const std::string& more = "") {
    return PlansInTurns(FourGpus() + ClassOfAll() + ClaimTemplate(devices) + more +
                        Deployment("d", pods, 0, kFromTemplate))
        .at(0)
        .message;
  };
  const auto aligned = [](std::string_view attribute) {
    return fmt::format("{}, constraints: [{{matchAttribute: gpu.example.com/{}}}]",
                       Asking("count: 3"), attribute);
  };
  CheckHas(refusal(Asking(), 5), "too few free devices match its request t.r)");
  CheckHas(refusal(Asking("selectors: [{cel: {expression: 'false'}}]"), 1),
           "no device matches its request t.r");
  CheckHas(refusal(aligned("numa"), 1), "too few free devices agree in gpu.example.com/numa");
  CheckHas(refusal(aligned("root"), 1), "has the attribute gpu.example.com/root");
  CheckHas(refusal(Asking(), 1,
                   Manifest("resource.k8s.io/v1beta2 DeviceTaintRule", "rule",
                            "deviceSelector: {pool: p}, taint: {key: old, effect: NoExecute}")),
           "some have the taint old");
  CheckHas(PlansInTurns(Racks("a1") + ClassOfAll() + ClaimTemplate(Asking()) +
                        Pending("p", 1, kFromTemplate))
               .at(0)
               .message,
           "add resourceslices");
}

TEST_CASE("a claim gets free devices that agree in an attribute") {
  const auto claiming = [](std::string_view count, std::string_view constraint) {
    return DevicesGiven(FourGpus() + ClassOfAll() + AllocatedClaim("used", "g1") +
                        ClaimTemplate(fmt::format("{}, constraints: [{{{}: gpu.example.com/numa}}]",
                                                  Asking(count), constraint)) +
                        Pending("p", 1, kFromTemplate));
  };
  CHECK(claiming("count: 2", "matchAttribute") == "g2 g3");
  CHECK(claiming("count: 3", "matchAttribute") == "infeasible");
  CHECK(claiming("count: 2", "distinctAttribute").starts_with("g0 g"));
  CHECK(claiming("count: 3", "distinctAttribute") == "infeasible");
}

TEST_CASE("a pool that lacks a slice or repeats a name is left out, with a warning") {
  const std::string text = Replace(FourGpus(), "Count: 1", "Count: 2") + ClassOfAll() +
                           ClaimTemplate(Asking()) + Pending("p", 1, kFromTemplate);
  CHECK(DevicesGiven(text) == "infeasible");
  CheckHas(Read({text}).warnings.at(0), "lacks 1 of its slices");
  CheckHas(Read({Replace(FourGpus(), "g1", "g0")}).warnings.at(0), R"(lists "g0" twice)");
  CHECK(DevicesGiven(Replace(text, "any,", "any, allocationMode: All,") +
                     Slice("q", "nodeName: a1", "{name: h0}")) == "undecided");
}

TEST_CASE("a class that the input lacks is its driver's, or else is asked for") {
  const auto of_class = [](std::string_view name) {
    return DevicesGiven(FourGpus() +
                        ClaimTemplate(Replace(Asking("count: 4"), "any", std::string(name))) +
                        Pending("p", 1, kFromTemplate));
  };
  CHECK(of_class("gpu.example.com") == "g0 g1 g2 g3");
  CHECK(of_class("large") == "undecided");
}

TEST_CASE("a later alternative serves once the first is used up") {
  const auto on_numa = [](int numa) {
    return fmt::format(
        R"({{name: n{0}, deviceClassName: any, count: 2, selectors: [{{cel: {{expression:)"
        R"( "device.attributes['gpu.example.com'].numa == {0}"}}}}]}})",
        numa);
  };
  CHECK(DevicesGiven(FourGpus() + ClassOfAll() +
                     ClaimTemplate(fmt::format("requests: [{{name: r, firstAvailable: [{}, {}]}}]",
                                               on_numa(1), on_numa(0))) +
                     Pending("p", 1, kFromTemplate) + Pending("q", 1, kFromTemplate) +
                     Pending("r", 1, kFromTemplate)) == "g2 g3; g0 g1; infeasible");
}

TEST_CASE("taints, of a slice or of a rule, keep devices from claims that do not tolerate them") {
  const std::string cluster =
      Racks("a1") + ClassOfAll() +
      Slice("p", "nodeName: a1",
            "{name: g0, taints: [{key: hot, effect: NoSchedule}]}, {name: g1},"
            "{name: g2, taints: [{key: hot, effect: None}]}") +
      Manifest("resource.k8s.io/v1beta2 DeviceTaintRule", "rule",
               "deviceSelector: {pool: p, device: g1}, taint: {key: old, effect: NoExecute}") +
      Pending("p", 1, kFromTemplate);
  CHECK(DevicesGiven(cluster + ClaimTemplate(Asking())) == "g2");
  CHECK(DevicesGiven(cluster + ClaimTemplate(Asking("count: 2"))) == "infeasible");
  CHECK(DevicesGiven(cluster + ClaimTemplate(Asking(
                                   "count: 2, tolerations: [{key: old, operator: Exists}]"))) ==
        "g1 g2");
}

TEST_CASE("partitions of one GPU share its counters") {
  const auto part = [](std::string_view name, std::string_view memory) {
    return fmt::format(
        "{{name: {}, consumesCounters: [{{counterSet: gpu, counters: {{memory: {{value: "
        "{}}}}}}}]}}",
        name, memory);
  };
  const std::string cluster =
      Racks("a1") + ClassOfAll() + ClaimTemplate(Asking()) +
      Slice("p", "nodeName: a1, sharedCounters: [{name: gpu, counters: {memory: {value: 80Gi}}}]",
            part("whole", "80Gi") + "," + part("left", "40Gi") + "," + part("right", "40Gi"));
  CHECK(DevicesGiven(cluster + Deployment("d", 2, 1, kFromTemplate)) == "left, right");
  CHECK(DevicesGiven(cluster + Deployment("d", 3, 1, kFromTemplate)) == "infeasible");
  CHECK(DevicesGiven(cluster + AllocatedClaim("used", "whole") + Pending("p", 1, kFromTemplate)) ==
        "infeasible");
  // No node lists a device for several claims, but what it consumes still counts.
  CHECK(DevicesGiven(
            Replace(cluster, "name: whole", "name: whole, allowMultipleAllocations: true") +
            AllocatedClaim("used", "whole") + Pending("p", 1, kFromTemplate)) == "undecided");
}

TEST_CASE("pods that name one claim share its device, on its node") {
  const std::string cluster = Racks("a1 a2") + ClassOfAll() +
                              Slice("p", "nodeName: a1", "{name: g0}") +
                              Slice("q", "nodeName: a2", "{name: h0}");
  const std::string fresh =
      Manifest("resource.k8s.io/v1 ResourceClaim", "common", "devices: {" + Asking() + "}");
  const std::string hosts = Hosts(cluster + fresh + Deployment("d", 2, 2, kByName));
  CHECK((hosts == "a1 a1" || hosts == "a2 a2"));
  CHECK(DevicesGiven(cluster + fresh + Deployment("d", 3, 2, kByName)) == "infeasible");
  CHECK(DevicesGiven(cluster + AllocatedClaim("common", "g0", "first") +
                     Running("first", "a1", 2, kByName) + Pending("p", 2, kByName) +
                     Pending("q", 2, kByName)) == "g0; infeasible");
}

TEST_CASE("a device that several nodes reach is given once") {
  const std::string cluster =
      Racks("a1 a2 b1") + ClassOfAll() +
      Slice("p",
            "nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: rack, operator: In, "
            "values: [a]}]}]}",
            "{name: far}");
  CHECK(DevicesGiven(cluster + ClaimTemplate(Asking()) + Pending("p", 1, kFromTemplate) +
                     Pending("q", 1, kFromTemplate)) == "gpu.example.com/p/far; infeasible");
  CHECK(DevicesGiven(cluster + ClaimTemplate(Asking()) + AllocatedClaim("common", "far", "first") +
                     Running("first", "gone", 1, kByName) + Pending("p", 1, kFromTemplate)) ==
        "infeasible");
  CHECK(
      Hosts(cluster +
            Manifest("resource.k8s.io/v1 ResourceClaim", "common", "devices: {" + Asking() + "}") +
            Deployment("d", 2, 4, kByName)) == "a1 a2");
}

TEST_CASE("plain requests get a class's devices by its extended resource, or by its own name") {
  const auto asking_for = [](std::string_view pod, std::string_view resource) {
    return Manifest("v1 Pod", pod, fmt::format("$pod({}: 3)", resource));
  };
  const std::string offered = FourGpus() + ClassOfAll("extendedResourceName: example.com/gpu");
  CHECK(Verdicts(offered + asking_for("p", "example.com/gpu")) == "p: 1");
  CHECK(Hosts(offered + ClaimTemplate(Asking("count: 2")) + Pending("o", 1, kFromTemplate) +
              asking_for("p", "example.com/gpu")) == "a1; none");
  CHECK(Hosts(FourGpus() + ClassOfAll() + asking_for("p", "example.com/gpu")) == "none");
  const std::string_view by_class = "deviceclass.resource.kubernetes.io/any";
  CHECK(Hosts(FourGpus() + ClassOfAll() + asking_for("p", by_class) + asking_for("q", by_class)) ==
        "a1; none");
}

TEST_CASE("the pods of a ComputeDomain each take a channel, in one clique if they can") {
  std::string text =
      Manifest("resource.nvidia.com/v1beta1 ComputeDomain", "d",
               "channel: {resourceClaimTemplate: {name: t}}") +
      Manifest("resource.k8s.io/v1 DeviceClass", "compute-domain-default-channel.nvidia.com", "");
  for (const std::string node : {"a1", "b1", "b2", "c1"}) {
    text += Replace(Racks(node), "rack:", "nvidia.com/gpu.clique:") +
            Slice(node, "nodeName: " + node, "{name: channel-0}");
  }
  CHECK(Hosts(text + Deployment("two", 2, 1, kFromTemplate)) == "b1 b2");
  CHECK(Verdicts(text + Deployment("four", 4, 1, kFromTemplate)) == "four: 4");
  CHECK(Hosts(text + Deployment("five", 5, 1, kFromTemplate)) == "none");
}

TEST_CASE("what a claim asks that is not evaluated leaves its gang undecided") {
  for (const char* more : {"adminAccess: true", "capacity: {requests: {memory: 1Gi}}"}) {
    CHECK(Verdicts(FourGpus() + ClassOfAll() + ClaimTemplate(Asking(more)) +
                   Pending("p", 1, kFromTemplate)) == "p: undecided RuleNotEvaluated");
  }
  CHECK(Verdicts(FourGpus() + ClassOfAll() + ClaimTemplate(Asking()) +
                 Running("first", "a1", 1, kFromTemplate) + Pending("p", 1, kFromTemplate)) ==
        "p: undecided RuleNotEvaluated");
  const std::string two_claims = Replace(kByName, "}]", "}, {name: d, resourceClaimName: other}]");
  CHECK(Verdicts(FourGpus() + ClassOfAll() + ClaimTemplate(Asking()) +
                 AllocatedClaim("common", "g0", "first") + Running("first", "a1", 1, two_claims) +
                 Pending("p", 1, kFromTemplate)) == "p: undecided RuleNotEvaluated");
}

TEST_CASE("a hard device policy that cannot bind a named claim leaves its gang undecided") {
  const auto task = [](std::string_view name, std::string_view claims) {
    return fmt::format("{{name: {}, replicas: 1, {}}}", name, PodTemplate(1, claims));
  };
  const std::string text =
      FourGpus() + ClassOfAll() + ClaimTemplate(Asking()) +
      Manifest("resource.k8s.io/v1 ResourceClaim", "common", "devices: {" + Asking() + "}") +
      Manifest("batch.volcano.sh/v1alpha1 Job", "j",
               fmt::format("deviceTopology: {{requirements: [{{resource: {{extendedResourceName: "
                           "example.com/gpu}}, mode: hard}}]}}, tasks: [{}, {}]",
                           task("a", kFromTemplate), task("b", kByName)));
  const std::vector<std::string> ignored = Read({text}).gangs.at(0).ignored;
  CHECK(ignored == std::vector<std::string>{"deviceTopology on the request common.r"});
}

}  // namespace
}  // namespace gangfit::formats_test
