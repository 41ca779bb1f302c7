#include <algorithm>
#include <array>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <regex>
#include <string>
#include <utility>
#include <vector>

#include "fmt/format.h"
#include "nlohmann/json.hpp"
#include "tests/formats/command.h"
#include "tests/formats/input.h"
#include "tests/support/catch.h"

namespace gangfit::formats_test {
namespace {

using nlohmann::json;

constexpr const char* kDemo = "examples/samples/cluster.yaml examples/samples/prefill-decode.yaml";

std::string OneNodeAnd(const std::string& keys) {
  return "format: gangfit/v1\nnodes: [{name: n, allocatable: {cpu: 2}}]\n" + keys;
}

TEST_CASE("the exit status says whether every gang is placed") {
  const Result demo = Gangfit(std::string("plan --strict ") + kDemo);
  CHECK(demo.status == 0);
  CHECK(demo.err.empty());
  const Result fragmented = Gangfit("plan examples/samples/fragmented.yaml");
  CHECK(fragmented.status == 1);
}

TEST_CASE("a round says whom each eviction is for") {
  const Result round = Gangfit("round --strict examples/samples/pools.yaml");
  CHECK(round.status == 1);
  const json report = json::parse(Gangfit("round --json examples/samples/pools.yaml").out);
  CHECK(report.at("evict").at(0) ==
        json{{"pod", "etl-0"}, {"node", "g1"}, {"reason", "Borrowed"}, {"for", "train"}});
  CheckHas(Gangfit("plan examples/samples/pools.yaml").err, "ignored the limits of queue data");
  CHECK(Gangfit("plan --strict examples/samples/pools.yaml").status == 2);
}

TEST_CASE("a round refuses bad pools and queues by name and line") {
  const auto [from, to, message] = GENERATE(table<std::string, std::string, std::string>({
      {"awayPools: [gpu]", "awayPools: [tpu]",
       R"(:5: pool "batch": awayPools: unknown pool "tpu")"},
      {"{name: gpu}", "{name: gpu, awayPools: [batch]}",
       R"(:4: pool "gpu": its lender "batch" is not listed before it)"},
      {"{name: batch,", "{name: gpu,", R"(:5: the pool "gpu" is repeated)"},
      {"weight: 3", "weight: 0", R"(:7: queue "research": weight is 0)"},
      {"g2, pool: gpu", "g2, pool: tpu", R"(:11: node "g2": unknown pool "tpu")"},
      {"g2, queue: data", "g2, queue: date", R"(:14: pod "etl-1": unknown queue "date")"},
      {"train, queue: research", "train, queue: search",
       R"(:16: gang "train": unknown queue "search")"},
      {"train, queue", "train, away: [{priority: 1}], queue",
       R"(:16: gang "train": away: the priority 1 is above)"},
  }));
  const Result refused =
      Gangfit("round -", Replace(Contents("examples/samples/pools.yaml"), from, to));
  CHECK(refused.status == 2);
  CheckHas(refused.err, "<stdin>" + message);
}

TEST_CASE("no gang both loses pods and gets some") {
  const Result lost = Gangfit("plan --json -", OneNodeAnd(R"(
running: [{name: old-0, node: n, gang: old, requests: {cpu: 2}}]
gangs: [{name: old, pods: 2, minPods: 1}, {name: new, pods: 1, requests: {cpu: 1}, priority: 1, preempt: true}]
)"));
  CHECK(lost.Gangs().at(0).at("evictions").size() == 1);
  CHECK(lost.Gangs().at(1).at("lacking") == 1);
  CheckHas(lost.Gangs().at(1).at("message"), "old loses pods");
}

TEST_CASE("Kubernetes' own pods are never victims, and accelerators make a pod dear") {
  const auto evicted = [](const std::string& metadata, const std::string& spec) {
    const Result result = Gangfit("plan --json -", fmt::format(R"(
format: gangfit/v1
nodes: [{{name: n, allocatable: {{cpu: 2, nvidia.com/gpu: 1}}}}]
running: [{{name: other, node: n, requests: {{cpu: 1}}, priority: 1, evictionCost: 2}}]
gangs: [{{name: new, pods: 1, requests: {{cpu: 1}}, priority: 9, preempt: true}}]
---
{{apiVersion: v1, kind: Pod, metadata: {{name: a, {}}},
 spec: {{nodeName: n, containers: [{{resources: {{requests: {{cpu: 1}}}}}}], {}}}}})",
                                                               metadata, spec));
    return json::parse(result.out).at("evict").at(0).at("pod");
  };
  CHECK(evicted("", "priority: 1") == "a");
  CHECK(evicted("", "priority: 2") == "other");
  CHECK(evicted("", "priority: 1, overhead: {nvidia.com/gpu: 2}") == "other");
  CHECK(evicted("", "priorityClassName: system-node-critical") == "other");
  CHECK(evicted("ownerReferences: [{kind: DaemonSet}]", "") == "other");
  CHECK(evicted("annotations: {kubernetes.io/config.mirror: x}", "") == "other");
}

TEST_CASE("eight free devices in two local domains do not serve a pod of eight") {
  const Result split = Gangfit("plan examples/samples/split-node.yaml");
  CHECK(split.status == 1);
  CheckHas(split.out, "wide: infeasible (DeviceTopologyDomainFragmented)");
  const std::string loose =
      Replace(Contents("examples/samples/split-node.yaml"), ": required", ": preferred");
  CHECK(Gangfit("plan --json -", loose).Gangs().at(0).at("pods").at(0).at("devices").size() == 8);
}

TEST_CASE("annotated Nodes give their devices while the annotations are fresh") {
  const std::string sample = " examples/samples/inventory.yaml";
  const Result fresh = Gangfit("plan --strict" + sample);
  CHECK(fresh.status == 0);
  CHECK(fresh.err.empty());
  CHECK(Gangfit("plan --now 2026-03-01T10:01:00+01:00" + sample).out == fresh.out);

  const Result stale = Gangfit("plan --now 2026-03-01T09:05:00Z" + sample);
  CHECK(stale.status == 1);
  CheckHas(stale.out, "tune: infeasible (DeviceTopologyStale)");

  const Result early = Gangfit("plan --now 2026-03-01T08:00:00Z" + sample);
  CheckHas(early.out, "tune: infeasible (DeviceTopologyDataNotReady)");
  CheckHas(early.err, "gangfit: warning: examples/samples/inventory.yaml:");
}

TEST_CASE("devices in doubt are not reported as unhealthy or busy") {
  const auto [trust, reason] =
      GENERATE(std::pair("unenforced", "AssignmentNotEnforceable"), std::pair("stale", "Stale"),
               std::pair("notReady", "DataNotReady"));
  const std::string doubted = Replace(
      Contents("examples/samples/split-node.yaml"),
      "  devices:", fmt::format("  deviceTrust: {{nvidia.com/gpu: {}}}\n  devices:", trust));
  const std::string out = Gangfit("plan -", doubted).out;
  const std::size_t narrow = out.find(fmt::format("narrow: infeasible (DeviceTopology{})", reason));
  INFO(out);
  REQUIRE(narrow != std::string::npos);
  CheckHas(out.substr(narrow), "1 node without devices that are sure to keep its rules");
}

TEST_CASE("a node whose clock makes the others stale is named") {
  std::string sample = Contents("examples/samples/inventory.yaml");
  CHECK(Gangfit("plan -", sample).err.find("--now") == std::string::npos);
  sample.replace(sample.rfind("T09:"), 4, "T10:");
  CheckHas(Gangfit("plan -", sample).err, R"(that of Node "c"; if its clock is ahead)");
}

TEST_CASE("a suspended Job that is left out is named") {
  const Result result = Gangfit("plan -", R"(
{apiVersion: batch/v1, kind: Job, metadata: {name: later},
 spec: {suspend: true, template: {spec: {containers: [{name: main}]}}}})");
  CheckHas(result.err, "later");
  CheckHas(result.err, "it is suspended, so it is left out");
}

TEST_CASE("--now takes only a whole time") {
  const std::string time = GENERATE("2026-03-01", "2026-03-01T09:00:00", "infinite-future", "now");
  const Result result = Gangfit("plan --now " + time + " examples/samples/inventory.yaml");
  CHECK(result.status == 2);
  CheckHas(result.err, "--now takes a time such as 2026-03-01T09:00:00Z, not \"" + time);
}

TEST_CASE("a gang is kept in one fabric") {
  const Result kept = Gangfit("plan examples/samples/fabric.yaml");
  CHECK(kept.status == 0);
  const std::string larger =
      Replace(Contents("examples/samples/fabric.yaml"), "pods: 2", "pods: 3");
  CHECK(Gangfit("plan --json -", larger).Gangs().at(0).at("reason") ==
        "DeviceTopologyFabricUnavailable");
}

TEST_CASE("the tree joins runs of device ids, and counts those past the fourth run") {
  const auto tree = [](const std::vector<std::string>& ids) {
    json node = {{"name", "n"}, {"allocatable", {{"x", ids.size()}}}};
    for (const std::string& id : ids) node["devices"].push_back({{"id", id}, {"resource", "x"}});
    const json gang = {{"name", "g"}, {"pods", 1}, {"requests", node["allocatable"]}};
    const json scenario = {
        {"format", "gangfit/v1"}, {"nodes", json::array({node})}, {"gangs", json::array({gang})}};
    return Gangfit("plan -", scenario.dump()).out;
  };
  CheckHas(tree({"a9", "a10", "a12", "b13", "08", "09", "10"}),
           "on n with a9..a10, a12, b13, 08..10 (");
  CheckHas(tree({"a", "b", "c", "d", "e", "f"}), "on n with a, b, c, d and 2 more (");
}

TEST_CASE("the scenario in --help is placed") {
  const Result help = Gangfit("--help");
  REQUIRE(help.status == 0);
  const std::size_t start = help.out.find("  format: gangfit/v1\n");
  const std::string scenario = help.out.substr(start, help.out.find("\ndocs/") - start);
  CHECK(Gangfit("plan --json -", scenario).Gangs().at(0).at("pods").size() == 5);
}

TEST_CASE("a running pod of a PodCliqueSet anchors it and is not placed again") {
  const std::string router = R"(
apiVersion: v1
kind: Pod
metadata:
  name: llm-0-router-x7k2p
  labels:
    app.kubernetes.io/part-of: llm
    grove.io/podcliqueset-replica-index: "0"
    grove.io/podclique: llm-0-router
    grove.io/podclique-pod-index: "0"
spec: {nodeName: gpu-b2-1}
)";
  const std::string arguments = fmt::format("plan --json {} -", kDemo);
  const json gang = Gangfit(arguments, router).Gangs().at(0);
  CHECK(gang.at("lacking") == 8);
  CHECK(gang.at("pods").size() == 8);
  // Block a has no rack with room for decode, and the router now ties the gang to that block.
  const Result tied = Gangfit(arguments, Replace(router, "gpu-b2-1", "gpu-a2-1"));
  CHECK(tied.Gangs().at(0).at("verdict") == "infeasible");
}

TEST_CASE("gangs go by priority, then in file order, and whole ones get no entry") {
  const Result result = Gangfit("plan --json -", OneNodeAnd(R"(
running: [{name: p, node: n, gang: whole}, {name: lost, node: gone}]
gangs:
- {name: first, pods: 1, requests: {cpu: 1}}
- {name: second, pods: 1, requests: {cpu: 1}}
- {name: whole, pods: 1}
- {name: urgent, priority: 1, pods: 1, requests: {cpu: 1}}
)"));
  std::vector<std::string> verdicts;
  for (const json& gang : result.Gangs()) {
    verdicts.push_back(gang.value("name", "") + " " + gang.value("verdict", ""));
  }
  CHECK(verdicts == std::vector<std::string>{"urgent placed", "first placed", "second infeasible"});
  CHECK(result.status == 1);
  CheckHas(result.err, "warning: left out pods whose nodes are not in the input: lost");
}

TEST_CASE("--budget bounds the search") {
  const Result result = Gangfit(std::string("plan --json --budget 1 ") + kDemo);
  CHECK(result.status == 1);
  CHECK(result.Gangs().at(0).at("verdict") == "undecided");
}

TEST_CASE("an ignored rule reaches the output, or with --strict stops it") {
  const std::string set = Replace(Contents("examples/samples/prefill-decode.yaml"), "podSpec:\n",
                                  "podSpec:\n          resourceClaims: [{name: nic}]\n");
  const Result lenient = Gangfit("plan --json examples/samples/cluster.yaml -", set);
  CHECK(lenient.Gangs().at(0).at("ignored") == json::array({"router: resourceClaims"}));
  CheckHas(lenient.err, "warning: <stdin>:");
  CHECK(Gangfit("plan --strict examples/samples/cluster.yaml -", set).status == 2);
  CHECK(Gangfit("plan --strict examples/samples/cluster.yaml", "").status == 2);  // no gang at all
}

TEST_CASE("bad input and bad arguments exit with 2 and print no result") {
  const std::string input =
      OneNodeAnd("gangs:\n- {name: good, pods: 1}\n- {name: bad, pods: 1, required: shelf}");
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"plan -", "<stdin>:5: "},
      {"plan --json -", "shelf"},
      {"plan absent.yaml", "absent.yaml: No such file"},
      {"plan docs", "docs: the folder has no"},
      {"plan", "needs a file"},
      {"", "name a command"},
      {"place -", "unknown command"},
      {"plan --yaml -", "unknown option --yaml"},
      {"plan --budget=-1 -", "--budget takes"},
      {"explain --gang gone -", R"(no gang "gone")"},
      {"capacity --pod cpu -", "--pod takes requests"},
      {"plan --pod cpu=1 -", "--pod goes with capacity"},
      {"capacity --pods 2 -", "--pods goes with --pod"},
      {"plan --levels '' -", "--levels needs a value"},
      {"plan --js -", "did you mean --json?"},
      {"plan --bud 5 -", "did you mean --budget?"},
      {"capacity --pod cpu=1 --pod=memory=1 -", "--pod is given twice"},
      {"capacity --pod cpu=1 --gang good -", "does not go with --gang"},
      {"convert -", "shelf"},
  };
  for (const auto& [arguments, message] : cases) {
    const Result result = Gangfit(arguments, input);
    CHECK(result.status == 2);
    CHECK(result.out.empty());
    CheckHas(result.err, message);
  }
}

