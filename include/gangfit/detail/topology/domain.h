// The names of the vertices and depths of a DomainTree.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/ids.h"

namespace gangfit::detail {

// A depth in a DomainTree: 0 is the whole cluster, and the last is the nodes.
using Tier = std::size_t;

// A vertex of one DomainTree: a node, or an inner domain such as a rack.
class Domain {
 public:
  constexpr Domain() = default;  // names nothing
  constexpr explicit Domain(Slot node) : code_(static_cast<std::uint32_t>(node.index())) {}
  static constexpr Domain Inner(std::size_t index) { return Domain(Slot(index | kInnerBit)); }
  static constexpr Domain Root() { return Inner(0); }

  [[nodiscard]] constexpr bool valid() const { return code_ != kNone; }
  [[nodiscard]] constexpr bool is_node() const { return code_ < kInnerBit; }
  // REQUIRES: is_node().
  [[nodiscard]] constexpr Slot slot() const {
    GANGFIT_ASSERT(is_node());
    return Slot(code_);
  }
  // Returns the index of an inner domain in the arrays of its tree.
  // REQUIRES: valid() and not is_node().
  [[nodiscard]] constexpr std::size_t inner() const {
    GANGFIT_ASSERT(valid() && !is_node());
    return code_ ^ kInnerBit;
  }
  // Returns a number that no other domain of the tree has.
  [[nodiscard]] constexpr std::uint32_t code() const { return code_; }
  // The order depends on history, so it must decide nothing.
  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the 0 of a comparison for a pointer
  constexpr auto operator<=>(const Domain&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, Domain domain) {
    return Hash::combine(std::move(hash), domain.code_);
  }

 private:
  static constexpr std::uint32_t kInnerBit = 1U << 31U;
  static constexpr std::uint32_t kNone = UINT32_MAX;
  std::uint32_t code_ = kNone;
};

}  // namespace gangfit::detail
