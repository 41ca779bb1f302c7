// The scenario format, gangfit/v1: a cluster and the gangs to place on it. docs/format.md has the
// keys.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/advice.h"
#include "gangfit/cluster.h"
#include "gangfit/document.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "gangfit/plan.h"
#include "gangfit/pools.h"

namespace gangfit {

struct Scenario {
  std::vector<Topology> topologies;
  std::vector<Node> nodes;
  std::vector<Pod> running;        // oldest first
  std::vector<GangRequest> gangs;  // the deadline and the cancel flag are not stored
  std::map<std::string, PartitionTable> partition_tables;
  std::map<std::string, TemplateTable> template_tables;
  std::optional<std::vector<MixEntry>> mix;
  std::vector<Group> running_gangs;  // never placed: as Changes::gangs
  PoolSetup pool_setup;
  std::vector<Hold> holds;
  std::optional<absl::Time> now;
};

// Reads one JSON document. An unknown key is InvalidArgument, as is any other fault of form. What
// the values mean is checked later, by Cluster::Update and Session::Place.
absl::StatusOr<Scenario> ReadScenario(std::string_view json);

// The same for a parsed document, whose status then has any fault. Lists keep their order.
Scenario ReadScenario(const Field& root);

// What a running member's entry leaves out, for its leaf and its gang to supply.
struct Omissions {
  static Omissions Of(const Field& entry);
  // Returns false, and changes nothing, if the gang has no such member.
  bool Fill(const Gang& gang, Pod& member) const;

  bool requests = false;
  bool shares = false;
  bool priority = false;
  bool preemptible = false;
  bool queue = false;
};

// ReadScenario gives back an equal scenario, but for the nodes' `uid` and `resource_version`; and
// `started`, which becomes each pod's place by age. In each ToJson, bytes that are not UTF-8 become
// U+FFFD.
std::string ToJson(const Scenario& scenario);

// One entry of `gangs` in the output of `gangfit plan --json`.
std::string ToJson(const Plan& plan);

// The output of `gangfit round --json`, and a list like its `gangs`.
std::string ToJson(const Round& round);
std::string ToJson(const std::vector<PoolPlan>& plans);

// One entry of `gangs` in the output of `gangfit explain --json` and `gangfit capacity --json`.
std::string ToJson(const Explanation& explanation);
std::string ToJson(const Capacity& capacity);

std::string ToJson(const ClusterStats& stats);
std::string ToJson(const DeviceStatus& status);
std::string ToJson(const DevicePolicy& policy);

// An object with just the `links` of a node.
std::string ToJson(const std::vector<DeviceLink>& links);

}  // namespace gangfit
