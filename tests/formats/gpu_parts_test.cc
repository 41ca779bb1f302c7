// Parts of GPUs, as KAI, HAMi and Volcano's gpushare ask for them. A part lies on one card.
#include <string>

#include "tests/formats/input.h"
#include "tests/formats/turns.h"
#include "tests/support/catch.h"

namespace gangfit::formats_test {
namespace {

std::string NinePods(const std::string& limits, const std::string& annotations = "") {
  return Manifest("batch/v1 Job", "job",
                  "parallelism: 9, template: {metadata: {annotations: {" + annotations +
                      "}}, spec: {$pod(" + limits + ")}}");
}

TEST_CASE("KAI's fractions share cards, and leave none of those for a whole request") {
  const std::string node = Replace(Racks("a1", "cpu: 4, nvidia.com/gpu: 2"), "rack: a",
                                   "nvidia.com/gpu.memory: '10000'");
  CHECK(Verdicts(node + NinePods("", "gpu-fraction: '0.5'")) == "job: 4");
  CHECK(Verdicts(node + NinePods("", "gpu-fraction: '0.6'")) == "job: 2");
  CHECK(Verdicts(node + NinePods("", "gpu-memory: '3000'")) == "job: 6");
  CHECK(Verdicts(node + NinePods("", "gpu-fraction: '0.5', gpu-fraction-num-devices: '2'")) ==
        "job: 2");
  CHECK(Verdicts(node + NinePods("", "gpu-fraction: half")) == "job: undecided RuleNotEvaluated");

  const std::string shared =
      node +
      Running("t, labels: {runai-gpu-group: g}, annotations: {gpu-fraction: '0.5'}", "a1", 0) +
      Manifest("v1 Pod", "keeper, labels: {app: kai-resource-reservation, runai-gpu-group: g}",
               "nodeName: a1, $pod(nvidia.com/gpu: 1)");
  CHECK(Verdicts(shared + NinePods("", "gpu-fraction: '0.5'")) == "job: 3");
  CHECK(Verdicts(shared + NinePods("nvidia.com/gpu: 1")) == "job: 1");
}

TEST_CASE("HAMi's parts go by the registered cards, and not by the advertised count") {
  const std::string node = Manifest("v1 Node", R"(a1, annotations: {hami.io/node-nvidia-register:
    '[{"id": "GPU-0", "count": 10, "devmem": 10000, "devcore": 100, "type": "NVIDIA-A10",
       "health": true},
      {"id": "GPU-1", "count": 10, "devmem": 10000, "devcore": 100, "type": "NVIDIA-A10",
       "health": true}]'})",
                                    "", "allocatable: {nvidia.com/gpu: 20}");
  const std::string part = NinePods("nvidia.com/gpu: 1, nvidia.com/gpumem: 4000");
  CHECK(Verdicts(node + part) == "job: 4");
  CHECK(Verdicts(node + NinePods("nvidia.com/gpu: 1")) == "job: 2");
  const auto with_init = [&](std::string_view policy) {
    const std::string limits = "resources: {limits: {nvidia.com/gpu: 2, nvidia.com/gpumem: 8000}}";
    return Verdicts(node + Manifest("v1 Pod", "p",
                                    fmt::format("initContainers: [{{name: i, {0} {1}}}], "
                                                "containers: [{{name: c, {1}}}]",
                                                policy, limits)));
  };
  CHECK(with_init("") == "p: 1");
  CHECK(with_init("restartPolicy: Always,") == "p: infeasible InsufficientCapacity");
  CHECK(
      Verdicts(node + part +
               Manifest("v1 Pod",
                        "t, annotations: {hami.io/vgpu-devices-allocated: 'GPU-0,NVIDIA,7000,0:;'}",
                        "nodeName: a1, $pod(nvidia.com/gpu: 1, nvidia.com/gpumem: 7000)")) ==
      "job: 2");
}

TEST_CASE("gpushare divides a node's memory evenly among its cards") {
  const std::string node = Racks("a1", "volcano.sh/gpu-memory: 20000, volcano.sh/gpu-number: 2");
  const std::string part = NinePods("volcano.sh/gpu-memory: 4000");
  CHECK(Verdicts(node + part) == "job: 4");
  CHECK(Verdicts(node + part +
                 Manifest("v1 Pod", "t, annotations: {volcano.sh/gpu-index: '1'}",
                          "nodeName: a1, $pod(volcano.sh/gpu-memory: 3000)")) == "job: 3");
}

TEST_CASE("a resource whose name only starts like a GPU's is a plain one") {
  CHECK(Hosts(Racks("a1") + Racks("b1", "nvidia.com/gpu-h100: 1") +
              Manifest("v1 Pod", "p", "$pod(nvidia.com/gpu-h100: 1)")) == "b1");
}

}  // namespace
}  // namespace gangfit::formats_test
