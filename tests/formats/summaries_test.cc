// How the command's text sums up like gangs, warnings and victims.
#include <algorithm>
#include <cstddef>
#include <string>

#include "fmt/format.h"
#include "tests/formats/command.h"
#include "tests/formats/input.h"
#include "tests/support/catch.h"

namespace gangfit::formats_test {
namespace {

// Returns two nodes of 10 cpus, and pending Pods that each request `cpu` and have `more_spec`.
std::string PendingPods(int pods, int cpu, const std::string& more_spec = "") {
  std::string text =
      "format: gangfit/v1\nnodes: [{name: a, allocatable: {cpu: 10}}, {name: b, allocatable: {cpu: "
      "10}}]\n";
  for (int i = 0; i < pods; ++i) {
    text += fmt::format(R"(---
apiVersion: v1
kind: Pod
metadata: {{name: web-{}, namespace: shop}}
spec: {{containers: [{{name: main, resources: {{requests: {{cpu: {}}}}}}}], {}}}
)",
                        i, cpu, more_spec);
  }
  return text;
}

std::ptrdiff_t LinesIn(const std::string& text) {
  return std::count(text.begin(), text.end(), '\n');
}

TEST_CASE("like pending pods are summed up in the text, and not in JSON") {
  const std::string input = PendingPods(300, 1);
  const Result text = Gangfit("explain -", input);
  CHECK(text.status == 1);
  CheckHas(text.out, "shop/web-0 and 19 like it: placed 20 pods on 2 nodes");
  CheckHas(text.out, "└── 17 more pods\n");
  CheckHas(text.out, "shop/web-20 and 279 like it: infeasible (InsufficientCapacity)");
  CheckHas(text.out, "the same goes for shop/web-21, shop/web-22, shop/web-23 and 276 more");
  CHECK(LinesIn(text.out) < 20);
  CheckHas(text.err, "shop/web-20 fits alone");
  CheckHas(text.err, "shop/web-23 and 276 more");
  CHECK(LinesIn(text.err) == 1);
  const Result whole = Gangfit("explain --json -", input);
  CHECK(whole.Gangs().size() == 300);
  CHECK(LinesIn(whole.err) == 280);
}

TEST_CASE("every command that prints trees sums up like pods") {
  const std::string command = GENERATE("plan -", "round -", "admit -", "capacity -");
  const Result result = Gangfit(command, PendingPods(50, 11));
  CheckHas(result.out, "shop/web-0 and 49 like it: ");
  CHECK(LinesIn(result.out) < 15);
}

TEST_CASE("a few pods, and pods with another answer, keep their own trees") {
  const std::string few = Gangfit("plan -", PendingPods(3, 11)).out;
  CheckHas(few, "\nshop/web-2: infeasible");
  const std::string odd = Replace(PendingPods(6, 11), "cpu: 11", "memory: 1");
  const std::string out = Gangfit("plan -", odd).out;
  CheckHas(out, "shop/web-0: infeasible");
  CheckHas(out, "2 nodes short of memory");
  CheckHas(out, "shop/web-1 and 4 like it: infeasible");
}

TEST_CASE("warnings that differ in their line and object are summed up") {
  const Result result = Gangfit("plan -", PendingPods(9, 1, "priorityClassName: gone"));
  CheckHas(result.err, "PriorityClass gone");
  CheckHas(result.err, "(the same goes for shop/web-1, shop/web-2, shop/web-3 and 5 more)");
  CHECK(LinesIn(result.err) == 1);
}

TEST_CASE("pods that are summed up still show all their victims, by job") {
  const Result result = Gangfit("plan -", R"(
format: gangfit/v1
nodes: [{name: n, allocatable: {cpu: 4}}]
running:
- {name: a, node: n, requests: {cpu: 1}}
- {name: b, node: n, requests: {cpu: 1}, gang: etl}
- {name: c, node: n, requests: {cpu: 1}, gang: sweep}
- {name: d, node: n, requests: {cpu: 1}, gang: etl, index: 1}
gangs:
- &first {name: w, pods: 1, requests: {cpu: 1}, priority: 9, preempt: true}
- {<<: *first, name: x}
- {<<: *first, name: y}
- {<<: *first, name: z}
)");
  CheckHas(result.out, "w and 3 like it: placed 4 pods on 1 node");
  CheckHas(result.out, "└── evicts 4 pods\n    ├── job etl: 2 pods\n");
  CheckHas(result.out, "├── job sweep: 1 pod\n    │   └── c on n: ");
  CheckHas(result.out, "\n    └── a on n: ");
}

}  // namespace
}  // namespace gangfit::formats_test
