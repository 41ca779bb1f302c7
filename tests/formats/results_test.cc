// The JSON of rounds, commitments and a cluster's statistics, whose keys the bindings decode.
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "gangfit/commit.h"
#include "gangfit/scenario.h"
#include "nlohmann/json.hpp"
#include "tests/support/catch.h"

namespace gangfit::formats_test {
namespace {

using nlohmann::json;

TEST_CASE("a round's JSON has its faults, and what a commit needs of each plan") {
  const Hold hold{.gang = "g", .nodes = {"n"}, .until = absl::UnixEpoch(), .pool = "away"};
  const json round =
      json::parse(ToJson(Round{.gangs = {{.needs_releasing = true, .earlier_hold = hold}, {}},
                               .faults = {{FaultKind::kPod, "p", "why"}}}));
  CHECK(round.at("faults") == json::parse(R"([{"kind": "pod", "name": "p", "message": "why"}])"));
  const json& gangs = round.at("gangs");
  CHECK(gangs.at(0).at("needsReleasing") == true);
  CHECK(gangs.at(0).at("earlierHold") == json::parse(R"({"gang": "g", "priority": 0,
      "nodes": ["n"], "until": "1970-01-01T00:00:00Z", "pool": "away"})"));
  CHECK(!gangs.at(1).contains("needsReleasing"));
  CHECK(!gangs.at(1).contains("earlierHold"));
  CHECK(!json::parse(ToJson(Round())).contains("faults"));
}

TEST_CASE("the JSON of a cluster's statistics lists what could leak") {
  const absl::Time later = absl::FromUnixSeconds(90);
  const json stats = json::parse(ToJson(ClusterStats{
      .reservations = {{ReservationId{7}, "g", {{"g-0", "n", {"old"}, true, later}, {"g-1", "n"}}}},
      .holds = {{.gang = "h", .nodes = {"n"}, .until = later}},
      .gangs = {{"g", 2, true, "q", "away", -5}, {"sent"}},
      .victims = {"old"}}));
  CHECK(stats.at("reservations") == json::parse(R"([{"id": 7, "gang": "g", "pods": [
      {"name": "g-0", "node": "n", "waitsFor": ["old"], "evicted": true,
       "deadline": "1970-01-01T00:01:30Z"},
      {"name": "g-1", "node": "n"}]}])"));
  CHECK(stats.at("holds").at(0).at("gang") == "h");
  CHECK(stats.at("gangs") == json::parse(R"([
      {"name": "g", "pods": 2, "reserved": true, "queue": "q", "pool": "away", "priority": -5},
      {"name": "sent", "pods": 0}])"));
  CHECK(stats.at("victims") == json::array({"old"}));
  CHECK(!json::parse(ToJson(ClusterStats())).contains("reservations"));
}

}  // namespace
}  // namespace gangfit::formats_test
