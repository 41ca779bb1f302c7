// Malformed input is refused by name and changes nothing.
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/cluster.h"
#include "gangfit/limits.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"

namespace gangfit::test {
namespace {

void CheckRefusal(const absl::Status& status, const std::string& culprit) {
  CAPTURE(culprit, status);
  CHECK(absl::IsInvalidArgument(status));
  CHECK(Mentions(status, culprit));
}

// Sends `batch` with one sound change of each kind added, none of which may take effect.
void CheckBatchRefused(Changes batch, const std::string& culprit) {
  Cluster cluster;
  Changes start = Racks({{"b0", "r0", {8, 8}}});
  start.pods = {GpuPod("old", "b0-r0-0", 1)};
  Must(cluster.Update(start));
  const Gang gang{Leaf("gang", 1, 1, "rack")};
  const std::string before = Must(Must(cluster.OpenSession()).Dump(gang));

  if (!batch.topologies) batch.topologies.emplace();
  batch.nodes.insert(batch.nodes.begin(), {.name = "sound", .allocatable = {{"gpu", 8}}});
  batch.pods.insert(batch.pods.begin(), GpuPod("sound", "b0-r0-0", 2));
  batch.removed_nodes = {"b0-r0-1"};
  batch.removed_pods = {"old"};
  CheckRefusal(cluster.Update(batch), culprit);
  CHECK(Must(Must(cluster.OpenSession()).Dump(gang)) == before);
  CHECK(FreeGpus(cluster) == 15);
}

void CheckTopologiesRefused(std::vector<Topology> topologies, const std::string& culprit) {
  CheckBatchRefused({.topologies = std::move(topologies)}, culprit);
}

void CheckGangRefused(Group root, const std::string& culprit, const PlaceOptions& options = {}) {
  Session session = Open(Racks({{"b0", "r0", {8, 8}}}));
  CheckRefusal(session.Place({std::move(root)}, options).status(), culprit);
  CHECK(FreeGpus(session) == 16);
}

void CheckChildRefused(Group child, const std::string& culprit) {
  CheckGangRefused({.name = "gang", .groups = {std::move(child)}}, culprit);
}

// `count` objects that differ only in their names.
template <typename T>
std::vector<T> Numbered(std::int64_t count, const T& pattern) {
  std::vector<T> items(static_cast<std::size_t>(count), pattern);
  for (std::size_t i = 0; i < items.size(); ++i) items[i].name += std::to_string(i);
  return items;
}

Node NodeWithResources(const std::string& name, std::int64_t count) {
  Node node{.name = name};
  for (std::int64_t i = 0; i < count; ++i) node.allocatable[name + std::to_string(i)] = 1;
  return node;
}

TEST_CASE("A batch with a malformed node or pod is refused whole") {
  CheckBatchRefused({.nodes = {{.name = "twin"}, {.name = "twin"}}}, "twin");
  CheckBatchRefused({.nodes = {{.name = ""}}}, "name");
  CheckBatchRefused({.nodes = {{.name = "minus", .allocatable = {{"gpu", -1}}}}}, "minus");
  CheckBatchRefused({.nodes = {{.name = "minus", .used = {{"gpu", -1}}}}}, "minus");
  CheckBatchRefused({.pods = {GpuPod("twin", "n", 1), GpuPod("twin", "n", 1)}}, "twin");
  CheckBatchRefused({.pods = {GpuPod("", "n", 1)}}, "name");
  CheckBatchRefused({.pods = {GpuPod("minus", "n", -1)}}, "minus");
}

void CheckDevicesRefused(std::vector<Device> devices, const std::string& culprit) {
  CheckBatchRefused({.nodes = {{.name = "odd", .devices = std::move(devices)}}}, culprit);
}

void CheckLinksRefused(std::vector<DeviceLink> links, const std::string& culprit) {
  const std::vector<Device> devices = {{"a", "gpu"}, {"c", "gpu"}};
  CheckBatchRefused({.nodes = {{.name = "odd", .devices = devices, .links = std::move(links)}}},
                    culprit);
}

TEST_CASE("A batch with a malformed device is refused whole") {
  CheckDevicesRefused({{"", "gpu"}}, R"(node "odd": a device has no id)");
  CheckDevicesRefused({{"a", "gpu"}, {"b", "gpu"}, {"a", "nic"}}, R"("a" is repeated)");
  CheckDevicesRefused({{"a", ""}}, R"(device "a": it has no resource)");
  for (const char* resource : {"cpu", "memory", "pods"}) {
    CheckDevicesRefused({{"a", resource}}, resource);
  }
  CheckDevicesRefused({{"a", "gpu", "", {"f", ""}}}, "a fabric has no name");
  CheckDevicesRefused({{"a", "gpu", "d", {"f"}}, {"b", "gpu", "d", {"f", "g"}}},
                      R"(local domain "d")");
  CheckBatchRefused({.pods = {{.name = "p", .node = "n", .devices = {{"a"}, {"b"}, {"a"}}}}},
                    R"(pod "p": the device id "a" is repeated)");
}

TEST_CASE("A batch with a malformed link is refused whole") {
  CheckLinksRefused({{"a", "b", 1}}, R"(unknown device "b")");
  CheckLinksRefused({{"d", "a", 1}}, R"(unknown device "d")");
  CheckLinksRefused({{"a", "a", 1}}, "itself");
  CheckLinksRefused({{"a", "c", 0}, {"c", "a", 0}}, "the pair is repeated");
  CheckLinksRefused({{"a", "c", -1}}, "score is -1");
  CheckBatchRefused({.nodes = {{.name = "bare", .links = {{"a", "b", 1}}}}}, "unknown device");
}

TEST_CASE("Fabrics in another order, and a pod with an unknown device, are no error") {
  const Node node{.name = "n",
                  .devices = {{"a", "gpu", "d", {"f", "g"}},
                              {"b", "gpu", "d", {"g", "f", "g"}},
                              {"c", "gpu", "", {"f"}},
                              {"d", "gpu"}}};
  const Pod pod{.name = "p", .node = "n", .devices = {{"gone"}}};
  CHECK(Cluster().Update({.nodes = {node}, .pods = {pod}}) == absl::OkStatus());
}

TEST_CASE("A node may list devices up to the limit") {
  Node node{.name = "n"};
  for (std::int64_t i = 0; i < limits::kNodeDevices; ++i) {
    node.devices.push_back({std::to_string(i), "gpu"});
  }
  CHECK(Cluster().Update({.nodes = {node}}) == absl::OkStatus());
  node.devices.push_back({"extra", "gpu"});
  CheckDevicesRefused(node.devices, "limit");
}

TEST_CASE("A batch with a malformed topology is refused whole") {
  CheckTopologiesRefused({Network(), Network()}, "network");
  CheckTopologiesRefused({{"t", {{"twin", "a"}, {"twin", "b"}}}}, "twin");
  CheckTopologiesRefused({{"t", {{"a", "twin"}, {"b", "twin"}}}}, "twin");
  CheckTopologiesRefused({{"bare", {}}}, "bare");
}

TEST_CASE("A batch past a limit is refused whole") {
  std::vector<Level> levels = Numbered(limits::kLevels + 1, Level{"level"});
  for (Level& level : levels) level.key = level.name;
  CheckTopologiesRefused({{"deep", levels}}, "limit");
  CheckTopologiesRefused(Numbered(limits::kTopologies + 1, Network()), "limit");
  CheckBatchRefused({.nodes = {NodeWithResources("r", limits::kResourceNames + 1)}}, "limit");
  CheckBatchRefused({.nodes = Numbered(limits::kNodes, Node{"n"})}, "limit");
}

TEST_CASE("Resource names count over a cluster's life, but not those of a refused batch") {
  Cluster cluster;
  const std::int64_t most = limits::kResourceNames * 3 / 4;
  CheckRefusal(cluster.Update({.nodes = {NodeWithResources("a", most), {.name = "a"}}}), "a");
  Must(cluster.Update({.nodes = {NodeWithResources("b", most)}}));
  CheckRefusal(cluster.Update({.nodes = {NodeWithResources("c", most)}}), "limit");
}

TEST_CASE("A gang of a malformed shape is refused") {
  const Group leaf = Leaf("twin", 1, 1);
  CheckGangRefused({.name = "gang", .groups = {leaf, leaf}}, "twin");
  CheckGangRefused({.name = "both", .pods = 1, .groups = {leaf}}, "both");
  CheckGangRefused({.name = "copied", .replicas = 2, .pods = 1}, "copied");
  CheckGangRefused({.name = "apart", .pods = 1, .spread_replicas = Spread{"rack"}}, "apart");
  CheckGangRefused({.name = "inner", .requests = {{"gpu", 1}}, .groups = {leaf}}, "inner");
  CheckGangRefused({.name = "inner", .node_selector = {{"a", "b"}}, .groups = {leaf}}, "inner");
  CheckChildRefused(Leaf("a/b", 1, 1), "a/b");
  CheckChildRefused(Leaf("a[0]", 1, 1), "a[0]");
  CheckChildRefused(Leaf("", 1, 1), "name");
}

TEST_CASE("A gang with a count out of range is refused") {
  CheckChildRefused({.name = "odd", .pods = -1}, "odd");
  CheckChildRefused({.name = "odd", .replicas = -1, .pods = 1}, "odd");
  CheckChildRefused({.name = "odd", .pods = 2, .min_pods = 3}, "odd");
  CheckChildRefused({.name = "odd", .pods = 2, .min_pods = -1}, "odd");
  CheckChildRefused({.name = "odd", .replicas = 2, .min_replicas = 3, .pods = 1}, "odd");
  CheckChildRefused({.name = "odd", .min_groups = 2, .groups = {Leaf("leaf", 1, 1)}}, "odd");
  CheckChildRefused({.name = "odd", .pods = 1, .spread_pods = Spread{"rack", 0}}, "odd");
  CheckChildRefused(Leaf("odd", 1, -1), "odd");
}

TEST_CASE("A gang with a rule that cannot be understood is refused") {
  CheckChildRefused({.name = "a", .pods = 1, .topology = "power"}, "power");
  CheckChildRefused({.name = "a", .pods = 1, .required = "aisle"}, "aisle");
  CheckChildRefused({.name = "a", .pods = 1, .preferred = "aisle"}, "aisle");
  CheckChildRefused({.name = "a", .pods = 1, .spread_pods = Spread{"aisle"}}, "aisle");
  CheckChildRefused({.name = "a", .pods = 1, .spread_replicas = Spread{"aisle"}}, "aisle");
  CheckChildRefused({.name = "a", .required = "rack", .groups = {Leaf("b", 1, 1, "block")}},
                    "block");
  const AffinityTerm not_a_number{{"tier", LabelOperator::kGt, {"high"}}};
  CheckChildRefused({.name = "a", .pods = 1, .node_affinity = {not_a_number}}, "tier");
  CheckChildRefused({.name = "a", .pods = 1, .requests = {{"pods", 1}}}, "pods");
}

TEST_CASE("A gang with a malformed device rule is refused") {
  constexpr DeviceRule kRule = DeviceRule::kPreferred;
  CheckChildRefused({.name = "a", .pods = 1, .device_domain = DeviceRule{3}},
                    "deviceDomain: unknown rule 3");
  CheckChildRefused({.name = "a", .pods = 1, .fabric = DeviceRule{-1}}, "fabric: unknown rule -1");
  CheckChildRefused({.name = "a", .device_domain = kRule, .groups = {Leaf("b", 1, 1)}},
                    "deviceDomain belongs on a leaf");
  CheckChildRefused({.name = "a", .pods = 1, .device_resources = {"gpu"}}, "neither");
  CheckChildRefused({.name = "a", .pods = 1, .fabric = kRule, .device_resources = {""}}, "no name");
  CheckChildRefused({.name = "a", .pods = 1, .fabric = kRule, .device_resources = {"x", "y", "x"}},
                    R"("x" is repeated)");
}

TEST_CASE("Malformed options are refused") {
  CheckGangRefused(Leaf("gang", 1, 1), "nobody", {.masks = {{.group = "nobody"}}});
  CheckGangRefused(Leaf("gang", 1, 1), "budget", {.budget = -1});
}

TEST_CASE("A gang past a limit is refused") {
  constexpr std::int64_t kHuge = std::numeric_limits<std::int64_t>::max();
  CheckChildRefused(Leaf("wide", limits::kGangPods + 1, 1), "limit");
  CheckChildRefused({.name = "wide", .replicas = 1001, .pods = 1000}, "limit");
  CheckChildRefused({.name = "overflows", .replicas = kHuge, .pods = kHuge}, "limit");

  const Group wrapped{.name = "b", .groups = {Leaf("c", 1, 1)}};
  CheckChildRefused({.name = "a", .replicas = limits::kGangPods, .groups = {wrapped}}, "limit");

  std::vector<Group> shapes = Numbered(limits::kGangShapes + 1, Leaf("shape", 1, 1));
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    shapes[i].requests["gpu"] = static_cast<std::int64_t>(i);
  }
  CheckGangRefused({.name = "gang", .groups = shapes}, "limit");

  Group deep = Leaf("leaf", 1, 1);
  for (int depth = 1; depth < limits::kGangDepth; ++depth) deep = {.name = "g", .groups = {deep}};
  CHECK(PlacedOn(Racks({{"b0", "r0", {1}}}), {deep}).pods.size() == 1);
  CheckChildRefused(deep, "limit");
}

TEST_CASE("A session takes only sound pod changes") {
  Session session = Open(Racks({{"b0", "r0", {8}}}));
  Changes batch{.pods = {GpuPod("sound", "b0-r0-0", 1)}};
  SECTION("no nodes") { batch.nodes = {{.name = "new"}}; }
  SECTION("no removed nodes") { batch.removed_nodes = {"b0-r0-0"}; }
  SECTION("no topologies") { batch.topologies.emplace(); }
  SECTION("no malformed pod") { batch.pods.push_back(GpuPod("minus", "b0-r0-0", -1)); }
  SECTION("no name twice") { batch.pods.push_back(GpuPod("sound", "b0-r0-0", 2)); }
  CHECK(absl::IsInvalidArgument(session.Update(batch)));
  CHECK(FreeGpus(session) == 8);
}

}  // namespace
}  // namespace gangfit::test
