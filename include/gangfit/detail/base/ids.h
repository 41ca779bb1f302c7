// Dense indexes that cannot be mixed up. Names become these at the boundary.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "gangfit/detail/base/assert.h"

namespace gangfit::detail {

// An index into one kind of array. Ids with different tags do not convert to one another.
template <class Tag>
class Id {
 public:
  constexpr Id() = default;  // names nothing
  constexpr explicit Id(std::size_t index) : value_(static_cast<std::uint32_t>(index)) {}

  [[nodiscard]] constexpr bool valid() const { return value_ != kNone; }
  [[nodiscard]] constexpr std::size_t index() const { return value_; }
  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the 0 of a comparison for a pointer
  constexpr auto operator<=>(const Id&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, Id id) {
    return Hash::combine(std::move(hash), id.value_);
  }

 private:
  static constexpr std::uint32_t kNone = UINT32_MAX;
  std::uint32_t value_ = kNone;
};

// A vector that only its own kind of Id can index.
// REQUIRES: every key is below size().
template <class Key, class Value>
class IdVector : private std::vector<Value> {
  using Base = std::vector<Value>;

 public:
  using Base::assign;
  using Base::Base;
  using Base::begin;
  using Base::data;
  using Base::empty;
  using Base::end;
  using Base::push_back;
  using Base::reserve;
  using Base::resize;
  using Base::size;

  Value& operator[](Key key) {
    GANGFIT_ASSERT(key.index() < size());
    return Base::operator[](key.index());
  }
  const Value& operator[](Key key) const {
    GANGFIT_ASSERT(key.index() < size());
    return Base::operator[](key.index());
  }
};

// A node's row in every array. It is stable while the node exists, and never decides a placement.
using Slot = Id<struct SlotTag>;
using ResourceId = Id<struct ResourceTag>;
using TopologyId = Id<struct TopologyTag>;

}  // namespace gangfit::detail
