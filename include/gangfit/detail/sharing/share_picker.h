// Chooses the devices of one node and resource for claims that are known to fit there together.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/sharing/policy.h"
#include "gangfit/detail/sharing/share_packing.h"

namespace gangfit::detail {

// Each claim is for one pod, here and below.
inline std::optional<std::vector<Grants>> PickByPolicy(CardPolicy policy,
                                                       absl::Span<const Claim> claims) {
  std::vector<std::size_t> order(claims.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return claims[a].Bulk() > claims[b].Bulk();
  });
  std::vector<Grants> grants(claims.size());
  for (const std::size_t i : order) {
    if (!policy.Add(claims[i], grants[i])) return std::nullopt;
  }
  return grants;
}

// The search found a packing with one of the claims counted last, in a small part of these steps.
inline std::vector<Grants> PickAsPacked(const NodeDevices& node, absl::Span<const Claim> claims) {
  const std::vector<Claim> merged = MergeClaims(claims, claims.front().resource);
  for (const std::int64_t steps : {50'000, 20'000'000}) {
    for (std::size_t last = merged.size(); last-- > 0;) {
      std::vector<Claim> order = merged;
      std::rotate(order.begin() + static_cast<std::ptrdiff_t>(last),
                  order.begin() + static_cast<std::ptrdiff_t>(last + 1), order.end());
      SharePacking packing(node, absl::MakeConstSpan(order).first(order.size() - 1), order.back());
      if (packing.Solve(steps) < order.back().pods) continue;
      std::vector<Grants> packed = packing.TakeGrants();
      std::vector<Grants> grants(claims.size());
      auto next = packed.begin();
      for (const Claim& like : order) {
        for (std::size_t i = 0; i < claims.size(); ++i) {
          if (claims[i].IsLike(like)) grants[i] = std::move(*next++);
        }
      }
      return grants;
    }
  }
  throw std::logic_error("the shares of a plan could not be laid out");
}

}  // namespace gangfit::detail
