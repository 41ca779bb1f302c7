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
  for (const std::string name : {"serving", "requests"}) {
    INFO(name);
    const Json expected = Json::parse(Fixture(name + ".json"));
    const std::vector<std::string> ignored = expected.at("ignored");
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

// The Go module sees no cluster, so it lists more of these than this reader does.
TEST_CASE("The Grove fixture's odd rules are each honoured or listed") {
  InputGang gang = Read({Fixture("ignored.yaml")}).gangs.at(0);
  std::sort(gang.ignored.begin(), gang.ignored.end());
  CHECK(gang.ignored ==
        std::vector<std::string>{
            "PriorityClass absent (not in the input; add priorityclasses)",
            "annotation kai.scheduler/topology", "pair/social: preferred nodeAffinity",
            "pair/social: preferred podAffinity", "pair/social: preferred podAntiAffinity",
            "pair: annotation grove.io/mnnvl-group", "pair: resourceSharing", "resourceSharing",
            "tied: PersistentVolumeClaim weights (not in the input; add persistentvolumeclaims)",
            "tied: RuntimeClass kata (not in the input; add runtimeclasses)",
            "tied: resourceClaims", "tied: resourceSharing"});
  CHECK(gang.ruling.value_or(Plan()).reason == Reason::kTooFewPods);  // for the scheduling gate
  const Group& social = gang.request.gang.root.groups.at(0).groups.at(0);
  CHECK(social.shares.at(0).memory_percent == 50);
  CHECK(social.node_affinity.at(0).at(0).values == std::vector<std::string>{"n0"});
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
