// Usage, in the source root: gangfit_replay_corpus TARGET FAILURES
// Runs a target on its corpus, and then again with an allocation that fails: at up to FAILURES
// places for each input, both once and from there on. The answers must be the same until one says
// that memory has run out.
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
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>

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

int Replay(const Target& target, std::int64_t failures) {
  std::size_t plans = 0;
  std::int64_t shortages = 0;
  for (const auto& [name, input] : InputsOf(target)) {
    std::fprintf(stderr, "%s\n", name.c_str());
    Trail whole;
    target.run(input, whole);
    plans += whole.plans();
    Expect(RunShortOfMemory(target, input, {}).Follows(whole), "equal inputs give equal answers");
    const std::int64_t allocations = AllocationsInLastScope();
    const std::int64_t stride = 1 + allocations / failures;
    for (std::int64_t first = stride / 2; first < allocations; first += stride) {
      for (const std::int64_t last : {first, INT64_MAX}) {
        const Trail trail = RunShortOfMemory(target, input, {first, last});
        Expect(trail.Follows(whole), "a failed allocation gives no other answer",
               "allocations " + std::to_string(first) + " to " + std::to_string(last));
        shortages += trail.has_run_out() ? 1 : 0;
      }
    }
  }
  std::printf("%zu plans; memory ran out in %s runs\n", plans, std::to_string(shortages).c_str());
  return plans > 0 && shortages > 0 ? 0 : 1;
}

}  // namespace
}  // namespace gangfit::fuzz

// RE2 leaks what it has built when one of its own allocations fails.
// NOLINTNEXTLINE(bugprone-reserved-identifier): LeakSanitizer's name
extern "C" const char* __lsan_default_suppressions() { return "leak:libre2"; }

int main(int argc, char** argv) {
  for (const gangfit::fuzz::Target& target : gangfit::fuzz::kTargets) {
    if (argc == 3 && target.name == argv[1])
      return gangfit::fuzz::Replay(target, std::max(1LL, std::atoll(argv[2])));
  }
  std::fputs("usage: gangfit_replay_corpus TARGET FAILURES\n", stderr);
  return 2;
}
