// libFuzzer's entry points. GANGFIT_FUZZ names the target.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "tests/fuzz/targets.h"
#include "tests/fuzz/text_mutation.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace gangfit::fuzz {
namespace {

const Target& ChosenTarget() {
  const char* const name = std::getenv("GANGFIT_FUZZ");
  const auto* const target =
      std::find_if(kTargets.begin(), kTargets.end(),
                   [&](const Target& each) { return name != nullptr && each.name == name; });
  Expect(target != kTargets.end(), "GANGFIT_FUZZ names a target");
  return *target;
}

std::string_view AsText(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  Trail trail;
  ChosenTarget().run(AsText(data, size), trail);
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* data, std::size_t size,
                                                 const std::uint8_t* donor, std::size_t donor_size,
                                                 std::uint8_t* out, std::size_t most,
                                                 unsigned seed) {
  const std::string text = MutateText(AsText(data, size), AsText(donor, donor_size), seed);
  return text.copy(reinterpret_cast<char*>(out), most);
}

// With this defined, libFuzzer calls it and the function above in equal parts.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  if (ChosenTarget().run == Calls || seed % 2 == 0) return LLVMFuzzerMutate(data, size, most);
  return LLVMFuzzerCustomCrossOver(data, size, data, size, data, most, seed);
}

}  // namespace gangfit::fuzz
