#include "lib/wire/text.h"

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/format.h"
#include "lib/scenario/spelling.h"

namespace gangfit::wire {

void Faults::Add(std::string_view where, std::string_view cause) {
  if (ok()) status_ = detail::Invalid("{}: {}", where, cause);
}

void Faults::AddErased(std::string_view where, fmt::string_view format, fmt::format_args args) {
  Add(where, detail::FormatErased(format, args));
}

std::int64_t Faults::CheckRange(std::string_view where, std::int64_t number, std::int64_t min,
                                std::int64_t max) {
  if (number >= min && number <= max) return number;
  Add(where, "{} is not from {} to {}", number, min, max);
  return min;
}

std::int64_t Faults::Number(std::string_view where, std::string_view text, std::int64_t min,
                            std::int64_t max) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size())
    return CheckRange(where, number, min, max);
  Add(where, "{} is not a whole number", spelling::Quote(text));
  return min;
}

std::string_view Faults::CheckField(std::string_view where, std::string_view text) {
  if (text.empty() || text.find_first_of(",:;[]") != std::string_view::npos)
    Add(where, "{} is empty or has a separator", spelling::Quote(text));
  return text;
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::vector<std::string_view> SplitNonEmpty(std::string_view text, char separator) {
  std::vector<std::string_view> entries = Split(text, separator);
  std::erase(entries, std::string_view());
  return entries;
}

bool Contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string RecordName(std::string_view key, std::string_view record) {
  return detail::Format("{}: record {}", key, spelling::Quote(record));
}

std::optional<std::string_view> FindAnnotation(const Labels& annotations, std::string_view key) {
  const auto found = annotations.find(std::string(key));
  if (key.empty() || found == annotations.end()) return std::nullopt;
  return found->second;
}

std::optional<std::int64_t> FindAmount(const Resources& amounts, const std::string& name) {
  const auto found = amounts.find(name);
  if (name.empty() || found == amounts.end()) return std::nullopt;
  return found->second;
}

}  // namespace gangfit::wire
