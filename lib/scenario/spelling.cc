#include "lib/scenario/spelling.h"

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/types/span.h"
#include "gangfit/detail/base/format.h"

namespace gangfit::spelling {

std::string Quote(std::string_view text) {
  constexpr std::size_t kLongest = 100;
  return detail::Format("\"{}{}\"", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

std::size_t ReadPosition(const Field& field, absl::Span<const std::string_view> names) {
  if (!field) return 0;
  const std::string_view text = field.TextView();
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!text.empty() && names[i] == text) return i;
  }
  std::string choices;
  for (const std::string_view name : names) {
    if (!name.empty()) choices.append(choices.empty() ? "" : ", ").append(name);
  }
  field.Refuse("{} is not one of {}", Quote(text), choices);
  return 0;
}

}  // namespace gangfit::spelling
