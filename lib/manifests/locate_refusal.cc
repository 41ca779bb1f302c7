#include "lib/manifests/locate_refusal.h"

#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gangfit/changes.h"
#include "gangfit/cluster.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/model.h"
#include "gangfit/origin.h"
#include "gangfit/pools.h"
#include "gangfit/session.h"
#include "lib/manifests/common/collection.h"

namespace gangfit::manifests {
namespace {

// Runs an empty round on a cluster of just these objects, and returns its refusal or its first
// fault at `origin`.
absl::Status TryRound(const PoolSetup& setup, const Changes& objects, const Origin& origin) {
  Cluster scratch;
  absl::Status status = scratch.Update(objects);
  absl::StatusOr<Session> session = scratch.OpenSession();
  status.Update(session.status());
  if (status.ok()) {
    const absl::StatusOr<Round> round = session->RunRound(setup, {});
    if (round.ok() && !round->faults.empty()) return origin.Refusal(round->faults.front().message);
    status = round.status();
  }
  return absl::IsInvalidArgument(status) ? origin.Refusal(std::string(status.message())) : status;
}

}  // namespace

// The core says what is wrong, but not where it was read. So a refused setup is tried again with
// fewer entries, until the last of them is the culprit.
absl::Status CheckSetup(const PoolSetup& setup, const Collection& read) {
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

absl::Status LocateRefusal(const absl::Status& refusal, const Changes& batch,
                           const Collection& read) {
  Cluster scratch;
  absl::Status located;
  const auto send = [&](const Changes& changes, const Origin& origin) {
    if (!located.ok()) return;
    const absl::Status status = scratch.Update(changes);
    if (!status.ok()) located = origin.Refusal(detail::CauseOf(status));
  };
  scratch.Update({.device_settings = batch.device_settings}).IgnoreError();
  const Changes sharing{.partition_tables = batch.partition_tables,
                        .template_tables = batch.template_tables,
                        .mix = batch.mix};
  if (absl::Status status = scratch.Update(sharing); !status.ok()) return status;
  std::vector<Topology> topologies;
  for (std::size_t i = 0; located.ok() && batch.topologies && i < batch.topologies->size(); ++i) {
    topologies.push_back((*batch.topologies)[i]);
    send({.topologies = topologies}, read.topologies.origins[i]);
  }
  for (std::size_t i = 0; i < batch.nodes.size(); ++i) {
    send({.nodes = {batch.nodes[i]}}, read.nodes.origins[i]);
  }
  for (std::size_t i = 0; i < batch.pods.size(); ++i) {
    send({.pods = {batch.pods[i]}}, read.pods.origins[i]);
  }
  for (std::size_t i = 0; i < batch.gangs.size(); ++i)
    send({.gangs = {batch.gangs[i]}}, read.running_gangs.origins[i]);
  for (std::size_t i = 0; i < batch.holds.size(); ++i)
    send({.holds = {batch.holds[i]}}, read.holds.origins[i]);
  for (std::size_t i = 0; i < batch.disruption_budgets.size(); ++i)
    send({.disruption_budgets = {batch.disruption_budgets[i]}}, read.disruption_budgets.origins[i]);
  return located.ok() ? refusal : located;
}

absl::Status CheckBookings(const PoolSetup& setup, const Collection& read) {
  absl::Status status;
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

absl::Status CheckPoolsOfGangs(const PoolSetup& setup, const Collection& read) {
  std::set<std::string> known;
  for (const Pool& pool : setup.pools) known.insert(pool.name);
  for (const auto& [sequence, input] : read.gangs) {
    const Gang& gang = input.request.gang;
    for (const std::string& pool : gang.pools) {
      if (!known.contains(pool))
        return input.origin.Refusal(
            detail::Format(R"(gang "{}": unknown pool "{}")", gang.root.name, pool));
    }
  }
  return absl::OkStatus();
}

}  // namespace gangfit::manifests
