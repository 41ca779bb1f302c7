// A program of release 1.0 that reads files. It must keep building and running, so never edit it.
#include <iostream>
#include <sstream>

#include "gangfit/manifests.h"

int main() {
  std::istringstream text(R"(
format: gangfit/v1
nodes: [{name: n2, allocatable: {cpu: 1}}, {name: n3, allocatable: {cpu: 1}}]
gangs: [{name: train, pods: 2, requests: {cpu: 1}}]
)");
  gangfit::InputReader reader({.strict = true});
  gangfit::Cluster cluster;
  if (!reader.Read(text, "input.yaml").ok()) return 1;
  const absl::StatusOr<gangfit::Input> input = reader.Finish(cluster);
  absl::StatusOr<gangfit::Session> session = cluster.OpenSession();
  if (!input.ok() || !session.ok() || input->gangs.at(0).origin.line != 4) return 1;
  const gangfit::GangRequest& request = input->gangs[0].request;
  const absl::StatusOr<gangfit::Plan> plan = session->Place(request.gang, request.options);
  if (!plan.ok()) return 1;
  std::cout << "placed on " << plan->pods.at(0).node << " and " << plan->pods.at(1).node << '\n';
}
