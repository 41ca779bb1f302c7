// Reads files into a cluster and gangs: scenario documents, kubectl's dumps and the manifests of
// Volcano, KAI, Grove and Kueue, in JSON or YAML. Link gangfit::manifests. docs/manifests.md says
// what each kind becomes.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gangfit/cluster.h"
#include "gangfit/model.h"
#include "gangfit/origin.h"
#include "gangfit/pools.h"
#include "gangfit/scenario.h"

namespace gangfit {

// A gang that was read, with what a caller needs to report on it.
struct InputGang {
  GangRequest request;
  Origin origin;                     // where it is defined, for the errors of Session::Place
  std::vector<std::string> ignored;  // its manifest's rules that a plan will not honour
  // The names of the pending pods that came as Pod objects, by their paths without "[0]" and their
  // indexes.
  std::map<std::pair<std::string, std::int32_t>, std::string> pod_names;

  // Returns the name of the pod's Pod object, or the empty string if it has none yet.
  [[nodiscard]] std::string NameOf(const PlacedPod& pod) const;
};

// All that an InputReader has read.
struct Input {
  Changes loaded;                // what the cluster was sent
  std::vector<InputGang> gangs;  // in file order
  PoolSetup pool_setup;
  std::vector<std::string> warnings;  // one line each; every ignored rule has one
};

struct InputOptions {
  bool strict = false;  // refuse a rule that would be ignored
  // The gangs are for Session::RunRound or Session::Admit, so unknown pools and queues are refused.
  // Otherwise the cluster is sent the input's pools, if it has any, and a gang's fallbacks and its
  // queue's limits count as ignored.
  bool for_round = false;
  // The gangs are for Session::Measure, so host ports and anti-affinity also keep their copies
  // apart.
  bool for_measure = false;
  // The cluster's clock. By default a scenario's `now`, or else when the newest device inventory
  // was observed.
  std::optional<absl::Time> now;
  // Node labels, broadest first. They are the first topology, and stand in for any that is named
  // but is not in the input.
  std::vector<std::string> levels;
  // The attribute of a ResourceSlice's devices that names their local domain.
  std::string domain_attribute;
  // With `for_round`: the input is only to be written out again, so it may name pools and queues
  // that it does not declare, as a dump can.
  bool allows_unknown_pools = false;
};

// Takes any number of files, with their documents in any order. Bad input is InvalidArgument and
// names the file and line; after one, the reader only repeats it. Messages quote the input as it
// is, so escape them for a terminal. Running out of memory is ResourceExhausted.
class InputReader {
 public:
  explicit InputReader(InputOptions options = {});
  InputReader(const InputReader&) = delete;
  InputReader& operator=(const InputReader&) = delete;
  InputReader(InputReader&&) = delete;
  InputReader& operator=(InputReader&&) = delete;
  ~InputReader();

  // Reads `text` to its end; messages call it `file`. It keeps only one item of a List in memory at
  // a time. A text with no document is refused unless it `may_be_empty`.
  absl::Status Read(std::istream& text, const std::string& file, bool may_be_empty = false);

  // Sends `cluster` the topologies, nodes and running pods in one batch, and then the Nodes' device
  // inventories, for which it must never have had a node. On bad input the cluster is as it was.
  // Later calls of either method are FailedPrecondition.
  absl::StatusOr<Input> Finish(Cluster& cluster);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
  absl::StatusCode failure_ = absl::StatusCode::kOk;
};

}  // namespace gangfit
