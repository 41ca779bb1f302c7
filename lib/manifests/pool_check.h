// Finds where the input names a pool or a queue that a round would refuse.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "gangfit/cluster.h"
#include "gangfit/pools.h"
#include "lib/manifests/dialect.h"

namespace gangfit::manifests {

// What a round says of the setup on a cluster of just these objects, as a refusal at `origin`.
inline absl::Status TryRound(const PoolSetup& setup, const Changes& objects, const Origin& origin) {
  Cluster scratch;
  absl::Status status = scratch.Update(objects);
  absl::StatusOr<Session> session = scratch.OpenSession();
  if (status.ok()) status = session.ok() ? session->RunRound(setup, {}).status() : session.status();
  return absl::IsInvalidArgument(status) ? origin.Refusal(std::string(status.message())) : status;
}

// The core says what is wrong, but not where it was read. So a refused setup is tried again with
// fewer entries, until the last of them is the culprit.
inline absl::Status CheckSetup(const PoolSetup& setup, const Collection& read) {
  absl::Status status = TryRound(setup, {}, {});
  if (status.ok()) return status;
  const auto is_refused = [](const PoolSetup& part) { return !TryRound(part, {}, {}).ok(); };
  if (is_refused({.fair_share = setup.fair_share}))
    return TryRound(setup, {}, read.fair_share.origins.at(0));
  PoolSetup part;
  for (const Pool& pool : setup.pools) {
    part.pools.push_back(pool);
    if (is_refused(part)) return TryRound(setup, {}, read.pools.origins[part.pools.size() - 1]);
  }
  for (const Queue& queue : setup.queues) {
    part.queues.push_back(queue);
    if (is_refused(part)) return TryRound(setup, {}, read.queues.origins[part.queues.size() - 1]);
  }
  return status;
}

inline absl::Status CheckPools(const PoolSetup& setup, const Collection& read) {
  absl::Status status = CheckSetup(setup, read);
  std::set<std::pair<std::string, std::string>> tried{{}};  // pools and queues
  for (std::size_t i = 0; status.ok() && i < read.nodes.values.size(); ++i) {
    const Node& node = read.nodes.values[i];
    if (tried.emplace(node.pool, "").second)
      status = TryRound(setup, {.nodes = {{.name = node.name, .pool = node.pool}}},
                        read.nodes.origins[i]);
  }
  for (std::size_t i = 0; status.ok() && i < read.pods.values.size(); ++i) {
    const Pod& pod = read.pods.values[i];
    if (!tried.emplace(pod.pool, pod.queue).second) continue;
    const Pod booked{.name = pod.name, .node = pod.node, .queue = pod.queue, .pool = pod.pool};
    status =
        TryRound(setup, {.nodes = {{.name = pod.node}}, .pods = {booked}}, read.pods.origins[i]);
  }
  return status;
}

}  // namespace gangfit::manifests
