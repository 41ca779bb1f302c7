// Every fenced block of the README and of docs/ is run here, or is an excerpt of a test.
#include <array>
#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "fmt/format.h"
#include "gangfit/cluster.h"
#include "gangfit/inventory.h"
#include "tests/formats/command.h"
#include "tests/formats/input.h"

namespace gangfit::formats_test {
namespace {

struct FencedBlock {
  std::string page;
  std::string lead;  // the text since the block before
  std::string language;
  std::string text;
};

std::vector<FencedBlock> BlocksOfTheManual() {
  std::vector<std::string> pages = {"README.md"};
  for (const auto& file : std::filesystem::directory_iterator("docs")) {
    if (file.path().extension() == ".md") pages.push_back(file.path());
  }
  std::vector<FencedBlock> blocks;
  for (const std::string& page : pages) {
    const std::vector<std::string> parts = absl::StrSplit(Contents(page), "```");
    for (std::size_t i = 1; i < parts.size(); i += 2) {
      const std::size_t line_end = parts[i].find('\n');
      blocks.push_back(
          {page, parts[i - 1], parts[i].substr(0, line_end), parts[i].substr(line_end + 1)});
    }
  }
  return blocks;
}

constexpr std::array kQuotedTests = {"capi/go/allocation/allocationtest/manual_test.go",
                                     "capi/go/grove/manual_test.go",
                                     "capi/go/internal/adapter/manual_test.go",
                                     "capi/go/kai/manual_test.go",
                                     "capi/go/manual_test.go",
                                     "capi/go/volcano/manual_test.go",
                                     "tests/capi/manual_test.c",
                                     "tests/formats/manual_test.cc",
                                     "tests/packages/CMakeLists.txt",
                                     "tests/packages/run.sh"};

// One test has each of its paragraphs, however they are laid out.
bool IsExcerptOfATest(const std::string& text) {
  const auto squeezed = [](const std::string& spaced) {
    return absl::StrReplaceAll(spaced, {{" ", ""}, {"\t", ""}, {"\n", ""}});
  };
  for (const char* path : kQuotedTests) {
    const std::string test = squeezed(Contents(path));
    bool has_all = true;
    for (const auto paragraph : absl::StrSplit(text, "\n\n"))
      has_all = has_all && absl::StrContains(test, squeezed(std::string(paragraph)));
    if (has_all) return true;
  }
  return false;
}

// It follows "`gangfit ...` prints", and may end early with a line of dots.
void CheckOutput(const FencedBlock& block) {
  const std::string lead = absl::StrReplaceAll(block.lead, {{"\n", " "}});
  const std::size_t end = lead.rfind("` prints");
  REQUIRE(end != std::string::npos);
  const std::size_t start = lead.rfind("`gangfit ", end) + std::string_view("`gangfit ").size();
  const Result result = Gangfit(lead.substr(start, end - start));
  const std::string printed = result.out + result.err;
  const std::size_t cut = block.text.find("\n...\n");
  CHECK(printed.substr(0, cut) == block.text.substr(0, cut));
}

void CheckShell(const std::string& commands) {
  const std::string bin = std::filesystem::path(GANGFIT_COMMAND).parent_path();
  const Result result =
      Shell(fmt::format("bash tests/formats/run_commands.sh '{}'", bin), commands);
  INFO(result.out << result.err);
  CHECK(result.status == 0);
}

void CheckScenario(const std::string& text) {
  const Result result =
      Gangfit("plan -", text.starts_with("format:") ? text : "format: gangfit/v1\n" + text);
  INFO(result.out << result.err);
  CHECK(result.status == 0);
}

void CheckAnnotation(const std::string& text) {
  const bool is_inventory = absl::StrContains(text, "apiVersion");
  const absl::Status status =
      is_inventory ? ParseInventory(text).status() : ParseDevicePolicy(text).status();
  CHECK(status == absl::OkStatus());
}

TEST_CASE("every block of the manual works as it is shown") {
  const std::vector<FencedBlock> blocks = BlocksOfTheManual();
  REQUIRE(blocks.size() > 40);
  for (const FencedBlock& block : blocks) {
    INFO(block.page << "\n" << block.text);
    const std::string key = block.text.substr(0, block.text.find(':'));
    if (IsExcerptOfATest(block.text)) continue;
    // That example's own test compares its output with this block.
    if (absl::StrContains(block.lead, "`go run ./examples/batch` prints")) continue;
    if (block.language.empty()) {
      CheckOutput(block);
    } else if (block.language == "sh") {
      CheckShell(block.text);
    } else if (block.language == "json") {
      CheckAnnotation(block.text);
    } else if (key == "volcano.sh/device-topology") {
      CheckAnnotation(block.text.substr(block.text.find('\n')));
    } else if (block.language == "yaml") {
      CheckScenario(block.text);
    } else {
      FAIL_CHECK("no test has this code");
    }
  }
}

absl::StatusOr<Plan> PlaceAsInTheReadme(Cluster& cluster) {
  // clang-format off
  const gangfit::Gang gang{{.name = "llm", .required = "block", .groups = {
      {.name = "router", .pods = 1, .requests = {{"cpu", 4000}}},
      {.name = "decode", .replicas = 4, .min_replicas = 2, .pods = 3, .required = "rack",
       .requests = {{"nvidia.com/gpu", 8}}}}}};
  // clang-format on

  absl::StatusOr<gangfit::Session> session = cluster.OpenSession();
  if (!session.ok()) return session.status();
  absl::StatusOr<gangfit::Plan> plan = session->Place(gang);
  return plan;
}

absl::Status MoveAsInTheManual(Session& session, const std::vector<GangRequest>& gangs,
                               std::vector<std::string>& restarted) {
  // NOLINTNEXTLINE(readability-identifier-naming): it stands for a function of the host
  const auto Restart = [&](const std::string& pod, const std::string& node,
                           const std::vector<DeviceUse>& /*devices*/) {
    restarted.push_back(pod + " on " + node);
  };
  const gangfit::MoveGoal goal{.fit = "pretrain", .max_cost = 100};
  absl::StatusOr<gangfit::MovePlan> plan = session.PlanMoves(goal, gangs);
  if (!plan.ok()) return plan.status();
  for (const gangfit::MoveStep& step : plan->steps) {
    for (const gangfit::MovedPod& pod : step.pods) Restart(pod.pod, pod.to, pod.devices);
  }
  return absl::OkStatus();
}

TEST_CASE("the manual's host restarts the pod that is in the way") {
  Cluster cluster;
  REQUIRE(cluster
              .Update({.nodes = {{"large", {}, {{"gpu", 8}}}, {"small", {}, {{"gpu", 2}}}},
                       .pods = {{"web-0", "large", {{"gpu", 2}}, PodState::kRunning, "web"}}})
              .ok());
  const std::vector<GangRequest> gangs{
      {{{.name = "web", .pods = 1, .requests = {{"gpu", 2}}, .moves = Moves::kSingly}}},
      {{{.name = "pretrain", .pods = 1, .requests = {{"gpu", 8}}}}}};
  Session session = cluster.OpenSession().value();
  std::vector<std::string> restarted;
  REQUIRE(MoveAsInTheManual(session, gangs, restarted).ok());
  CHECK(restarted == std::vector<std::string>{"web-0 on small"});
}

TEST_CASE("the README's gang gets as many copies as fit") {
  Changes changes;
  changes.topologies = {Topology{"network", {{"block", "block"}, {"rack", "rack"}}}};
  for (int i = 0; i < 9; ++i) {
    changes.nodes.push_back({.name = std::to_string(i),
                             .labels = {{"block", "b"}, {"rack", std::to_string(i / 3)}},
                             .allocatable = {{"cpu", 4000}, {"nvidia.com/gpu", 8}}});
  }
  Cluster cluster;
  REQUIRE(cluster.Update(changes).ok());
  CHECK(PlaceAsInTheReadme(cluster).value().pods.size() == 10);
}

}  // namespace
}  // namespace gangfit::formats_test
