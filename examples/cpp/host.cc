// A minimal host: it plans a gang, refuses one of the chosen nodes, plans again and commits.
#include <iostream>
#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "gangfit/cluster.h"

namespace {

// Stands for the host's own predicates: volumes, ports and so on.
bool HostAccepts(const std::string& node) { return node != "n1"; }

// r0, with the nodes n0 and n1, and r1, with n2 and n3.
gangfit::Changes TwoRacks() {
  const gangfit::Level rack = {.name = "rack", .key = "example.com/rack"};
  gangfit::Changes changes;
  changes.topologies = {gangfit::Topology{.name = "network", .levels = {rack}}};
  for (int i = 0; i < 4; ++i) {
    changes.nodes.push_back({.name = 'n' + std::to_string(i),
                             .labels = {{rack.key, 'r' + std::to_string(i / 2)}},
                             .allocatable = {{"nvidia.com/gpu", 8}}});
  }
  return changes;
}

// One cycle. Predicates are slow, so they run only on the nodes that a plan chose.
absl::Status Schedule(gangfit::Cluster& cluster, const gangfit::Gang& gang) {
  // Holds and waits end by this clock.
  if (absl::Status status = cluster.Update({.now = absl::Now()}); !status.ok()) return status;
  absl::StatusOr<gangfit::Session> session = cluster.OpenSession();
  if (!session.ok()) return session.status();

  gangfit::NodeMask mask;
  while (true) {
    const absl::StatusOr<gangfit::Plan> plan = session->Place(gang, {.masks = {mask}});
    if (!plan.ok()) return plan.status();
    if (plan->verdict != gangfit::Verdict::kPlaced) return absl::UnavailableError(plan->message);

    bool accepted = true;
    std::vector<std::string> names;
    for (const gangfit::PlacedPod& pod : plan->pods) {
      names.push_back(plan->gang + pod.group + '-' + std::to_string(pod.index));
      const bool fits = HostAccepts(pod.node);
      std::cout << names.back() << " on " << pod.node << (fits ? ": accepted\n" : ": refused\n");
      if (!fits) mask.deny.push_back(pod.node);
      accepted = accepted && fits;
    }
    // Aborted would mean that another session took the room first. After this, evict the
    // commitment's victims, and bind each pod once those that it waits for have gone.
    if (accepted) return cluster.Commit(gang, *plan, names).status();
  }
}

}  // namespace

int main() {
  const gangfit::Gang gang = {
      .root = {
          .name = "train", .pods = 2, .required = "rack", .requests = {{"nvidia.com/gpu", 8}}}};
  gangfit::Cluster cluster;
  absl::Status status = cluster.Update(TwoRacks());
  if (status.ok()) status = Schedule(cluster, gang);
  if (!status.ok()) {
    std::cerr << status << '\n';
    return 1;
  }
  std::cout << "reserved\n";
  return 0;
}