TEST_CASE("a page never replaces an input, not even one in a folder") {
  const std::string folder = NewFolder();
  const std::string input = OneNodeAnd("gangs: [{name: g, pods: 1}]");
  std::ofstream(folder + "/in.yaml") << input;
  CheckHas(Gangfit(fmt::format("plan --html {0}/in.yaml {0}", folder)).err, "it is an input");
  CHECK(Contents(folder + "/in.yaml") == input);
  std::filesystem::remove_all(folder);
}

TEST_CASE("--now takes a time as a file spells it") {
  const Result result = Gangfit("convert --now '2026-03-01 09:00:00Z' -", OneNodeAnd(""));
  CheckHas(result.out, R"("now": "2026-03-01T09:00:00Z")");
}

TEST_CASE("an annotation that only the plugins honour is not dropped in silence") {
  std::string input = Contents("examples/samples/kai.yaml");
  REQUIRE(Gangfit("plan --strict -", input).status == 0);
  input = Replace(input, "kind: PodGroup\nmetadata: {",
                  "kind: PodGroup\nmetadata: {annotations: {gangfit.github.io/spares: '1'}, ");
  CheckHas(Gangfit("plan --strict -", input).err, "annotation gangfit.github.io/spares");
}

TEST_CASE("control characters in the input are printed as text") {
  CheckHas(Gangfit("plan -", OneNodeAnd(R"(gangs: [{name: "é\e[2J\u009b", pods: 1}])")).out,
           R"(é\x1b[2J\xc2\x9b: placed)");
  CheckHas(Gangfit("plan -", OneNodeAnd(R"("a\nb": 1)")).err, R"(a\x0ab: unknown key)");
}

TEST_CASE("a large gang's tree is shortened and still adds up") {
  std::string scenario = R"(format: gangfit/v1
topologies: [{name: t, levels: [{name: rack, key: rack}]}]
gangs:
- name: big
  groups: [{name: slice, replicas: 100, required: rack, pods: 4, requests: {cpu: 1}}]
nodes:
)";
  for (int i = 0; i < 400; ++i) {
    scenario +=
        fmt::format("- {{name: n{}, labels: {{rack: r{}}}, allocatable: {{cpu: 1}}}}\n", i, i / 4);
  }
  const std::string out = Gangfit("plan -", scenario).out;
  CHECK(std::count(out.begin(), out.end(), '\n') <= 60);
  CheckHas(out, "big: placed 400 pods");
  CheckHas(out, "slice[6]: 4 pods in rack");
  CheckHas(out, "93 more slice replicas: 372 pods");
}

