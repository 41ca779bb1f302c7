// Pieces of messages.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_join.h"
#include "gangfit/detail/base/format.h"

namespace gangfit::detail {

// Returns "1 pod" or "2 pods".
inline std::string Counted(std::int64_t count, std::string_view noun) {
  return Format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

// Returns "a, b", or for a long list "a, b, c, d and 2 more".
inline std::string Listed(const std::vector<std::string>& names) {
  constexpr std::size_t kNamed = 4;
  if (names.size() <= kNamed + 1) return absl::StrJoin(names, ", ");
  return Format("{} and {} more", absl::StrJoin(names.begin(), names.begin() + kNamed, ", "),
                names.size() - kNamed);
}

}  // namespace gangfit::detail
