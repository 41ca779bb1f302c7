#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>

#include "fmt/format.h"
#include "gangfit/model.h"

namespace gangfit::cli {

// Memory and the like in the largest binary unit that they reach.
inline std::string Describe(const Resources& resources) {
  constexpr std::array<std::string_view, 5> kUnits = {"", "Ki", "Mi", "Gi", "Ti"};
  std::string text;
  for (const auto& [name, amount] : resources) {
    if (name == "pods") continue;
    auto value = static_cast<double>(amount);
    std::size_t unit = 0;
    const bool is_bytes =
        name == "memory" || name == "ephemeral-storage" || name.starts_with("hugepages-");
    for (; is_bytes && value >= 1024 && unit + 1 < kUnits.size(); ++unit) value /= 1024;
    text += fmt::format("{}{:.10g}{} {}", text.empty() ? "" : ", ",
                        name == "cpu" ? value / 1000 : std::round(value * 10) / 10, kUnits.at(unit),
                        name);
  }
  return text.empty() ? "no resources" : text;
}

}  // namespace gangfit::cli
