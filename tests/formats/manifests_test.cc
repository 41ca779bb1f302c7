#include "gangfit/manifests.h"

#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fmt/format.h"
#include "lib/scenario/document.h"
#include "tests/formats/input.h"
#include "tests/support/catch.h"

namespace gangfit::formats_test {
namespace {

std::string WithFormat(const std::string& keys) { return "format: gangfit/v1\n" + keys; }

std::string PodWith(const std::string& rest) {
  return "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\n" + rest;
}

std::string Utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes.push_back(static_cast<char>(big_endian ? unit >> 8 : unit));
    bytes.push_back(static_cast<char>(big_endian ? unit : unit >> 8));
  }
  return bytes;
}

TEST_CASE("one node reads the same however its file is written") {
  const std::string list =
      R"({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "né", "labels": {"r": "01"}}})";
  const std::string yaml = "apiVersion: v1\nkind: Node\nmetadata:\n  name: né\n  labels: {r: 01}\n";
  const std::u16string wide =
      u"\uFEFFapiVersion: v1\r\nkind: Node\r\nmetadata: {name: né, labels: {r: 01}}\r\n";
  const std::string item = R"({"metadata": {"name": "né", "labels": {"r": "01"}}})";
  for (const std::string& file : {
           list,
           yaml,
           "\xEF\xBB\xBF" + list + "\r\n\t",
           "\xEF\xBB\xBF# note\r\n---\r\n---\r\n" + yaml + "...\n",
           Utf16(wide, false),
           Utf16(wide, true),
           "[" + list + "]",
           "// note\n" + list,
           std::string("{apiVersion: v1, kind: Node, metadata: {name: né, labels: {r: '01'}}}"),
           R"({"apiVersion": "v1", "items": [)" + list + R"(], "kind": "List"})",
           R"({"kind": "NodeList", "apiVersion": "v1", "items": [)" + item + "]}",
           "apiVersion: v1\nitems: [" + item + "]\nkind: NodeList\n",
           R"({"kind": "List", "items": []})" + list,
           "{\"format\": \"gangfit/v1\"}\n---\n" + yaml,
           WithFormat("nodes: [{name: né, labels: {r: 01}, unschedulable: no}]"),
       }) {
    INFO(file);
    CHECK(Read({file}).loaded.nodes == std::vector<Node>{{.name = "né", .labels = {{"r", "01"}}}});
  }
}

TEST_CASE("a stream that throws at its end is read") {
  std::istringstream text(WithFormat("nodes: [{name: n}]"));
  text.exceptions(std::ios::failbit | std::ios::badbit);
  CHECK(InputReader().Read(text, "a.yaml") == absl::OkStatus());
}

