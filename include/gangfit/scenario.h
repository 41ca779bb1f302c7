// The scenario format, gangfit/v1: a cluster and the gangs to place on it. docs/format.md has the
// keys.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/cluster.h"
#include "gangfit/document.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "gangfit/plan.h"

namespace gangfit {

struct GangRequest {
  Gang gang;
  PlaceOptions options;  // the deadline and the cancel flag are not stored
};

struct Scenario {
  std::vector<Topology> topologies;
  std::vector<Node> nodes;
  std::vector<Pod> running;
  std::vector<GangRequest> gangs;
  std::map<std::string, PartitionTable> partition_tables;
  std::map<std::string, TemplateTable> template_tables;
  std::optional<std::vector<MixEntry>> mix;
};

// Reads one JSON document. An unknown key is InvalidArgument, as is any other fault of form. What
// the values mean is checked later, by Cluster::Update and Session::Place.
absl::StatusOr<Scenario> ReadScenario(std::string_view json);

// The same for a parsed document, whose status then has any fault. Lists keep their order.
Scenario ReadScenario(const Field& root);

// The leaf that `member` belongs to by its group and index, or null if the gang has no such pod.
const Group* FindLeaf(const Gang& gang, const Pod& member);

// ReadScenario gives back an equal scenario, but for the nodes' `uid` and `resource_version`. In
// each ToJson, bytes that are not UTF-8 become U+FFFD.
std::string ToJson(const Scenario& scenario);

// One entry of `gangs` in the output of `gangfit plan --json`.
std::string ToJson(const Plan& plan);

std::string ToJson(const ClusterStats& stats);
std::string ToJson(const DeviceStatus& status);
std::string ToJson(const DevicePolicy& policy);

// An object with just the `links` of a node.
std::string ToJson(const std::vector<DeviceLink>& links);

}  // namespace gangfit
