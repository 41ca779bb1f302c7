// Rewrites claims into the form that packs fastest. SharePacking counts pods of one part without a
// search, and never permutes identical pods, so claims are split into their parts and equal parts
// are merged.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/devices/sharing/device_loads.h"

namespace gangfit::detail {

// Some parts of a claim, as a claim of their own.
struct ClaimPiece {
  Claim claim;
  std::size_t offset = 0;  // part p of the piece is part p + offset of the original claim
};

// Returns a piece for each part of the claim, or the whole claim as one piece if a rule ties its
// parts together on this node.
inline std::vector<ClaimPiece> PiecesOf(const DeviceLoads& cards, const Claim& claim) {
  const auto& pools = cards.node().pools;
  const auto allowed = std::count_if(pools.begin(), pools.end(),
                                     [&](const PoolRoom& pool) { return claim.Allows(pool); });
  bool is_tied = claim.has_one_part() || (claim.one_domain && allowed > 1);
  for (std::size_t part = 1; part < claim.parts() && !is_tied; ++part) {
    for (std::size_t i = 0; i < cards.size(); ++i) {
      for (const DeviceSlice& slice : cards.SlicesOf(i, claim, part))
        is_tied = is_tied || slice.one_per_pod;
    }
  }
  if (is_tied) return {{claim}};
  std::vector<ClaimPiece> pieces;
  if (claim.count > 0) pieces.emplace_back(ClaimPiece{claim}).claim.shares = {};
  for (std::size_t i = 0; i + 1 < claim.parts(); ++i) {
    Claim& piece = pieces.emplace_back(ClaimPiece{claim, i}).claim;
    piece.count = 0;
    piece.shares = ClaimedShares({claim.shares[i]});
  }
  return pieces;
}

// Returns the pieces of one resource's claims, with the pods of equal pieces summed. The hardest to
// place come first.
inline std::vector<Claim> MergePieces(const DeviceLoads& cards, absl::Span<const Claim> claims,
                                      ResourceId resource) {
  std::vector<Claim> merged;
  for (const Claim& claim : claims) {
    if (claim.resource != resource) continue;
    for (ClaimPiece& piece : PiecesOf(cards, claim)) {
      const auto same = std::find_if(merged.begin(), merged.end(),
                                     [&](const Claim& known) { return known.IsLike(piece.claim); });
      if (same == merged.end()) {
        merged.push_back(std::move(piece.claim));
      } else {
        same->pods += claim.pods;
      }
    }
  }
  StableSort(merged,
             [](const Claim& a, const Claim& b) { return a.Difficulty() > b.Difficulty(); });
  return merged;
}

}  // namespace gangfit::detail
