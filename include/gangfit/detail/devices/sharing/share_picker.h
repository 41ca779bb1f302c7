// Chooses the devices of one node and resource for claims that are known to fit there together.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>

#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/devices/sharing/pieces.h"
#include "gangfit/detail/devices/sharing/policy.h"
#include "gangfit/detail/devices/sharing/share_packing.h"

namespace gangfit::detail {

// Each claim is for one pod, here and below.
inline std::optional<std::vector<Grants>> PickByPolicy(CardPolicy policy,
                                                       absl::Span<const Claim> claims) {
  std::vector<std::size_t> order(claims.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  StableSort(order,
             [&](std::size_t a, std::size_t b) { return claims[a].Bulk() > claims[b].Bulk(); });
  std::vector<Grants> grants(claims.size());
  for (const std::size_t i : order) {
    if (!policy.Add(claims[i], grants[i])) return std::nullopt;
  }
  return grants;
}

// The search found a packing of these claims, or of more, in a small part of these steps. Nothing
// if it is not found again.
inline std::optional<std::vector<Grants>> PickAsPacked(const Cards& cards,
                                                       absl::Span<const Claim> claims) {
  std::vector<Claim> order = MergePieces(cards, claims, claims.front().resource);
  std::vector<Grants> packed;
  for (const std::int64_t steps : {50'000, 2'000'000}) {
    for (std::size_t turn = 0; turn < order.size() && packed.empty(); ++turn) {
      std::vector<Claim> tried = order;
      const auto last = tried.end() - static_cast<std::ptrdiff_t>(turn + 1);
      std::rotate(last, last + 1, tried.end());
      SharePacking packing(cards, absl::MakeConstSpan(tried).first(tried.size() - 1), tried.back());
      if (packing.Solve(tried.back().pods, steps) < tried.back().pods) continue;
      packed = packing.TakeGrants();
      order = tried;
    }
  }
  if (packed.empty()) return std::nullopt;
  std::vector<Grants> grants(claims.size());
  auto next = packed.begin();
  for (const Claim& like : order) {
    for (std::size_t i = 0; i < claims.size(); ++i) {
      for (const Piece& piece : PiecesOf(cards, claims[i])) {
        if (!piece.claim.IsLike(like)) continue;
        for (const Grant& grant : *next++)
          grants[i].push_back({grant.part + piece.offset, grant.device, grant.cut});
      }
    }
  }
  return grants;
}

}  // namespace gangfit::detail
