// Counts the pods that use devices by what they ask for. If the host gives no mix of requests to
// expect, these counts stand in for it.
#pragma once

#include <cstddef>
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

class RequestCensus {
 public:
  // Rises whenever Mix may have changed.
  [[nodiscard]] std::uint64_t revision() const { return revision_; }

  // Counts a pod with this share and demand, or with a step of -1 takes it out again.
  void Count(ResourceId resource, const Share& share, const Amounts& demand, std::int32_t step);

  // Returns the mix for one resource, in an order that does not depend on history.
  [[nodiscard]] std::vector<MixEntry> Mix(ResourceId resource, const ResourceNames& names) const;

  // Returns whether both have counted the same pods. Defined only with GANGFIT_CHECKS.
  [[nodiscard]] bool HasSameCounts(const RequestCensus& other) const;

 private:
  using Names = std::vector<std::string>;
  // The resource, the pod's demand, and then the share's count, memory, memory percentage, cores,
  // profile, allowed models and denied models.
  using Key = std::tuple<std::size_t, absl::InlinedVector<std::pair<std::size_t, std::int64_t>, 4>,
                         std::int32_t, std::optional<std::int64_t>, std::optional<std::int32_t>,
                         std::int32_t, std::string, Names, Names>;

  // Rounds down to two binary digits, so that most pods leave the mix, and the scores that rest on
  // it, as they are.
  static std::int64_t Rounded(std::int64_t pods);

  static std::int64_t Requested(const Key& key, ResourceId resource);

  std::map<Key, std::int64_t> pods_;
  std::uint64_t revision_ = 0;
};

}  // namespace gangfit::detail
