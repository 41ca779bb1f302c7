// What each scheduler's manifests mean, judged by the plans that they give.
#include <cstddef>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "fmt/format.h"
#include "gangfit/manifests.h"
#include "gangfit/session.h"
#include "tests/formats/command.h"
#include "tests/formats/input.h"
#include "tests/support/catch.h"
#include "tests/support/must.h"

namespace gangfit::formats_test {
namespace {

using Names = std::multiset<std::string>;
using test::Must;

// Rack a has a1 and a2, and rack b has b1 to b3. Each node has 4 CPUs.
std::string Nodes(const std::string& status_of_b3 = "") {
  std::string text = "apiVersion: v1\nkind: NodeList\nitems:\n";
  for (const std::string name : {"a1", "a2", "b1", "b2", "b3"}) {
    text += fmt::format(
        "- {{metadata: {{name: {}, labels: {{rack: {}}}}}, status: {{allocatable: {{cpu: 4}}, "
        "{}}}}}\n",
        name, name[0], name == "b3" ? status_of_b3 : "");
  }
  return text;
}

std::string PodOf(const std::string& metadata, int cpu, const std::string& spec = "") {
  return fmt::format(
      "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: {}}},\n"
      " spec: {{containers: [{{name: c, resources: {{requests: {{cpu: {}}}}}}}], {}}}}}\n",
      metadata, cpu, spec);
}

std::string JobOf(int pods, int cpu, const std::string& annotations, const std::string& spec = "") {
  return fmt::format(R"(---
apiVersion: batch/v1
kind: Job
metadata: {{name: job, labels: {{kueue.x-k8s.io/queue-name: q}}}}
spec:
  parallelism: {}
  template:
    metadata: {{labels: {{app: job}}, annotations: {{{}}}}}
    spec: {{containers: [{{name: c, resources: {{requests: {{cpu: {}}}}}}}], {}}}
)",
                     pods, annotations, cpu, spec);
}

struct Planned {
  InputGang gang;
  Plan plan;

