// Volcano's and KAI's queues, and ResourceQuotas. kueue_test.cc has Kueue's.
#include <string>

#include "fmt/format.h"
#include "tests/formats/command.h"
#include "tests/formats/input.h"
#include "tests/formats/turns.h"
#include "tests/support/catch.h"

namespace gangfit::formats_test {
namespace {

std::string VolcanoQueue(const std::string& name, const std::string& spec,
                         const std::string& status = "") {
  return Manifest("scheduling.volcano.sh/v1beta1 Queue", name, spec, status);
}

std::string KaiQueue(const std::string& name, int quota, int limit, const std::string& spec = "") {
  return Manifest(
      "scheduling.run.ai/v2 Queue", name,
      fmt::format("resources: {{cpu: {{quota: {}, limit: {}}}}}, {}", quota, limit, spec));
}

TEST_CASE("a quota bars a minimum, trims the pods above it, and counts those that run") {
  // Each quota is of three CPUs.
  const auto [quota, metadata] = GENERATE(table<std::string, std::string>({
      {VolcanoQueue("q", "capability: {cpu: 3}"),
       ", annotations: {scheduling.volcano.sh/queue-name: q}"},
      {VolcanoQueue("q", "parent: top") + VolcanoQueue("top", "capability: {cpu: 3}"),
       ", annotations: {scheduling.volcano.sh/queue-name: q}"},
      {KaiQueue("q", 0, 3000), ", labels: {kai.scheduler/queue: q}"},
      {KaiQueue("q", -1, -1, "parentQueue: top") + KaiQueue("top", 0, 3000),
       ", labels: {kai.scheduler/queue: q}"},
      {Manifest("v1 ResourceQuota", "q", "hard: {requests.cpu: 3}"), ""},
      {Manifest("v1 ResourceQuota", "q", "hard: {pods: 3}"), ""},
  }));
  CAPTURE(quota);
  const std::string nodes = Racks("a1 a2");
  const std::string text = nodes + quota;
  CHECK(Verdicts(text + Deployment("web" + metadata, 3, 1)) == "web: 3");
  CHECK(Verdicts(text + Deployment("web" + metadata, 4, 1)) == "web: infeasible QueueLimit");
  CHECK(Verdicts(text + BatchJob("job" + metadata, 5, 1)) == "job: 3");
  CHECK(Verdicts(text + BatchJob("job" + metadata, 5, 1) + Running("old" + metadata, "a1", 1)) ==
        "job: 2");
  CHECK(Verdicts(text + Deployment("x" + metadata, 2, 1) + Deployment("y" + metadata, 2, 1)) ==
        "x: 2; y: infeasible QueueLimit");
  CHECK(Verdicts(nodes + Deployment("web" + metadata, 4, 1)) == "web: 4");
}

TEST_CASE("a queue that is missing among others is named") {
  const auto [queue, key] = GENERATE(table<std::string, std::string>({
      {VolcanoQueue("q", ""), "annotations: {scheduling.volcano.sh/queue-name"},
      {KaiQueue("q", -1, -1), "labels: {kai.scheduler/queue"},
  }));
  const std::string job = Racks("a1") + BatchJob("job, " + key + ": qq}", 1, 1);
  const Result mistyped = Gangfit("plan -", job + queue);
  CHECK(mistyped.status == 0);
  CheckHas(mistyped.err, R"(the input has other Queues, but not "qq")");
  CHECK(Gangfit("plan -", job).err.find("Queues") == std::string::npos);
}

TEST_CASE("a closed Volcano queue starts nothing") {
  CHECK(Verdicts(Racks("a1") + VolcanoQueue("default", "", "state: Closed") +
                 BatchJob("job", 1, 1, "schedulerName: volcano")) == "job: infeasible QueueLimit");
}

TEST_CASE("under KAI only preemptible pods may go over their queue's quota") {
  const auto job = [](const std::string& spec) {
    return Racks("a1") + KaiQueue("q", 2000, -1) +
           BatchJob("job, labels: {kai.scheduler/queue: q}", 4, 1, spec);
  };
  CHECK(Verdicts(job("priority: 99")) == "job: 4");
  CHECK(Verdicts(job("priority: 100")) == "job: 2");
}

TEST_CASE("a ResourceQuota binds its own namespace and scope, and goes by its status") {
  const auto quota = [](const std::string& spec, const std::string& status = "") {
    return Racks("a1") + Manifest("v1 ResourceQuota", "q", "hard: {cpu: 3}, " + spec, status);
  };
  CHECK(Verdicts(quota("") + BatchJob("job, namespace: x", 4, 1)) == "x/job: 4");
  CHECK(Verdicts(quota("", "used: {cpu: 2}") + BatchJob("job", 4, 1)) == "job: 1");
  CHECK(Verdicts(quota("scopes: [Terminating]") + BatchJob("job", 4, 1)) == "job: 4");
  CHECK(Verdicts(quota("scopes: [Terminating]") +
                 BatchJob("job", 4, 1, "activeDeadlineSeconds: 60")) == "job: 3");
  // A pod that exists has been charged already.
  CHECK(Verdicts(quota("", "used: {cpu: 3}") + Pending("p, uid: u", 3)) == "p: 1");
  // The API server refuses a pod that does not say how much it takes.
  CHECK(Verdicts(quota("") + Manifest("batch/v1 Job", "job", "template: {spec: {$pod()}}")) ==
        "job: infeasible QueueLimit");
}

TEST_CASE("a ResourceQuota goes by the default priority class, and says what it cannot count") {
  const std::string gang = Racks("a1") + Deployment("web", 1, 1);
  CHECK(Verdicts(gang +
                 "---\n{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: "
                 "usual}, value: 1, globalDefault: true}\n" +
                 Manifest("v1 ResourceQuota", "q",
                          "hard: {pods: 0}, scopeSelector: {matchExpressions: [{scopeName: "
                          "PriorityClass, operator: In, values: [usual]}]}")) ==
        "web: infeasible QueueLimit");
  const std::string limits =
      Manifest("v1 ResourceQuota", "q", "hard: {limits.cpu: 3}", "used: {limits.cpu: 2}");
  CHECK(Verdicts(gang + limits) == "web: 1");
  CHECK(Verdicts(gang + Replace(limits, "cpu: 2", "cpu: 3")) == "web: infeasible QueueLimit");
  CHECK(Verdicts(gang + Running("old", "a1", 1) +
                 Manifest("v1 ResourceQuota", "q", "hard: {limits.cpu: 3}")) ==
        "web: undecided RuleNotEvaluated");
}

}  // namespace
}  // namespace gangfit::formats_test
