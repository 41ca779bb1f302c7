// Usage, in the source root: gangfit_replay_corpus TARGET FAILURES [stacks]
// Runs a target on its corpus, and then again with an allocation that fails: at up to FAILURES
// places for each input, both once and from there on. With `stacks`, it also fails an allocation of
// every call stack that makes one. The answers must be the same until one says that memory has run
// out.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <new>
#include <random>
#include <set>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "tests/fuzz/scarcity.h"
#include "tests/fuzz/targets.h"

namespace gangfit::fuzz {
namespace {

using Inputs = std::map<std::string, std::string>;  // by name

std::string Contents(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

Inputs InputsOf(const Target& target) {
  Inputs inputs;
  const auto add_folder = [&](const std::string& folder) {
    std::error_code missing;
    for (const auto& file : std::filesystem::directory_iterator(folder, missing))
      inputs[file.path().string()] = Contents(file.path());
  };
  add_folder("tests/fuzz/corpus/" + std::string(target.name));
  if (target.run == Manifests) {
    add_folder("examples/samples");
    inputs["the demo"] = inputs.at("examples/samples/cluster.yaml") + "---\n" +
                         inputs.at("examples/samples/prefill-decode.yaml");
  }
  if (target.run == Scenarios) {
    for (const char* path : {"capi/go/testdata/every_field.json", "tests/compat/v1/scenario.json"})
      inputs[path] = Contents(path);
  }
  for (unsigned seed = 0; target.run == Calls && seed < 12; ++seed) {
    std::mt19937 random(seed);
    std::string& bytes = inputs["seed " + std::to_string(seed)];
    while (bytes.size() < 800) bytes.push_back(static_cast<char>(random()));
  }
  return inputs;
}

Trail RunShortOfMemory(const Target& target, std::string_view input, Scarcity scarcity) {
  Trail trail(/*may_run_out=*/true);
  try {
    const ScopedScarcity scope(scarcity);
    target.run(input, trail);
  } catch (const std::bad_alloc&) {
    trail.RunOut();  // in the target's own code, or in ToJson: the library's calls are noexcept
  }
  return trail;
}

// Returns the first and the last allocation of each call stack that is not in `known`, and adds
// those stacks to it. A run for each allocation would take quadratic time, mostly for repeats.
std::set<std::int64_t> AllocationsOfNewStacks(const Target& target, std::string_view input,
                                              std::set<std::uint64_t>& known) {
  std::vector<std::uint64_t> stacks;
  RunShortOfMemory(target, input, {.stacks = &stacks});
  std::set<std::int64_t> chosen;
  std::map<std::uint64_t, std::int64_t> last;  // by new stack
  std::int64_t nth = 0;
  for (const std::uint64_t stack : stacks) {
    const bool is_first = known.insert(stack).second;
    if (is_first) chosen.insert(nth);
    if (is_first || last.contains(stack)) last[stack] = nth;
    ++nth;
  }
  for (const auto& [stack, allocation] : last) chosen.insert(allocation);
  return chosen;
}

int Replay(const Target& target, std::int64_t failures, bool covers_stacks) {
  std::set<std::uint64_t> stacks;
  std::size_t plans = 0;
  std::size_t steps = 0;
  std::int64_t shortages = 0;
  for (const auto& [name, input] : InputsOf(target)) {
    std::fprintf(stderr, "%s\n", name.c_str());
    Trail whole;
    target.run(input, whole);
    plans += whole.plans();
    steps += whole.steps();
    Expect(RunShortOfMemory(target, input, {}).Follows(whole), "equal inputs give equal answers");
    const std::int64_t allocations = AllocationsInLastScope();
    const std::int64_t stride = 1 + allocations / failures;
    std::set<std::int64_t> places;
    if (covers_stacks) places = AllocationsOfNewStacks(target, input, stacks);
    for (std::int64_t place = stride / 2; place < allocations; place += stride)
      places.insert(place);
    for (const std::int64_t first : places) {
      for (const std::int64_t last : {first, INT64_MAX}) {
        const Trail trail = RunShortOfMemory(target, input, {first, last});
        Expect(trail.Follows(whole), "a failed allocation gives no other answer",
               "allocations " + std::to_string(first) + " to " + std::to_string(last));
        shortages += trail.has_run_out() ? 1 : 0;
      }
    }
  }
  std::printf("%zu plans and %zu steps of moves; memory ran out in %s runs\n", plans, steps,
              std::to_string(shortages).c_str());
  return plans > 0 && (steps > 0 || target.run == Annotations) && shortages > 0 ? 0 : 1;
}

}  // namespace
}  // namespace gangfit::fuzz

// RE2 leaks what it has built when one of its own allocations fails.
// NOLINTNEXTLINE(bugprone-reserved-identifier): LeakSanitizer's name
extern "C" const char* __lsan_default_suppressions() { return "leak:libre2"; }

int main(int argc, char** argv) {
  const bool covers_stacks = argc == 4 && std::string_view(argv[3]) == "stacks";
  for (const gangfit::fuzz::Target& target : gangfit::fuzz::kTargets) {
    if ((argc == 3 || covers_stacks) && target.name == argv[1])
      return gangfit::fuzz::Replay(target, std::max(1LL, std::atoll(argv[2])), covers_stacks);
  }
  std::fputs("usage: gangfit_replay_corpus TARGET FAILURES [stacks]\n", stderr);
  return 2;
}
