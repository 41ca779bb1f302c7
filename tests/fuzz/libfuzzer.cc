// libFuzzer's entry point. GANGFIT_FUZZ names the target.
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const char* const name = std::getenv("GANGFIT_FUZZ");
  for (const gangfit::fuzz::Target& target : gangfit::fuzz::kTargets) {
    if (name == nullptr || target.name != name) continue;
    gangfit::fuzz::Trail trail;
    target.run({reinterpret_cast<const char*>(data), size}, trail);
    return 0;
  }
  gangfit::fuzz::Expect(false, "GANGFIT_FUZZ names a target");
  return 0;
}
