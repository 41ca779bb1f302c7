// What a host sends to keep a cluster up to date.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "gangfit/pools.h"
#include "gangfit/sharing.h"

namespace gangfit {

// One batch, applied whole or not at all. Removals go first, and an unknown name among them is no
// error. A node or pod replaces the one of its name; a name twice in `nodes` or `pods` is refused.
struct Changes {
  // Replaces all topologies. An empty list stands for one topology with the single level "host".
  std::optional<std::vector<Topology>> topologies;
  std::vector<Node> nodes;
  std::vector<Pod> pods;
  std::vector<std::string> removed_nodes;  // their pods are kept aside
  std::vector<std::string> removed_pods;
  std::optional<DeviceSettings> device_settings;  // only until the cluster has had a node
  // Moves the cluster's clock, which starts at 1970 and never goes back. Facts go stale, holds and
  // waits end, and the ledger's deadlines pass only by this. limits.h says how far it may go.
  std::optional<absl::Time> now;

  // Added to those that the cluster has, which cannot change.
  std::map<std::string, PartitionTable> partition_tables;
  std::map<std::string, TemplateTable> template_tables;
  // Replaces the requests to expect. While there are none, they are those of the cluster's pods.
  std::optional<std::vector<MixEntry>> mix;

  // The roots of gangs that run, so that eviction leaves none in part: a member of a gang that is
  // not known goes singly. Their `exclusive` and `together` bind others only once they are sent
  // here. Those, `topology`, names, counts and minimums are all that is kept. Each replaces that of
  // its name.
  std::vector<Group> gangs;
  std::vector<std::string> removed_gangs;

  std::vector<Hold> holds;                 // each replaces that of its gang
  std::vector<std::string> removed_holds;  // by gang

  std::vector<DisruptionBudget> disruption_budgets;  // each replaces that of its name
  std::vector<std::string> removed_disruption_budgets;

  // Replaces the pools that Place, Check and Commit keep a gang to. A round is given its own.
  std::optional<PoolSetup> pool_setup;
};

}  // namespace gangfit
