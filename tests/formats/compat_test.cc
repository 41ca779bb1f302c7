// The files that each release stored, and what its command printed for them.
#include <cstddef>
#include <string>

#include "fmt/format.h"
#include "nlohmann/json.hpp"
#include "tests/formats/command.h"
#include "tests/support/catch.h"

namespace gangfit::formats_test {
namespace {

nlohmann::json Stored(const std::string& name) {
  return nlohmann::json::parse(Contents("tests/compat/" + name + ".json"));
}

TEST_CASE("a released scenario opens whole") {
  const std::string name = GENERATE("v1/scenario", "v1/lifetime", "v1_1/scenario", "v1_1/moves");
  const Result result = Gangfit(fmt::format("convert tests/compat/{}.json", name));
  REQUIRE(result.status == 0);
  for (const nlohmann::json& change :
       nlohmann::json::diff(Stored(name), nlohmann::json::parse(result.out))) {
    INFO(change);
    CHECK(change.at("op") == "add");
  }
}

// A better search may choose other nodes and devices, and messages may be reworded.
bool MayChange(const std::string& key) {
  return key == "work" || key == "message" || key == "node" || key == "nodes" || key == "id" ||
         key == "start" || key == "to" || key == "ignored";
}

// Version 1.0 ignored pools outside a round, so there it evicted a borrower only for its priority.
bool IsNowKnownToBorrow(const nlohmann::json& then, const nlohmann::json& now) {
  return then == "LowerPriority" && now == "Borrowed";
}

void CheckSameMeaning(const nlohmann::json& then, const nlohmann::json& now,
                      const std::string& key) {
  INFO(key);
  REQUIRE(std::string(now.type_name()) == then.type_name());
  if (then.is_array()) {
    REQUIRE(now.size() >= then.size());
    if (key != "remedies") CHECK(now.size() == then.size());
    for (std::size_t i = 0; i < then.size(); ++i) CheckSameMeaning(then[i], now[i], key);
  } else if (then.is_object()) {
    for (const auto& member : then.items())
      CheckSameMeaning(member.value(), now.at(member.key()), member.key());
  } else if (!MayChange(key) && !IsNowKnownToBorrow(then, now)) {
    CHECK(now == then);
  }
}

void CheckStillPrinted(const std::string& name, const std::string& command) {
  INFO(command << " " << name);
  const Result result = Gangfit(fmt::format("{} --json tests/compat/{}.json", command, name));
  CheckSameMeaning(Stored(name + "." + command), nlohmann::json::parse(result.out), "");
}

TEST_CASE("the command still prints all that a release printed") {
  for (const char* command : {"plan", "explain", "capacity", "round"})
    CheckStillPrinted("v1/scenario", command);
  CheckStillPrinted("v1/lifetime", "plan");
  for (const char* command : {"plan", "round", "admit"})
    CheckStillPrinted("v1_1/scenario", command);
  for (const char* command : {"move", "explain"}) CheckStillPrinted("v1_1/moves", command);
}

TEST_CASE("a released script still runs") {
  const std::string release = GENERATE("v1", "v1_1");
  const Result result =
      Shell(fmt::format("bash tests/compat/{}/flags.sh '{}'", release, GANGFIT_COMMAND), "");
  INFO(result.err);
  CHECK(result.status == 0);
}

}  // namespace
}  // namespace gangfit::formats_test
