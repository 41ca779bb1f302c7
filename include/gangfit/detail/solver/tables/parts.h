// A gang as the recurrence sees it: a few numbers of interchangeable pieces.
//
// The headers of this folder use these words:
//
//   rack    A domain of the narrowest tier that any rule looks at. Within one, only room matters.
//   piece   Pods that must share a rack: a whole copy that requires one, or else a single pod.
//   part    All the pieces that have the same pods and are under the same rules.
//   weight  What some pieces take of one capacity measure, or of one spread.
//   price   The locality cost of the domains that they use, as one number.
//
// A rule above the racks becomes a condition on how many pieces of each part one domain takes.
// Units whose rules cannot be put that way are left out. That relaxes the gang, so what is proved
// for the parts is still a bound for the whole.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/numeric/bits.h"
#include "absl/types/span.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

inline constexpr std::size_t kMostParts = 8;

// A number of pieces for each part.
using Pieces = std::array<std::int32_t, kMostParts>;
// What one piece of each part takes of some room.
using PieceWeights = std::array<std::int64_t, kMostParts>;
// A bit for each part.
using PartSet = std::uint32_t;
using PodsByShape = absl::InlinedVector<ShapeCount, 2>;

inline bool Has(PartSet set, std::size_t part) { return (set >> part & 1U) != 0; }

// Returns the parts that have any piece, or any weight.
template <class Number>
PartSet PartsIn(const std::array<Number, kMostParts>& by_part) {
  PartSet set = 0;
  for (std::size_t part = 0; part < kMostParts; ++part)
    set |= (by_part[part] > 0 ? 1U : 0U) << part;
  return set;
}

// REQUIRES: the set is not empty.
inline std::size_t FirstPart(PartSet set) {
  return static_cast<std::size_t>(absl::countr_zero(set));
}

inline Pieces PiecesOfOnePart(std::size_t part, std::int64_t count) {
  Pieces pieces{};
  pieces[part] = static_cast<std::int32_t>(count);
  return pieces;
}

inline Pieces Sum(Pieces a, const Pieces& b) {
  for (std::size_t part = 0; part < kMostParts; ++part) a[part] += b[part];
  return a;
}

inline std::int64_t WeightOf(const Pieces& pieces, const PieceWeights& weights) {
  return std::inner_product(weights.begin(), weights.end(), pieces.begin(), std::int64_t{0});
}

// Returns what `a` has beyond `b`.
inline Pieces Without(Pieces a, const Pieces& b) {
  for (std::size_t part = 0; part < kMostParts; ++part) a[part] = std::max(0, a[part] - b[part]);
  return a;
}

// Returns whether `a` has at least as many pieces of each part as `b`.
inline bool Covers(const Pieces& a, const Pieces& b) {
  return std::equal(a.begin(), a.end(), b.begin(), std::greater_equal<>());
}

// Adds `times` times `more` to `pods`, which stay sorted by shape.
inline void AddPods(PodsByShape& pods, absl::Span<const ShapeCount> more, std::int64_t times = 1) {
  for (const ShapeCount& count : more) {
    auto* at = std::find_if(pods.begin(), pods.end(),
                            [&](const ShapeCount& each) { return each.shape >= count.shape; });
    if (at == pods.end() || at->shape != count.shape) at = pods.insert(at, {count.shape, 0});
    at->pods += times * count.pods;
  }
}

// The pieces that one domain takes.
struct Portion {
  Domain domain;
  Pieces pieces{};
};

using Portions = std::vector<Portion>;

// Pods of one shape on one node, before they are given to leaves.
struct ShapeOnNode {
  std::size_t shape = 0;
  Slot node;
  std::int64_t pods = 0;
};

// The new pods that one leaf is to get.
struct LeafPods {
  UnitId leaf;
  std::int32_t pods = 0;
};

struct GangPart {
  PodsByShape load;  // the pods of one piece
  std::int32_t piece_pods = 0;
  std::int32_t count = 0;
  std::int32_t minimum = 0;       // the fewest pieces that the gang can do with
  Domain scope = Domain::Root();  // the domain that running members confine it to
  // In the order of the gang's tree, so that consecutive pods make whole pieces and whole copies.
  absl::InlinedVector<LeafPods, 2> leaves;
};

