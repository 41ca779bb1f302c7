#include "gangfit/detail/base/packed_labels.h"

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/detail/base/assert.h"

namespace gangfit::detail {

PackedLabels::PackedLabels(LabelKeys keys, const Labels& labels) : keys_(std::move(keys)) {
  GANGFIT_ASSERT(keys_->size() == labels.size());
  for (const auto& [key, value] : labels) {
    std::size_t size = value.size();
    for (; size >= kLongSize; size -= kLongSize) values_ += static_cast<char>(kLongSize);
    values_ += static_cast<char>(size);
    values_ += value;
  }
  values_.shrink_to_fit();
}

Labels PackedLabels::Unpack() const {
  Labels labels;
  std::string_view rest = values_;
  for (const std::string& key : *keys_) labels.emplace(key, Next(rest));
  return labels;
}

PackedLabels LabelPacker::Pack(const Labels& labels) {
  const auto same_key = [](const std::string& key, const auto& label) {
    return key == label.first;
  };
  if (!latest_ ||
      !std::equal(latest_->begin(), latest_->end(), labels.begin(), labels.end(), same_key)) {
    latest_ = Intern(labels);
  }
  return {latest_, labels};
}

LabelKeys LabelPacker::Intern(const Labels& labels) {
  if (known_.size() >= sweep_at_) {
    std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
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

}  // namespace gangfit::detail