TEST_CASE("explain exits as plan does, and capacity with 0") {
  const Result why = Gangfit("explain --strict examples/samples/volcano.yaml");
  CHECK(why.status == 1);
  const Result room =
      Gangfit("capacity --pod nvidia.com/gpu=8 --pods 2 examples/samples/volcano.yaml");
  CHECK(room.status == 0);
}

constexpr std::array kSamples = {"volcano.yaml",    "kai.yaml",       "kueue.json",
                                 "fragmented.yaml", "inventory.yaml", "lifetime.yaml",
                                 "preempt.yaml",    "sharing.yaml"};

json Placements(const Result& result) {
  json gangs = result.Gangs();
  for (json& gang : gangs) {
    gang.erase("work");
    for (json& pod : gang["pods"]) pod.erase("name");
  }
  return gangs;
}

TEST_CASE("a converted sample gives the sample's plans") {
  for (const char* sample : kSamples) {
    INFO(sample);
    const Result scenario = Gangfit(fmt::format("convert examples/samples/{}", sample));
    REQUIRE(scenario.status == 0);
    CHECK(Placements(Gangfit("plan --json -", scenario.out)) ==
          Placements(Gangfit(fmt::format("plan --json examples/samples/{}", sample))));
  }
}

std::string Everywhere(const std::string& text, const char* pattern, const char* replacement) {
  return std::regex_replace(text, std::regex(pattern), replacement);
}

