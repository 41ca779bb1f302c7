// Claims in the form that packs fastest: as many like pods of one part as can be.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/devices/sharing/cards.h"

namespace gangfit::detail {

struct Piece {
  Claim claim;
  std::size_t offset = 0;  // added to one of its parts, gives that of the claim that it is from
};

// A claim for each part, unless a rule ties them together on this node.
inline std::vector<Piece> PiecesOf(const Cards& cards, const Claim& claim) {
  const auto& pools = cards.node().pools;
  const auto allowed = std::count_if(pools.begin(), pools.end(),
                                     [&](const PoolRoom& pool) { return claim.Allows(pool); });
  bool is_tied = claim.has_one_part() || (claim.one_domain && allowed > 1);
  for (std::size_t part = 1; part < claim.parts() && !is_tied; ++part) {
    for (std::size_t i = 0; i < cards.size(); ++i) {
      for (const DeviceSlice& cut : cards.CutsOf(i, claim, part))
        is_tied = is_tied || cut.parts_containers;
    }
  }
  if (is_tied) return {{claim}};
  std::vector<Piece> pieces;
  if (claim.count > 0) pieces.emplace_back(Piece{claim}).claim.shares = {};
  for (std::size_t i = 0; i + 1 < claim.parts(); ++i) {
    Claim& piece = pieces.emplace_back(Piece{claim, i}).claim;
    piece.count = 0;
    piece.shares = ClaimedShares({claim.shares[i]});
  }
  return pieces;
}

// The pieces of one resource's claims, with the pods of equal ones summed. The largest come first.
inline std::vector<Claim> MergePieces(const Cards& cards, absl::Span<const Claim> claims,
                                      ResourceId resource) {
  std::vector<Claim> merged;
  for (const Claim& claim : claims) {
    if (claim.resource != resource) continue;
    for (Piece& piece : PiecesOf(cards, claim)) {
      const auto same = std::find_if(merged.begin(), merged.end(),
                                     [&](const Claim& known) { return known.IsLike(piece.claim); });
      if (same == merged.end()) {
        merged.push_back(std::move(piece.claim));
      } else {
        same->pods += claim.pods;
      }
    }
  }
  StableSort(merged, [](const Claim& a, const Claim& b) { return a.Bulk() > b.Bulk(); });
  return merged;
}

}  // namespace gangfit::detail
