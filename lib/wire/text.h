// The pieces of the wire formats' texts, which have separators and no escaping.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/model.h"

namespace gangfit::wire {

inline constexpr std::int64_t kMebibyte = std::int64_t{1} << 20;
inline constexpr std::int64_t kMostMebibytes = std::numeric_limits<std::int32_t>::max();

// Keeps the first fault, so that a reader can take all its fields and check once.
class Faults {
 public:
  void Add(std::string_view where, std::string_view cause);
  template <class First, class... Rest>
  void Add(std::string_view where, fmt::format_string<First, Rest...> format, First&& first,
           Rest&&... rest) {
    AddErased(where, detail::TextOfFormat(format), fmt::make_format_args(first, rest...));
  }

  // These two return the number, or add a fault and return `min`.
  std::int64_t CheckRange(std::string_view where, std::int64_t number, std::int64_t min,
                          std::int64_t max);
  std::int64_t Number(std::string_view where, std::string_view text, std::int64_t min,
                      std::int64_t max);

  // Returns `text`, and adds a fault unless it can be one field of a record.
  std::string_view CheckField(std::string_view where, std::string_view text);

  bool ok() const { return status_.ok(); }
  const absl::Status& status() const { return status_; }

 private:
  void AddErased(std::string_view where, fmt::string_view format, fmt::format_args args);

  absl::Status status_;
};

std::vector<std::string_view> Split(std::string_view text, char separator);

// As Split, without the empty pieces.
std::vector<std::string_view> SplitNonEmpty(std::string_view text, char separator);

bool Contains(std::string_view text, std::string_view part);

std::string RecordName(std::string_view key, std::string_view record);

// This and FindAmount return nothing for the empty key, which a format has for a key that it lacks.
std::optional<std::string_view> FindAnnotation(const Labels& annotations, std::string_view key);

std::optional<std::int64_t> FindAmount(const Resources& amounts, const std::string& name);

}  // namespace gangfit::wire