TEST_CASE("a JSON scenario is read whole after its nodes were counted ahead") {
  std::string nodes = R"({"name": "first"})";
  for (int i = 0; i < 20'000; ++i) nodes += R"(, {"name": "\"[{)" + std::to_string(i) + "\"}";
  const Input input = Read({R"({"format": "gangfit/v1", "nodes": [)" + nodes + "]}"});
  CHECK(input.loaded.nodes.size() == 20'001);
}

TEST_CASE("UTF-16 surrogate pairs survive the ends of buffers") {
  std::u16string wide = u"\uFEFFformat: gangfit/v1\nnodes: [{name: n, labels: {faces: ";
  std::string faces;
  for (int i = 0; i < 50000; ++i) {
    wide += u"\U0001F600x";
    faces += "\U0001F600x";
  }
  const bool big_endian = GENERATE(false, true);
  const bool same =
      Read({Utf16(wide + u"}}]", big_endian)}).loaded.nodes.at(0).labels.at("faces") == faces;
  CHECK(same);
}

TEST_CASE("UTF-16 that is broken or has no byte order mark is refused") {
  const std::u16string text = u"format: gangfit/v1\n# note";
  const std::string marked = Utf16(u"\uFEFF" + text, false);
  CheckRefused(TryRead({Utf16(text, false)}), "UTF-16 with a byte order mark");
  CheckRefused(TryRead({Utf16(uR"({"format": "gangfit/v1"})", false)}), "byte order mark");
  CheckRefused(TryRead({marked + "x"}), "a.yaml:2: not text in UTF-16");
  CheckRefused(TryRead({marked + "\x01\xDCxx"}), "a.yaml:2: not text in UTF-16");
}

TEST_CASE("anchors and merge keys expand") {
  const Input input = Read({WithFormat(R"(
nodes:
- &first {name: a, labels: &labels {x: "1", y: "1"}, allocatable: {cpu: 1}}
- {<<: *first, name: b}
- {name: c, labels: {y: own, <<: [{x: early}, *labels]}}
)")});
  CHECK(input.loaded.nodes.at(1) ==
        Node{.name = "b", .labels = {{"x", "1"}, {"y", "1"}}, .allocatable = {{"cpu", 1000}}});
  CHECK(input.loaded.nodes.at(2).labels == Labels{{"x", "early"}, {"y", "own"}});
}

TEST_CASE("broken files are refused with their line") {
  std::string nested_aliases = "a0: &a0 [" + std::string(100000, 'x') + "]\n";
  for (int i = 1; i < 40; ++i)
    nested_aliases += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  const std::string deep = std::string(40, '[') + "x" + std::string(40, ']');
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"# nothing\n", "a.yaml:1: holds no document"},
      {"\nnodes: []", "a.yaml:2: neither a scenario"},
      {WithFormat("nodes:\n\t- name: a"), "a.yaml:3: not valid YAML"},
      {WithFormat("nodes:\n- name: caf\xE9\n"), "a.yaml:3: not text in UTF-8"},
      {"{\"format\": \"gangfit/v1\"}\n---\n" + WithFormat("node: []"), "a.yaml:4: node: unknown"},
      {"```yaml\n" + WithFormat("```"), "remove the Markdown backticks"},
      {WithFormat("nodes:\u00A0[]\ngangs: []"), "line 2 has a no-break space"},
      {WithFormat("gangs:\n- name: g\n  required:\n  pods: 1"),
       "a.yaml:4: gangs[g].required: has no"},
      {WithFormat("gangs: [{name: g, pods: 1, masks: [{allow: }]}]"), "allow: has no value"},
      {WithFormat("nodes: []\nnodes: []"), "a.yaml:3: nodes: repeated key"},
      {WithFormat("nodes: &loop [*loop]"), "a.yaml:2: the alias *loop"},
      {WithFormat("nodes: [{<<: 3}]"), "merge key"},
      {WithFormat("nodes: !include more.yaml"), "unknown tag"},
      {WithFormat("nodes: {{ .Values.nodes }}"), "template"},
      {WithFormat("gangs: [{name: g, pods: 010}]"), "octal"},
      {"a: " + std::string(100000, '['), "limit of 64"},
      {"a: &a " + deep + "\nb: " + Replace(deep, "x", "*a"), "a.yaml:2: nested deeper"},
      {nested_aliases, "aliases expand past the limit"},
      {"kind: Node\nmetadata: {name: n}", "apiVersion is missing"},
      {"apiVersion: v1\nkind: Node", "metadata.name is missing"},
      {"kind: List\nitems: 3", "items: expected a list"},
      {"apiVersion: v1\nkind: Service\n" + PodWith(""), "repeated key"},
      {PodWith("spec:\n  nodeName: n\n  containers: [{name: c, resources: {limits: {cpu: 2x}}}]"),
       R"(a.yaml:6: Pod "p": spec.containers[c].resources.limits.cpu: "2x" is not a quantity)"},
      {WithFormat("topologies:\n- {name: s, levels: [{name: a, key: a}]}\n"
                  "- {name: t, levels: [{name: a, key: a}, {name: a, key: b}]}"),
       "a.yaml:4: "},
      {WithFormat("running:\n- {name: a, node: n}\n- {name: b, node: ''}"), "a.yaml:4: "},
  };
  for (const auto& [file, message] : cases) CheckRefused(TryRead({file}), message);
}

TEST_CASE("names may not repeat across files") {
  for (const char* keys :
       {"nodes: [{name: x}]", "running: [{name: x, node: n}]", "gangs: [{name: x, pods: 1}]",
        "topologies: [{name: x, levels: [{name: a, key: a}]}]"}) {
    CheckRefused(TryRead({WithFormat(keys), "\n" + WithFormat(keys)}),
                 R"(name "x"; the first is at a.yaml:2)");
  }
}

TEST_CASE("refused input leaves the cluster as it was") {
  Cluster cluster;
  InputReader reader;
  std::istringstream good(WithFormat("nodes: [{name: n}]"));
  std::istringstream bad(WithFormat("nodes: [{nam: m}]"));
  REQUIRE(reader.Read(good, "good").ok());
  CHECK(!reader.Read(bad, "bad").ok());
  CheckRefused(reader.Finish(cluster), "bad:2");
  CHECK(cluster.Stats().value().nodes == 0);
}

TEST_CASE("items that the sink takes are not kept") {
  std::stringbuf text(R"({"items": [1, 2, 3], "other": [2]})");
  Origin position;
  const absl::StatusOr<Value> list =
      ParseJson(text, position, [](const Value&, const Value& item) { return item.text != "3"; });
  REQUIRE(list.ok());
  CHECK(list->Find("items")->children.size() == 1);
  CHECK(list->Find("other")->children.size() == 1);
}

TEST_CASE("a member gets its requests from a gang in another file") {
  const Input input =
      Read({WithFormat("running: [{name: a, node: n, gang: g}, {name: b, node: n, gang: h}]"),
            WithFormat("gangs: [{name: g, pods: 2, requests: {cpu: 3}}]")});
  CHECK(input.loaded.pods.at(0).requests == Resources{{"cpu", 3000}});
  REQUIRE(input.warnings.size() == 1);
  CheckHas(input.warnings[0], R"(pod "b" has no requests)");
}

TEST_CASE("a node is schedulable unless it is cordoned or not ready") {
  const std::vector<std::pair<const char*, bool>> cases = {
      {"status: {conditions: [{type: DiskPressure, status: 'False'}, {type: Ready, status: "
       "'True'}]}",
       false},
      {"status: {conditions: [{type: Ready, status: 'False'}]}", true},
      {"status: {conditions: [{type: Ready, status: Unknown}]}", true},
      {"spec: {unschedulable: true}", true},
  };
  for (const auto& [rest, unschedulable] : cases) {
    const Input input =
        Read({std::string("apiVersion: v1\nkind: Node\nmetadata: {name: n}\n") + rest});
    CHECK(input.loaded.nodes.at(0).unschedulable == unschedulable);
  }
}

TEST_CASE("a pod takes Kubernetes' effective request") {
  const auto container = [](int cpu, const char* more = "") {
    return fmt::format("{{name: c, resources: {{requests: {{cpu: {}}}}}{}}}", cpu, more);
  };
  const std::string sidecar = container(2, ", restartPolicy: Always");
  const std::string one = "containers: [" + container(1) + "]";
  const std::vector<std::pair<std::string, int>> cases = {
      {"containers: [" + container(1) + ", " + container(2) + "]}", 3},
      {"containers: [{resources: {limits: {cpu: 4}}}]}", 4},
      {"containers: [{resources: {requests: {cpu: 1}, limits: {cpu: 4}}}]}", 1},
      {one + ", initContainers: [" + container(5) + ", " + container(3) + "]}", 5},
      {one + ", initContainers: [" + sidecar + "]}", 3},
      {one + ", initContainers: [" + sidecar + ", " + container(5) + "]}", 7},
      {one + ", initContainers: [" + container(5) + ", " + sidecar + "]}", 5},
      {one + ", overhead: {cpu: 1}, resources: {requests: {cpu: 6}}}", 7},
      {one + ", resources: {limits: {cpu: 6}}}", 1},
      {"containers: [{name: c}], resources: {limits: {cpu: 6}}}", 6},
      {one + "}\nstatus: {containerStatuses: [" + container(8) + "]}", 8},
      {"containers: [" + container(100) + "]}\nstatus: {containerStatuses: [" + container(2) +
           "], conditions: [{type: PodResizePending, reason: Infeasible}]}",
       2},
  };
  for (const auto& [spec, cpu] : cases) {
    INFO(spec);
    CHECK(Read({PodWith("spec: {nodeName: n, " + spec)}).loaded.pods.at(0).requests ==
          Resources{{"cpu", cpu * 1000}});
  }
  CheckRefused(TryRead({PodWith("spec: {nodeName: n, overhead: {memory: 7Ei}, "
                                "resources: {requests: {memory: 7Ei}}}")}),
               "limit");
}

TEST_CASE("only bound, unfinished pods are running") {
  const Input input = Read({R"(
kind: PodList
apiVersion: v1
items:
- {metadata: {name: pending}, spec: {containers: [{name: c}]}}
- {metadata: {name: done}, spec: {nodeName: n}, status: {phase: Succeeded}}
- {metadata: {name: failed}, spec: {nodeName: n}, status: {phase: Failed}}
- {metadata: {name: pulling, namespace: default}, spec: {nodeName: n}, status: {phase: Pending}}
- {metadata: {name: going, namespace: ml, deletionTimestamp: now}, spec: {nodeName: n}}
)"});
  CHECK(input.loaded.pods ==
        std::vector<Pod>{
            {"pulling", "n"},
            {.name = "ml/going", .node = "n", .state = PodState::kReleasing, .started = 1}});
  CHECK(input.gangs.at(0).request.gang.root.name == "pending");
}

TEST_CASE("unknown kinds share one warning") {
  const Input input = Read({R"(
{apiVersion: v1, kind: Service}
---
{apiVersion: v1, kind: Service}
---
{apiVersion: storage.example.com/v1, kind: Node, metadata: {name: n}}
)"});
  CHECK(input.loaded.nodes.empty());
  REQUIRE(input.warnings.size() == 1);
  CheckHas(input.warnings[0], "1 Node.storage.example.com (from a.yaml:6), 2 Service");
}

}  // namespace
}  // namespace gangfit::formats_test
