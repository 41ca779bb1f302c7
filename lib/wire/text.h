// The pieces of the wire formats' texts, which have separators and no escaping.
#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "absl/status/status.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/model.h"
#include "lib/scenario/spelling.h"

namespace gangfit::wire {

inline constexpr std::int64_t kMebibyte = std::int64_t{1} << 20;
inline constexpr std::int64_t kMostMebibytes = std::numeric_limits<std::int32_t>::max();

// Keeps the first fault, so that a reader can take all its fields and check once.
class Faults {
 public:
  void Add(std::string_view where, std::string_view cause) {
    if (ok()) status_ = absl::InvalidArgumentError(detail::Format("{}: {}", where, cause));
  }

  // These two return `min` after a fault.
  std::int64_t Within(std::string_view where, std::int64_t number, std::int64_t min,
                      std::int64_t max) {
    if (number >= min && number <= max) return number;
    Add(where, detail::Format("{} is not from {} to {}", number, min, max));
    return min;
  }
  std::int64_t Number(std::string_view where, std::string_view text, std::int64_t min,
                      std::int64_t max) {
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc() && end == text.data() + text.size())
      return Within(where, number, min, max);
    Add(where, detail::Format("{} is not a whole number", spelling::Quote(text)));
    return min;
  }

  // A text that is to be one field of a record.
  std::string_view Plain(std::string_view where, std::string_view text) {
    if (text.empty() || text.find_first_of(",:;[]") != std::string_view::npos)
      Add(where, detail::Format("{} is empty or has a separator", spelling::Quote(text)));
    return text;
  }

  bool ok() const { return status_.ok(); }
  const absl::Status& status() const { return status_; }

 private:
  absl::Status status_;
};

inline std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

// As Split, without the empty pieces.
inline std::vector<std::string_view> Entries(std::string_view text, char separator) {
  std::vector<std::string_view> entries = Split(text, separator);
  std::erase(entries, std::string_view());
  return entries;
}

inline bool Contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline std::string RecordName(std::string_view key, std::string_view record) {
  return detail::Format("{}: record {}", key, spelling::Quote(record));
}

inline std::optional<std::string_view> Annotation(const Labels& annotations, std::string_view key) {
  const auto found = annotations.find(std::string(key));
  if (key.empty() || found == annotations.end()) return std::nullopt;
  return found->second;
}

inline std::optional<std::int64_t> Amount(const Resources& amounts, const std::string& name) {
  const auto found = amounts.find(name);
  if (name.empty() || found == amounts.end()) return std::nullopt;
  return found->second;
}

}  // namespace gangfit::wire
