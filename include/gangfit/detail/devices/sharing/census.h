// Counts the pods that have devices by what they ask for, to stand in for a mix.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/resources.h"
#include "gangfit/sharing.h"

namespace gangfit::detail {

class Census {
 public:
  // Rises whenever Mix may have changed.
  [[nodiscard]] std::uint64_t revision() const { return revision_; }

  void Count(ResourceId resource, const Share& share, const Amounts& demand, std::int32_t step) {
    Key key{resource.index(),     {},          share.count,   share.memory,
            share.memory_percent, share.cores, share.profile, share.models,
            share.deny_models};
    for (const Amount& amount : demand)
      std::get<1>(key).emplace_back(amount.resource.index(), amount.value);
    const auto entry = pods_.try_emplace(std::move(key)).first;
    if (Rounded(entry->second + step) != Rounded(entry->second)) ++revision_;
    entry->second += step;
    if (entry->second == 0) pods_.erase(entry);
  }

  // In an order that does not depend on history.
  [[nodiscard]] std::vector<MixEntry> Mix(ResourceId resource, const ResourceNames& names) const {
    std::map<Key, std::int64_t> merged;
    for (const auto& [key, pods] : pods_) {
      if (std::get<0>(key) != resource.index()) continue;
      Key plain = key;
      std::get<1>(plain) = {{0, Requested(key, names.Find("cpu"))},
                            {0, Requested(key, names.Find("memory"))}};
      merged[plain] += Rounded(pods);
    }
    std::vector<MixEntry> mix;
    for (const auto& [key, pods] : merged) {
      const auto& [id, demand, count, memory, percent, cores, profile, models, deny_models] = key;
      mix.push_back(
          {{names.Name(resource), count, memory, percent, profile, cores, models, deny_models},
           demand[0].second,
           demand[1].second,
           pods});
    }
    return mix;
  }

 private:
  using Names = std::vector<std::string>;
  using Key = std::tuple<std::size_t, absl::InlinedVector<std::pair<std::size_t, std::int64_t>, 4>,
                         std::int32_t, std::optional<std::int64_t>, std::optional<std::int32_t>,
                         std::int32_t, std::string, Names, Names>;

  // To two binary digits, so that most pods leave the mix, and the scores that rest on it, as they
  // are.
  static std::int64_t Rounded(std::int64_t pods) {
    const auto count = static_cast<std::uint64_t>(pods);
    const std::uint64_t top = std::bit_floor(count);
    return static_cast<std::int64_t>(count & (top | top >> 1U));
  }

  static std::int64_t Requested(const Key& key, ResourceId resource) {
    for (const auto& [id, amount] : std::get<1>(key)) {
      if (resource.valid() && id == resource.index()) return amount;
    }
    return 0;
  }

  std::map<Key, std::int64_t> pods_;
  std::uint64_t revision_ = 0;
};

}  // namespace gangfit::detail
