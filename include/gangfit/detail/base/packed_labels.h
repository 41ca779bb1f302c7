// Node labels in a fraction of a map's memory: nodes with the same keys share them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gangfit/model.h"

namespace gangfit::detail {

using LabelKeys = std::shared_ptr<const std::vector<std::string>>;  // sorted

// One node's labels, as a shared list of keys and one string of values. It never changes.
class PackedLabels {
 public:
  // REQUIRES: `keys` are the keys of `labels`.
  PackedLabels(LabelKeys keys, const Labels& labels);

  // Returns the key's value, or nothing if there is no such label. Takes linear time.
  [[nodiscard]] std::optional<std::string_view> Find(std::string_view key) const {
    std::string_view rest = values_;
    for (const std::string& own : *keys_) {
      const std::string_view value = Next(rest);
      if (own == key) return value;
    }
    return std::nullopt;
  }

  [[nodiscard]] Labels Unpack() const;

  // REQUIRES: both come from one LabelPacker, since lists of keys are compared by address.
  bool operator==(const PackedLabels&) const = default;

 private:
  static constexpr std::size_t kLongSize = UINT8_MAX;

  // Removes the first value from `rest`, and returns it.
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
  // The values in the order of their keys. Each follows its size, written as bytes that add up to
  // it: any number of 255s, and then one smaller byte.
  std::string values_;
};

// Makes PackedLabels, and gives those with equal keys one list to share.
class LabelPacker {
 public:
  PackedLabels Pack(const Labels& labels);

 private:
  // Returns the shared list of the labels' keys. Now and then it drops lists that are no longer
  // used.
  LabelKeys Intern(const Labels& labels);

  static constexpr std::size_t kFirstSweep = 64;
  std::map<std::vector<std::string>, LabelKeys::weak_type> known_;
  std::size_t sweep_at_ = kFirstSweep;
  // The keys of the last call, which the next node usually has too.
  LabelKeys latest_;
};

}  // namespace gangfit::detail
