// A program of release 1.1 that reads files. It must keep building and running, so never edit it.
#include <cstdlib>
#include <iostream>
#include <map>
#include <sstream>
#include <string>
#include <utility>

#include "gangfit/manifests.h"

namespace {

// A pod of web takes half of n2. The pending pods come oldest first.
constexpr const char* kCluster = R"(
{apiVersion: v1, kind: Node, metadata: {name: n2}, status: {allocatable: {cpu: 2}}}
---
{apiVersion: v1, kind: Node, metadata: {name: n3}, status: {allocatable: {cpu: 3}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-a
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]
spec: {nodeName: n2, containers: [{name: main, resources: {requests: {cpu: 1}}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: first, creationTimestamp: "2026-03-01T09:00:00Z"}
spec: {containers: [{name: main, resources: {requests: {cpu: 3}}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: second, creationTimestamp: "2026-03-01T09:01:00Z"}
spec: {containers: [{name: main, resources: {requests: {cpu: 2}}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: gated, creationTimestamp: "2026-03-01T09:02:00Z"}
spec: {schedulingGates: [{name: example.com/later}], containers: [{name: main}]}
---
apiVersion: v1
kind: Pod
metadata: {name: stored, creationTimestamp: "2026-03-01T09:03:00Z"}
spec:
  containers: [{name: main}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: missing}}]
)";

void Expect(bool holds, const std::string& what) {
  if (holds) return;
  std::cerr << "does not hold: " << what << '\n';
  std::exit(1);
}

template <typename T>
T Ok(absl::StatusOr<T> result) {
  Expect(result.ok(), result.status().ToString());
  return *std::move(result);
}

}  // namespace

int main() {
  std::istringstream text(kCluster);
  gangfit::InputReader reader({.for_turns = true, .for_moves = true});
  gangfit::Cluster cluster;
  Expect(reader.Read(text, "cluster.yaml").ok(), "the file is read");
  const gangfit::Input input = Ok(reader.Finish(cluster));
  gangfit::Session session = Ok(cluster.OpenSession());

  std::map<std::string, gangfit::Turn> turns;
  for (const gangfit::Turn& turn :
       Ok(gangfit::PlaceInTurns(input, session, {.explain = true, .preempt = false})))
    turns[turn.gang->request.gang.root.name] = turn;
  const auto plan = [&](const std::string& name) { return turns.at(name).explanation.plan; };
  Expect(plan("first").verdict == gangfit::Verdict::kPlaced, "the oldest goes first");
  Expect(plan("second").verdict == gangfit::Verdict::kInfeasible, "the next finds its room taken");
  Expect(turns.at("second").fits_alone && turns.at("second").unevaluated_rule.empty(),
         "it would fit alone");
  Expect(plan("gated").reason == gangfit::Reason::kTooFewPods && turns.at("gated").gang->ruling,
         "a gated pod waits");
  const gangfit::InputGang& stored = *turns.at("stored").gang;
  Expect(plan("stored").reason == gangfit::Reason::kRuleNotEvaluated && stored.may_be_barred &&
             !stored.may_be_let_in,
         "a volume that is not in the input leaves the verdict open");

  const gangfit::MovePlan moves = Ok(gangfit::PlanMoves(input, session, {.empty = {"n2"}}));
  const gangfit::MovedPod& moved = moves.steps.at(0).pods.at(0);
  Expect(moved.pod == "web-a" && moved.to == "n3", "a ReplicaSet's pod moves");
  std::cout << "placed on " << plan("first").pods.at(0).node << '\n';
}
