// The commands other than `plan` on manifests, and the samples of those.
#include <string>

#include "nlohmann/json.hpp"
#include "tests/formats/command.h"
#include "tests/formats/input.h"
#include "tests/formats/turns.h"
#include "tests/support/catch.h"

namespace gangfit::formats_test {
namespace {

// The first gang would fill the node, but has a volume that is not in the input.
std::string DoubtfulThenSure() {
  return Racks("a1") +
         Pending("doubtful", 4, "volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]") +
         Deployment("sure", 3, 1);
}

TEST_CASE("in a round an undecided gang takes no room, and the pool's usage is reported") {
  const std::string queues = GENERATE("", "---\n{format: gangfit/v1, queues: [{name: default}]}\n");
  const Result round = Gangfit("round --json -", DoubtfulThenSure() + queues);
  CAPTURE(round.out);
  CHECK(round.status == 1);
  for (const nlohmann::json& gang : round.Gangs()) {
    CHECK(gang.at("verdict") == (gang.at("name") == "sure" ? "placed" : "undecided"));
    CHECK(gang.value("pods", nlohmann::json::array()).size() ==
          (gang.at("name") == "sure" ? 3 : 0));
  }
  CHECK(round.Gangs().size() == 2);
  const nlohmann::json pool = nlohmann::json::parse(round.out).at("pools").at(0);
  CHECK(pool.at("size").at("cpu") == 4);
  CHECK(pool.at("queues").at(0).at("used").at("cpu") == 3);
}

TEST_CASE("admit goes by the empty cluster, and admits no gang that is in doubt") {
  const std::string busy = DoubtfulThenSure() + Running("old", "a1", 4);
  CHECK(Gangfit("admit --gang sure -", busy).status == 0);
  const Result doubtful = Gangfit("admit --gang doubtful --json -", busy);
  CHECK(doubtful.status == 1);
  CheckHas(doubtful.out, "RuleNotEvaluated");
  CHECK(Gangfit("admit -", Racks("a1") + Deployment("web", 5, 1)).status == 1);
}

TEST_CASE("capacity counts copies of a workload, and warns of what it leaves out") {
  const Result result =
      Gangfit("capacity --json -", Racks("a1 a2") + Deployment("web", 3, 1) +
                                       Manifest("example.com/v1 Sweep", "s", PodTemplate(1)));
  CHECK(result.status == 0);
  CHECK(result.Gangs().at(0).at("copies") == 2);
  CheckHas(result.err, "left out: s");
}

TEST_CASE("a converted workload plans as its manifest does, and a rule that is lost is warned of") {
  const std::string text = Racks("a1 b1") + BatchJob("job", 3, 2, "nodeSelector: {rack: b}");
  const Result converted = Gangfit("convert -", text);
  CHECK(converted.err.empty());
  CHECK(Hosts(converted.out) == "b1 b1");
  CheckHas(Gangfit("convert -", text + Manifest("v1 ResourceQuota", "q", "hard: {pods: 1}")).err,
           "its quota");
}

TEST_CASE("a group that waits for its pods is not said to fit nowhere") {
  const std::string member = ", labels: {scheduling.x-k8s.io/pod-group: g}";
  const std::string text = Racks("a1") + Running("p" + member, "a1", 1) + Pending("q" + member, 1) +
                           Manifest("scheduling.x-k8s.io/v1alpha1 PodGroup", "g", "minMember: 3");
  const Result admitted = Gangfit("admit -", text);
  CheckHas(admitted.out, "g: undecided");
  CheckHas(admitted.out, "TooFewPods");
  const Result measured = Gangfit("capacity --json -", text);
  CHECK(measured.Gangs().empty());
  CheckHas(measured.err, "left out: g needs 3 pods");
  const Result converted = Gangfit("convert -", text);
  CheckHas(converted.err, "left out: g needs 3 pods");
  CHECK(Verdicts(converted.out + BatchJob("job", 4, 1)) == "job: 3");
}

TEST_CASE("kinds keeps the resources that are read, by their groups") {
  const Result result = Gangfit("kinds", R"(NAME  SHORTNAMES  APIVERSION  NAMESPACED  KIND
nodes      no   v1                             false  Node
secrets         v1                             true   Secret
jobs            batch/v1                       true   Job
podgroups  pg   scheduling.volcano.sh/v1beta1  true   PodGroup
podgroups       example.com/v1                 true   PodGroup
nodes           metrics.k8s.io/v1beta1         false  NodeMetrics
)");
  CHECK(result.out == "nodes,jobs.batch,podgroups.scheduling.volcano.sh\n");
  CHECK(Gangfit("kinds", "error: no cluster\n").status == 2);
}

TEST_CASE("each sample of manifests gives the verdicts that its comment tells of") {
  const auto [sample, verdicts] = GENERATE(table<std::string, std::string>({
      {"training",
       "pretrain: 2; finetune: 2; distill: 2; tune: 3; allreduce: infeasible InsufficientCapacity"},
      {"serving", "chat-0: 2; chat-1: 2; chat-2: infeasible NoEligibleNode; code: 3; embed: 2"},
      {"quotas",
       "vision/detect: 3; vision/segment: infeasible QueueLimit; render: infeasible QueueLimit; "
       "notebook: infeasible QueueLimit; lab/sweep: 2"},
      {"pod-rules", "store: 4; report: 1; backup: undecided RuleNotEvaluated"},
      {"pod-groups", "serve: 2; etl: waiting TooFewPods; rank: 2"},
  }));
  const std::string path = "examples/samples/" + sample + ".yaml";
  CHECK(Verdicts(Contents(path)) == verdicts);
  for (const std::string command : {"explain ", "round ", "admit ", "capacity ", "convert "}) {
    const Result result = Gangfit(command + path);
    INFO(command << result.err);
    CHECK(result.status <= 1);
  }
}

}  // namespace
}  // namespace gangfit::formats_test