// The pods that a copy lacks in the rack where its members run. They have no choice of domain, so
// they are no part, and only take room.
struct AnchoredCopy {
  Domain rack;
  PodsByShape load;
  absl::InlinedVector<LeafPods, 2> leaves;
};

// Like copies of several pieces each. A domain of `tier` or broader takes only whole ones.
struct Enclosure {
  Tier tier = 0;
  Pieces per_copy{};
};

// A spread. The weights of the pieces in one domain of `tier` may not add up to more than `most`.
struct SpreadLimit {
  // Returns what the gang's members have left of the limit at and under the domain.
  // REQUIRES: the domain is no broader than `tier`.
  [[nodiscard]] std::int64_t RoomIn(const DomainTree& tree, Domain domain) const {
    if (taken.empty()) return most;
    return std::max<std::int64_t>(0, most - each_taken * TakenIn(tree, domain));
  }

  // Returns the running pods or copies that count against the limit over the domain.
  [[nodiscard]] std::int64_t TakenIn(const DomainTree& tree, Domain domain) const {
    const auto [first, last] =
        std::equal_range(taken.begin(), taken.end(), tree.Ancestor(domain, tier));
    return last - first;
  }

  Tier tier = 0;
  std::int64_t most = 0;
  PieceWeights weights{};
  PartSet followers = 0;  // these weigh nothing, because they share copies with a part that does
  std::vector<Domain> taken;  // sorted, with an entry for each running pod or copy
  std::int64_t each_taken = 1;
};

// Parts that should span few domains together.
struct Preference {
  [[nodiscard]] bool HasMemberIn(Domain domain) const {
    return !used.empty() && std::binary_search(used.begin(), used.end(), domain);
  }

  PartSet parts = 0;
  Tier preferred = 0;  // down to this tier, each domain adds to the locality cost
  Tier tie_break = 0;  // below that and down to this one, fewer domains only break ties
  bool is_of_whole_gang = false;
  std::vector<Domain> used;  // sorted: the domains of every tier that have a member of it
};

struct GangParts {
  // Returns every piece of every part.
  [[nodiscard]] Pieces All() const {
    Pieces pieces{};
    for (std::size_t part = 0; part < parts.size(); ++part) pieces[part] = parts[part].count;
    return pieces;
  }

  [[nodiscard]] std::int64_t PodsOf(const Pieces& pieces) const {
    std::int64_t pods = 0;
    for (std::size_t part = 0; part < parts.size(); ++part)
      pods += std::int64_t{pieces[part]} * parts[part].piece_pods;
    return pods;
  }

  [[nodiscard]] absl::Span<const AnchoredCopy> AnchoredIn(Domain rack) const {
    if (anchored.empty()) return {};
    const auto first = std::partition_point(anchored.begin(), anchored.end(),
                                            [&](const auto& copy) { return copy.rack < rack; });
    const auto last = std::partition_point(first, anchored.end(),
                                           [&](const auto& copy) { return copy.rack == rack; });
    return {anchored.data() + (first - anchored.begin()), static_cast<std::size_t>(last - first)};
  }

  // Returns the pods that a rack gets with these pieces, those of its anchored copies included.
  [[nodiscard]] PodsByShape LoadOf(const Portion& portion) const {
    PodsByShape load;
    for (const AnchoredCopy& copy : AnchoredIn(portion.domain)) AddPods(load, copy.load);
    for (std::size_t part = 0; part < parts.size(); ++part) {
      if (portion.pieces[part] > 0) AddPods(load, parts[part].load, portion.pieces[part]);
    }
    return load;
  }

  TopologyId topology;
  const DomainTree* tree = nullptr;
  Tier rack_tier = 0;
  Tier required = 0;      // all the pods lie in one domain of this tier
  Domain around_members;  // the narrowest domain with every running member; not valid if none runs

  absl::InlinedVector<GangPart, 1> parts;  // the one that asks most of the cluster first
  std::vector<AnchoredCopy> anchored;      // sorted by rack
  std::vector<Enclosure> enclosures;
  std::vector<SpreadLimit> limits;
  absl::InlinedVector<Preference, 1> preferences;

  bool has_every_unit = true;        // whether nothing was left out
  bool has_every_preference = true;  // whether `preferences` make up the whole of the cost
  // Whether the gang's solutions are exactly those with at least each part's minimum.
  bool has_simple_minimums = true;
};

}  // namespace gangfit::detail
