// The flags that describe the pod of `gangfit capacity --pod`.
#include <string>
#include <utility>
#include <vector>

#include "tests/formats/command.h"
#include "tests/formats/input.h"
#include "tests/support/catch.h"

namespace gangfit::formats_test {
namespace {

// Each node has another power of two, so the number of copies tells which nodes admit the pod.
constexpr const char* kTaintedNodes = R"(
format: gangfit/v1
nodes:
- {name: plain, labels: {zone: a}, allocatable: {cpu: 1, nvidia.com/gpu: 1}}
- name: accelerator
  labels: {zone: b, spot: "true"}
  allocatable: {cpu: 2, nvidia.com/gpu: 2}
  taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
- name: reserved
  labels: {zone: b}
  allocatable: {cpu: 4, nvidia.com/gpu: 4}
  taints: [{key: team, value: ml, effect: NoSchedule}]
- {name: broken, allocatable: {cpu: 8, nvidia.com/gpu: 8}, taints: [{key: cpu, effect: NoExecute}]}
)";

TEST_CASE("selectors and tolerations choose the nodes that capacity counts") {
  const std::vector<std::pair<std::string, int>> cases = {
      {"--pod nvidia.com/gpu=1", 3},
      {"--pod cpu=1", 1},
      {"--pod cpu=1,nvidia.com/gpu=0", 1},
      {"--tolerate team --pod nvidia.com/gpu=1", 7},
      {"--pod cpu=1 --tolerate team=ml:NoSchedule,cpu:NoExecute", 13},
      {"--pod cpu=1 --tolerate team=web,team:NoExecute,team=", 1},
      {"--pod cpu=1 --tolerate-all", 15},
      {"--pod cpu=1 --tolerate-all --selector zone=b", 6},
      {"--pod cpu=1 --tolerate-all --selector 'zone==b,!spot'", 4},
      {"--pod cpu=1 --tolerate-all --selector 'zone!=b'", 9},
      {"--pod cpu=1 --tolerate-all --selector zone", 7}};
  for (const auto& [flags, copies] : cases) {
    INFO(flags);
    CHECK(Gangfit("capacity --json - " + flags, kTaintedNodes).Gangs().at(0).at("copies") ==
          copies);
  }
}

TEST_CASE("a malformed selector or toleration is refused") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"--pod cpu=1 --selector 'zone in (a)'", "--selector takes key=value"},
      {"--pod cpu=1 --selector =a", R"(not "=a")"},
      {"--pod cpu=1 --selector 'a!b'", R"(not "a!b")"},
      {"--pod cpu=1 --selector zone=a,", R"(not "")"},
      {"--pod cpu=1 --tolerate team:Never", R"(not "team:Never")"},
      {"--pod cpu=1 --tolerate '*'", "--tolerate takes key[=value][:effect]"},
      {"--selector zone=a", "--selector goes with --pod"},
      {"--tolerate team", "--tolerate goes with --pod"},
      {"--tolerate-all", "--tolerate-all goes with --pod"}};
  for (const auto& [flags, message] : cases) {
    const Result result = Gangfit("capacity - " + flags, kTaintedNodes);
    CHECK(result.status == 2);
    CheckHas(result.err, message);
  }
}

}  // namespace
}  // namespace gangfit::formats_test