  [[nodiscard]] Names Hosts() const {
    Names hosts;
    for (const PlacedPod& pod : plan.pods) hosts.insert(pod.node);
    return hosts;
  }
  [[nodiscard]] std::map<std::string, std::string> RackByPod() const {
    std::map<std::string, std::string> racks;
    for (const PlacedPod& pod : plan.pods) racks[gang.NameOf(pod)] = pod.node.substr(0, 1);
    return racks;
  }
};

// In file order, each after the one before.
std::vector<Planned> PlanAll(const std::string& text, InputOptions options = {.levels = {"rack"}}) {
  INFO(text);
  InputReader reader(std::move(options));
  std::istringstream stream(text);
  reader.Read(stream, "a.yaml").IgnoreError();  // Finish repeats it
  Cluster cluster;
  const Input input = Must(reader.Finish(cluster));
  Session session = Must(cluster.OpenSession());
  std::vector<Planned> all;
  for (const InputGang& gang : input.gangs) {
    const Plan plan = Must(session.Place(gang.request.gang, gang.request.options));
    if (plan.verdict == Verdict::kPlaced) REQUIRE(session.Apply(gang.request.gang, plan).ok());
    all.push_back({gang, plan});
  }
  return all;
}

Planned PlanOne(const std::string& text, InputOptions options = {.levels = {"rack"}}) {
  const std::vector<Planned> all = PlanAll(text, std::move(options));
  REQUIRE(all.size() == 1);
  return all[0];
}

constexpr const char* kInOneRack = "networkTopology: {mode: hard, highestTierAllowed: 1}";

std::string VolcanoGroup(const std::string& metadata, const std::string& spec) {
  return fmt::format(
      "---\n{{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup,\n"
      " metadata: {{name: g, {}}}, spec: {{{}}}}}\n",
      metadata, spec);
}

std::string Member(const std::string& metadata, const std::string& spec = "") {
  return PodOf(metadata + ", annotations: {scheduling.k8s.io/group-name: g}", 4, spec);
}

TEST_CASE("a Volcano PodGroup is a gang of its pods, anchored by those that run") {
  const std::string group = Nodes() + VolcanoGroup("", fmt::format("minMember: 2, {}", kInOneRack));
  const std::string pending = Member("p1") + Member("p2");
  CHECK(PlanOne(group + pending + Member("p0")).Hosts() == Names{"b1", "b2", "b3"});
  const Planned anchored = PlanOne(group + pending + Member("p0", "nodeName: a1"));
  CHECK(anchored.Hosts() == Names{"a2"});
  CHECK(anchored.gang.NameOf(anchored.plan.pods.at(0)) == "p1");
  const Planned short_of_pods = PlanOne(Replace(group, "minMember: 2", "minMember: 4") + pending);
  CHECK(short_of_pods.gang.ruling.value_or(Plan()).reason == Reason::kTooFewPods);
  CHECK(Read({group}).unplanned.at(0).ruling.value_or(Plan()).reason == Reason::kTooFewPods);
  CheckRefused(TryRead({group + pending}), "the input has no HyperNode");
}

TEST_CASE("each sub-group of a Volcano PodGroup keeps to its own domain") {
  std::string text =
      Nodes() + VolcanoGroup("", fmt::format("minMember: 4, subGroupPolicy: [{{name: "
                                             "part, subGroupSize: 2, matchLabelKeys: [id], {}}}]",
                                             kInOneRack));
  for (int i = 0; i < 4; ++i) text += Member(fmt::format("p{}, labels: {{id: {}}}", i, i % 2));
  const auto racks = PlanOne(text).RackByPod();
  CHECK(racks.at("p0") == racks.at("p2"));
  CHECK(racks.at("p1") == racks.at("p3"));
  CHECK(racks.at("p0") != racks.at("p1"));
}

TEST_CASE("groups of one name in two namespaces are two gangs") {
  const std::vector<Planned> all =
      PlanAll(Nodes() + VolcanoGroup("", "minMember: 1") + Member("p") +
              VolcanoGroup("namespace: ml", "minMember: 2") + Member("p, namespace: ml") +
              Member("q, namespace: ml") + Member("p, namespace: web"));
  REQUIRE(all.size() == 3);
  CHECK((all[0].plan.gang == "g" && all[0].RackByPod().contains("p")));
  CHECK((all[1].plan.gang == "ml/g" && all[1].RackByPod().contains("ml/q")));
  CHECK(all[1].plan.pods.size() == 2);
  CHECK(all[2].gang.ignored ==
        std::vector<std::string>{"PodGroup web/g (not in the input; add podgroups)"});
}

TEST_CASE("Kueue's slices each keep to one domain") {
  const auto slices = [](int pods, int size) {
    return Nodes() + JobOf(pods, 4,
                           fmt::format("kueue.x-k8s.io/podset-slice-required-topology: "
                                       "rack, kueue.x-k8s.io/podset-slice-size: {}",
                                       size));
  };
  std::map<std::string, std::string> racks;
  for (const PlacedPod& pod : PlanOne(slices(4, 2)).plan.pods) racks[pod.group] += pod.node[0];
  CHECK(Names{racks["slice[0]"], racks["slice[1]"]} == Names{"aa", "bb"});
  CHECK(PlanOne(slices(4, 4)).plan.verdict == Verdict::kInfeasible);
  CheckRefused(TryRead({slices(5, 2)}, {.levels = {"rack"}}), "slices of 2 do not divide 5 pods");
  CheckRefused(TryRead({slices(4, 2)}), R"(no topology in the input has the level "rack")");
}

TEST_CASE("Kueue's layers of slices nest") {
  const Planned layered =
      PlanOne(Nodes() + JobOf(8, 2,
                              R"(kueue.x-k8s.io/podset-slice-required-topology-constraints:
      '[{"topology": "rack", "size": 4}, {"topology": "kubernetes.io/hostname", "size": 2}]')"));
  std::map<std::string, std::set<std::string>> hosts;
  for (const PlacedPod& pod : layered.plan.pods) hosts[pod.group].insert(pod.node);
  CHECK(hosts.size() == 4);
  CHECK(hosts.at("slice[1]/slice[1]").size() == 1);
}

TEST_CASE("a node that is not Ready takes no pod") {
  const std::string job = JobOf(3, 4, "kueue.x-k8s.io/podset-required-topology: rack");
  CHECK(PlanOne(Nodes("conditions: [{type: Ready, status: 'True'}]") + job).plan.pods.size() == 3);
  CHECK(PlanOne(Nodes("conditions: [{type: Ready, status: Unknown}]") + job).plan.verdict ==
        Verdict::kInfeasible);
}

TEST_CASE("a pending pod's own resources replace its containers'") {
  CHECK(PlanOne(Nodes() + PodOf("p", 1, "resources: {requests: {cpu: 4}}")).plan.pods.size() == 1);
  CHECK(PlanOne(Nodes() + PodOf("p", 1, "resources: {requests: {cpu: 5}}")).plan.verdict ==
        Verdict::kInfeasible);
}

std::string Affinity(const char* kind, const char* key, const char* app = "job") {
  return fmt::format(
      "affinity: {{{}: {{requiredDuringSchedulingIgnoredDuringExecution: "
      "[{{topologyKey: {}, labelSelector: {{matchLabels: {{app: {}}}}}}}]}}}}",
      kind, key, app);
}

TEST_CASE("affinity among a gang's pods gathers them, and anti-affinity spreads them") {
  const auto plan = [](int pods, int cpu, const std::string& spec) {
    const Planned planned = PlanOne(Nodes() + JobOf(pods, cpu, "", spec));
    CHECK(planned.gang.ignored.empty());
    return planned.Hosts();
  };
  CHECK(plan(3, 4, Affinity("podAffinity", "rack")) == Names{"b1", "b2", "b3"});
  CHECK(plan(4, 4, Affinity("podAffinity", "rack")).empty());
  CHECK(plan(2, 1, Affinity("podAntiAffinity", "rack")).size() == 2);
  CHECK(plan(3, 1, Affinity("podAntiAffinity", "rack")).empty());
  CHECK(plan(5, 1, Affinity("podAntiAffinity", "kubernetes.io/hostname")) ==
        Names{"a1", "a2", "b1", "b2", "b3"});
  CHECK(plan(2, 1, Affinity("podAffinity", "zone")).empty());  // no node has that label
}

TEST_CASE("affinity to running pods goes by their namespace") {
  const auto hosts = [](const char* kind, const std::string& name_space) {
    return PlanOne(Nodes() + JobOf(3, 3, "", Affinity(kind, "rack", "db")) +
                   PodOf("db, labels: {app: db}, namespace: " + name_space, 1, "nodeName: b1"))
        .Hosts();
  };
  CHECK(hosts("podAffinity", "default") == Names{"b1", "b2", "b3"});
  CHECK(hosts("podAffinity", "other").empty());
  CHECK(hosts("podAntiAffinity", "default").empty());
  CHECK(hosts("podAntiAffinity", "other").size() == 3);
}

TEST_CASE("a host port is taken once on a node, by running and by new pods") {
  const auto with_port = [](const std::string& text) {
    return Replace(text, "name: c,", "name: c, ports: [{hostPort: 80}],");
  };
  const std::string cluster = Nodes() + with_port(PodOf("web", 1, "nodeName: a1"));
  CHECK(PlanOne(cluster + with_port(JobOf(4, 1, ""))).Hosts() == Names{"a2", "b1", "b2", "b3"});
  const std::vector<Planned> both =
      PlanAll(cluster + with_port(JobOf(4, 1, "")) + with_port(PodOf("late", 1)));
  CHECK(both.at(1).plan.verdict == Verdict::kInfeasible);
}

TEST_CASE("a refusal and its remedy name the pod's rule behind a level or a spread") {
  const auto check = [](const std::string& job, const std::string& what, const std::string& rule) {
    const std::string advice = Gangfit("explain -", Nodes() + job).out;
    CheckHas(advice, "; the " + what + " comes from its " + rule);
    CheckHas(advice, ", by changing its " + rule);
  };
  check(Replace(JobOf(6, 1, ""), "name: c,", "name: c, ports: [{hostPort: 80}],"), "limit",
        "hostPort 80");
  check(JobOf(3, 1, "", Affinity("podAntiAffinity", "rack")), "limit", "required podAntiAffinity");
  check(JobOf(4, 4, "", Affinity("podAffinity", "rack")), "level", "required podAffinity");
}

TEST_CASE("pod affinity sees the gang's own running pods in other leaves") {
  const auto gang = [](const std::string& kind) {
    return Nodes() + VolcanoGroup("", "minMember: 2") +
           Member("master, labels: {volcano.sh/task-spec: m}", "nodeName: b2") +
           Member("worker, labels: {volcano.sh/task-spec: w}",
                  "affinity: {" + kind +
                      ": {requiredDuringSchedulingIgnoredDuringExecution: "
                      "[{topologyKey: rack, labelSelector: {matchLabels: {volcano.sh/task-spec: "
                      "m}}}]}}");
  };
  CHECK(PlanOne(gang("podAffinity")).RackByPod().at("worker") == "b");
  CHECK(PlanOne(gang("podAntiAffinity")).RackByPod().at("worker") == "a");
  CHECK_FALSE(Read({gang("podAffinity")}).loaded.pods.at(0).preemptible);
}

TEST_CASE("a Job's pending pods stand in for its template") {
  const std::string pod = PodOf("job-0, labels: {job-name: job}", 1, "nodeSelector: {rack: b}");
  CHECK(PlanOne(Nodes() + JobOf(1, 1, "") + pod).RackByPod().at("job-0") == "b");
}

TEST_CASE("a Job that runs whole needs no topology, and one that is pending does") {
  const std::string job = Nodes() + JobOf(1, 1, "kueue.x-k8s.io/podset-required-topology: rack");
  CHECK(Read({job + PodOf("job-0, labels: {job-name: job}", 1, "nodeName: a1")}).gangs.size() == 1);
  CheckRefused(TryRead({job}), "no topology in the input");
}

TEST_CASE("minMember is met by more sub-groups before larger ones") {
  std::string text = Nodes("conditions: [{type: Ready, status: 'False'}]") +
                     VolcanoGroup("", fmt::format("minMember: 4, subGroupPolicy: [{{name: part, "
                                                  "subGroupSize: 2, matchLabelKeys: [id], {}}}]",
                                                  kInOneRack));
  for (int i = 0; i < 6; ++i) text += Member(fmt::format("p{}, labels: {{id: {}}}", i, i / 3));
  CHECK(PlanOne(text).Hosts() == Names{"a1", "a2", "b1", "b2"});
}

TEST_CASE("workloads of two kinds may share a name, and two of one kind may not") {
  const std::string job = Replace(JobOf(1, 1, ""), "name: job,", "name: g,");
  const std::vector<Planned> all =
      PlanAll(Nodes() + VolcanoGroup("", "minMember: 1") + Member("p") + job);
  CHECK(all.at(1).plan.gang == "g (Job.batch)");
  CheckRefused(TryRead({Nodes() + job + job}), "repeated gang name");
}

TEST_CASE("copies of a pod with a host port are counted one to a node") {
  const std::string pod = Replace(PodOf("p", 1), "name: c,", "name: c, ports: [{hostPort: 80}],");
  CheckHas(Gangfit("capacity -", Nodes() + pod).out, "5 copies fit");
}

TEST_CASE("a vGPU pod gets a share of a card that has room") {
  const auto pod = [](const std::string& metadata, int memory, const std::string& spec = "") {
    return Replace(PodOf(metadata, 1, spec), "resources: {",
                   fmt::format("resources: {{limits: {{volcano.sh/vgpu-number: 1, "
                               "volcano.sh/vgpu-memory: {}}}, ",
                               memory));
  };
  const std::string cluster = R"(
apiVersion: v1
kind: Node
metadata:
  name: n
  annotations:
    volcano.sh/node-vgpu-register: "GPU-0,10,16000,NVIDIA-T4,true,hami-core:GPU-1,10,16000,NVIDIA-T4,true,hami-core:"
status: {allocatable: {cpu: 8, volcano.sh/vgpu-number: 20}}
)" + pod("old, annotations: {volcano.sh/vgpu-ids-new: 'GPU-0,NVIDIA,10000,0:'}", 10000,
         "nodeName: n");
  const std::vector<Planned> all = PlanAll(cluster + pod("p", 8000) + pod("q", 9000));
  CHECK(all.at(0).plan.pods.at(0).devices.at(0).id == "GPU-1");
  CHECK(all.at(1).plan.verdict == Verdict::kInfeasible);
}

TEST_CASE("HyperNodes that are no tree are refused") {
  const auto tree = [](const char* first, const char* second, int tier = 1) {
    return TryRead({Nodes(), fmt::format(R"(
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNodeList
items:
- {{metadata: {{name: x}}, spec: {{tier: 1, members: [{{type: Node, selector: {{{}}}}}]}}}}
- {{metadata: {{name: y}}, spec: {{tier: {}, members: [{{{}}}]}}}})",
                                         first, tier, second)});
  };
  constexpr const char* kOfX = "type: HyperNode, selector: {exactMatch: {name: x}}";
  CHECK(tree("regexMatch: {pattern: ^a}", kOfX, 2).ok());
  CheckRefused(tree("regexMatch: {pattern: ^a}", kOfX), "which is not below 1");
  CheckRefused(tree("regexMatch: {pattern: '(a'}", kOfX, 2), "is not a regular expression");
  CheckRefused(tree("regexMatch: {pattern: ^a}", "type: Node, selector: {exactMatch: {name: a1}}"),
               R"(the node "a1" is also a member of "x")");
}

}  // namespace
}  // namespace gangfit::formats_test
