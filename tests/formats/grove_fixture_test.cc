// The Go module capi/go/grove is tested on the same files, which keeps the two translations equal.
#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "gangfit/manifests.h"
#include "gangfit/model.h"
#include "gangfit/scenario.h"
#include "tests/formats/input.h"
#include "tests/support/catch.h"

namespace gangfit::formats_test {
namespace {

using Json = nlohmann::json;

std::string Fixture(const std::string& name) {
  const std::ifstream file("tests/formats/testdata/grove/" + name);
  INFO(name);
  REQUIRE(file.is_open());
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

TEST_CASE("The Grove fixture's manifests give its gangs") {
  for (const std::string name : {"serving", "requests", "ignored"}) {
    INFO(name);
    const Json expected = Json::parse(Fixture(name + ".json"));
    // This reader honours host ports, which the Go module leaves to its host's predicates.
    std::vector<std::string> ignored = expected.at("ignored");
    std::erase_if(ignored, [](const std::string& rule) {
      return rule.find("hostPort") != std::string::npos;
    });
    Input input = Read({Fixture(name + ".yaml")});
    Scenario scenario{.topologies = input.loaded.topologies.value_or(std::vector<Topology>())};
    for (InputGang& gang : input.gangs) {
      scenario.gangs.push_back(gang.request);
      std::sort(gang.ignored.begin(), gang.ignored.end());
      CHECK(gang.ignored == ignored);
    }
    const Json actual = Json::parse(ToJson(scenario));
    CHECK(actual.at("topologies").dump() == expected.at("topologies").dump());
    CHECK(actual.at("gangs").dump() == expected.at("gangs").dump());
  }
}

TEST_CASE("The Grove fixture's refusals name their field") {
  const std::string manifests = Fixture("serving.yaml");
  const Json refusals = Json::parse(Fixture("refusals.json"));
  REQUIRE(!refusals.empty());
  for (const Json& refusal : refusals) {
    INFO(refusal.dump());
    const auto text = [&](const char* key) { return refusal.at(key).get<std::string>(); };
    CheckRefused(TryRead({Replace(manifests, text("from"), text("to"))}), text("field"));
  }
}

}  // namespace
}  // namespace gangfit::formats_test
