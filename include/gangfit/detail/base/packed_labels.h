// Node labels in a fraction of a map's memory: nodes with the same keys share them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/model.h"

namespace gangfit::detail {

using LabelKeys = std::shared_ptr<const std::vector<std::string>>;  // sorted

class PackedLabels {
 public:
  PackedLabels(LabelKeys keys, const Labels& labels);

  [[nodiscard]] std::optional<std::string_view> Find(std::string_view key) const {
    std::string_view rest = values_;
    for (const std::string& own : *keys_) {
      const std::string_view value = Next(rest);
      if (own == key) return value;
    }
    return std::nullopt;
  }

  [[nodiscard]] Labels Unpack() const;

  // Only for labels from one LabelPacker, which gives equal keys one address.
  bool operator==(const PackedLabels&) const = default;

 private:
  static constexpr std::size_t kLongSize = UINT8_MAX;

  // Takes the first value off `rest`.
  static std::string_view Next(std::string_view& rest) {
    std::size_t size = 0;
    for (std::size_t part = kLongSize; part == kLongSize; rest.remove_prefix(1)) {
      part = static_cast<std::uint8_t>(rest.front());
      size += part;
    }
    const std::string_view value(rest.data(), size);
    rest.remove_prefix(size);
    return value;
  }

  LabelKeys keys_;
  // In the order of the keys, each after bytes that add up to its size. The last is below 255.
  std::string values_;
};

class LabelPacker {
 public:
  PackedLabels Pack(const Labels& labels);

 private:
  LabelKeys Intern(const Labels& labels);

  static constexpr std::size_t kFirstSweep = 64;
  std::map<std::vector<std::string>, LabelKeys::weak_type> known_;
  std::size_t sweep_at_ = kFirstSweep;
  LabelKeys latest_;
};

}  // namespace gangfit::detail
