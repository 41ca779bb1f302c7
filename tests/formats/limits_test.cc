// The command refuses input past each limit by name, within 1 GiB of address space.
// `formats_test '[limits]'` also prints how long each refusal takes.
#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>

#include "fmt/format.h"
#include "gangfit/limits.h"
#include "tests/formats/command.h"
#include "tests/formats/input.h"

#ifndef GANGFIT_SANITIZED  // the sanitizers reserve terabytes

namespace gangfit::formats_test {
namespace {

// In each of its copies, a # becomes the copy's number.
std::string Repeated(std::int64_t count, std::string_view pattern, std::string_view between = ",") {
  std::string text;
  for (std::int64_t i = 0; i < count; ++i) {
    if (i > 0) text += between;
    for (const char c : pattern) text += c == '#' ? std::to_string(i) : std::string(1, c);
  }
  return text;
}

std::string ScenarioWith(const std::string& keys) {
  return R"({"format": "gangfit/v1", )" + keys + "}";
}

std::string GangWith(const std::string& keys) {
  return ScenarioWith(R"("gangs": [{"name": "g", )" + keys + "}]");
}

std::string NodeWith(const std::string& keys) {
  return ScenarioWith(R"("nodes": [{"name": "n", )" + keys + "}]");
}

void CheckPastLimit(std::string_view what, std::int64_t limit, const std::string& input) {
  INFO(what);
  const Result result = Gangfit("plan -", input, "ulimit -v 1048576; ");
  CHECK(result.status == 2);
  CheckHas(result.err, fmt::format("limit of {}", limit));
  std::cout << fmt::format("{:>32}: refused in {:.2f} s\n", what, result.seconds);
}

TEST_CASE("a cluster past a limit is refused", "[limits]") {
  using namespace limits;
  const std::string node =
      R"({"name": "#", "labels": {"a": "\"]}"}, "allocatable": {"cpu": 1, "memory": 1}})";
  CheckPastLimit("nodes", kNodes, ScenarioWith("\"nodes\": [" + Repeated(kNodes + 1, node) + "]"));
  CheckPastLimit(
      "nodes, after a comment", kNodes,
      ScenarioWith("/**/ \"nodes\": [" + Repeated(kNodes + 1, R"({"name": "#"})") + "]"));
  CheckPastLimit("Node objects", kNodes,
                 R"({"apiVersion": "v1", "kind": "NodeList", "items": [)" +
                     Repeated(kNodes + 1, R"({"metadata": {"name": "#"}})") + "]}");
  CheckPastLimit("levels", kLevels,
                 ScenarioWith(R"("topologies": [{"name": "t", "levels": [)" +
                              Repeated(kLevels + 1, R"({"name": "l#", "key": "k#"})") + "]}]"));
  CheckPastLimit("topologies", kTopologies,
                 ScenarioWith("\"topologies\": [" +
                              Repeated(kTopologies + 1,
                                       R"({"name": "t#", "levels": [{"name": "l", "key": "k"}]})") +
                              "]"));
  CheckPastLimit("resource names", kResourceNames,
                 NodeWith("\"allocatable\": {" + Repeated(100'000, R"("r#": 1)") + "}"));
  CheckPastLimit(
      "devices", kNodeDevices,
      NodeWith("\"devices\": [" + Repeated(100'000, R"({"id": "#", "resource": "gpu"})") + "]"));
}

TEST_CASE("a gang past a limit is refused", "[limits]") {
  using namespace limits;
  const auto nested = [](std::int64_t depth, const std::string& keys) {
    return GangWith(Repeated(depth, R"("groups": [{"name": "g", )" + keys, "") + R"("pods": 1)" +
                    Repeated(depth, "}]", ""));
  };
  CheckPastLimit("depth of a gang", kGangDepth, nested(kGangDepth, ""));
  CheckPastLimit("pods", kGangPods, GangWith(R"("pods": 1000001)"));
  CheckPastLimit("pods, by replicas of replicas", kGangPods, nested(15, R"("replicas": 1000, )"));
  CheckPastLimit(
      "shapes", kGangShapes,
      GangWith("\"groups\": [" +
               Repeated(20'000, R"({"name": "#", "pods": 1, "requests": {"cpu": #}})") + "]"));
  CheckPastLimit(
      "shapes, by masks", kGangShapes,
      GangWith("\"groups\": [" + Repeated(40'000, R"({"name": "#", "pods": 1})") +
               "], \"masks\": [" + Repeated(40'000, R"({"group": "#", "deny": ["n"]})") + "]"));
  CheckPastLimit("tolerations", kPodTolerations,
                 GangWith(R"("pods": 1, "tolerations": [)" +
                          Repeated(kPodTolerations + 1, R"({"key": "#"})") + "]"));
  CheckPastLimit(
      "node affinity", kPodAffinities,
      GangWith(R"("pods": 1, "nodeAffinity": [)" +
               Repeated(kPodAffinities + 1, R"([{"key": "#", "operator": "Exists"}])") + "]"));
  CheckPastLimit("spares", kSpares, GangWith(R"("pods": 1, "spares": 65)"));
}

TEST_CASE("a document past a limit is refused", "[limits]") {
  using namespace limits;
  CheckPastLimit("depth of JSON", kDocumentDepth, Repeated(1'000'000, R"({"a": )", ""));
  CheckPastLimit("depth of YAML", kDocumentDepth, "a: " + std::string(1'000'000, '['));
  CheckPastLimit("depth of YAML blocks", kDocumentDepth, Repeated(1'000'000, "- ", ""));

  const auto bomb = [](std::string text, std::string_view line) {
    for (int i = 1; i < 40; ++i)
      text += fmt::format(fmt::runtime(line), fmt::arg("own", i), fmt::arg("last", i - 1));
    return text;
  };
  CheckPastLimit("aliases of lists", kAliasMebibytes,
                 bomb("a0: &0 [x]\n", "a{own}: &{own} [*{last}, *{last}, *{last}]\n"));
  CheckPastLimit("aliases of merged maps", kAliasMebibytes,
                 bomb("a0: &0 {x: y}\n", "a{own}: &{own} {{<<: *{last}, k{own}: [*{last}]}}\n"));
  CheckPastLimit("aliases of a long text", kAliasMebibytes,
                 "a: &a " + std::string(1'000'000, 'x') + "\nb: [" + Repeated(10'000, "*a") + "]");
}

}  // namespace
}  // namespace gangfit::formats_test

#endif
