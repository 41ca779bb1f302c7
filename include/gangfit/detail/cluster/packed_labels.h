// Node labels in a fraction of a map's memory: nodes with the same keys share them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "gangfit/model.h"

namespace gangfit::detail {

using LabelKeys = std::shared_ptr<const std::vector<std::string>>;  // sorted

class PackedLabels {
 public:
  PackedLabels(LabelKeys keys, const Labels& labels) : keys_(std::move(keys)) {
    ends_.reserve(labels.size());
    for (const auto& [key, value] : labels) {
      values_ += value;
      ends_.push_back(static_cast<std::uint32_t>(values_.size()));
    }
    values_.shrink_to_fit();
  }

  [[nodiscard]] std::optional<std::string_view> Find(std::string_view key) const {
    const auto found = std::find(keys_->begin(), keys_->end(), key);
    if (found == keys_->end()) return std::nullopt;
    return Value(static_cast<std::size_t>(found - keys_->begin()));
  }

  [[nodiscard]] Labels Unpack() const {
    Labels labels;
    for (std::size_t i = 0; i < ends_.size(); ++i) labels.emplace((*keys_)[i], Value(i));
    return labels;
  }

  // Only for labels from one LabelPacker, which gives equal keys one address.
  bool operator==(const PackedLabels&) const = default;

 private:
  [[nodiscard]] std::string_view Value(std::size_t i) const {
    const std::size_t begin = i == 0 ? 0 : ends_[i - 1];
    return std::string_view(values_).substr(begin, ends_[i] - begin);
  }

  LabelKeys keys_;
  std::string values_;  // back to back, in the order of the keys
  std::vector<std::uint32_t> ends_;
};

class LabelPacker {
 public:
  PackedLabels Pack(const Labels& labels) {
    const auto same_key = [](const std::string& key, const auto& label) {
      return key == label.first;
    };
    if (!latest_ ||
        !std::equal(latest_->begin(), latest_->end(), labels.begin(), labels.end(), same_key)) {
      latest_ = Intern(labels);
    }
    return {latest_, labels};
  }

 private:
  LabelKeys Intern(const Labels& labels) {
    if (known_.size() >= sweep_at_) {
      absl::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
      sweep_at_ = 2 * known_.size() + kFirstSweep;
    }
    std::vector<std::string> keys;
    keys.reserve(labels.size());
    for (const auto& [key, value] : labels) keys.push_back(key);
    auto& entry = known_[keys];
    LabelKeys shared = entry.lock();
    if (!shared) entry = shared = std::make_shared<const std::vector<std::string>>(std::move(keys));
    return shared;
  }

  static constexpr std::size_t kFirstSweep = 64;
  absl::flat_hash_map<std::vector<std::string>, LabelKeys::weak_type> known_;
  std::size_t sweep_at_ = kFirstSweep;
  LabelKeys latest_;
};

}  // namespace gangfit::detail