// The samples are ASCII.
std::string AsPowerShellSaves(const std::string& text) {
  std::string bytes = "\xFF\xFE";
  for (const char letter : Everywhere(text, "\n", "\r\n")) bytes += {letter, '\0'};
  return bytes;
}

TEST_CASE("a sample that is saved another way gives the same plans") {
  for (const std::string sample : kSamples) {
    const std::string clean = Contents("examples/samples/" + sample);
    const json expected = Gangfit("plan --json -", clean).Gangs();
    const bool is_json = sample.ends_with(".json");
    for (const std::string& saved : {
             "\xEF\xBB\xBF" + clean,
             AsPowerShellSaves(clean),
             is_json ? Everywhere(clean, "\n", " // note\r\n")
                     : Everywhere(Everywhere(clean, "\n(?=\\S)", "\n# note\n"), "\n", "\r\n"),
             is_json ? clean + "\n---\n" : "---\n---\n" + clean + "---\n# end\n",
             Everywhere(clean, R"re((\b(?:pods|replicas|tier|cpu|parallelism)"?): (\d+)([,}\n]))re",
                        R"($1: "$2"$3)"),
             Everywhere(clean, R"re(: "([1-9]\d*|true)"([,}\n]))re", ": $1$2"),
         }) {
      INFO(saved);
      CHECK(Gangfit("plan --json -", saved).Gangs() == expected);
    }
  }
}

TEST_CASE("a folder of documents in reverse order gives the file's plans") {
  const std::string sample = GENERATE("volcano.yaml", "kai.yaml");
  const std::string clean = Contents("examples/samples/" + sample);
  const std::string folder = NewFolder();
  std::filesystem::create_directories(folder + "/inner");
  std::ofstream(folder + "/empty.yaml") << "# nothing yet\n";
  std::ofstream(folder + "/.draft.yaml") << "{";
  std::ofstream(folder + "/notes.txt") << "{";
  int number = 99;
  for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 4) {
    end = clean.find("\n---", start);
    std::ofstream(fmt::format("{}/inner/{}.yml", folder, number--))
        << clean.substr(start, end - start);
  }
  CHECK(number < 97);
  CHECK(Gangfit("plan --json " + folder).Gangs() == Gangfit("plan --json -", clean).Gangs());
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace gangfit::formats_test
