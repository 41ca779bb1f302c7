// Each target feeds any bytes to one part of the library, and aborts if a promise is broken.
#pragma once

#include <array>
#include <string_view>

#include "tests/fuzz/trail.h"

namespace gangfit::fuzz {

void Manifests(std::string_view input, Trail& trail);
void Scenarios(std::string_view input, Trail& trail);
void Annotations(std::string_view input, Trail& trail);
void Calls(std::string_view input, Trail& trail);

struct Target {
  std::string_view name;  // also that of its folder under corpus/
  void (*run)(std::string_view input, Trail& trail);
};

inline constexpr std::array<Target, 4> kTargets = {{{"manifests", Manifests},
                                                    {"scenarios", Scenarios},
                                                    {"annotations", Annotations},
                                                    {"calls", Calls}}};

}  // namespace gangfit::fuzz
