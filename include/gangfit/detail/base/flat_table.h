// An absl::flat_hash_map that survives running out of memory.
//
// Abseil's own growth is not exception-safe: a table whose allocation fails crashes when it is
// destroyed. It grows only when more than 25/32 full, so this one moves to a larger table before
// that, by steps that are safe. Where speed does not matter, use the standard containers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"

namespace gangfit::detail {

// Its order differs from run to run, and must never decide anything.
template <class Key, class Value, class Hash = absl::Hash<Key>>
class FlatTable : private absl::flat_hash_map<Key, Value, Hash, std::equal_to<>> {
  using Map = absl::flat_hash_map<Key, Value, Hash, std::equal_to<>>;
  static_assert(std::is_nothrow_copy_constructible_v<std::pair<Key, Value>>);

 public:
  FlatTable() = default;
  FlatTable(const FlatTable& other) : Map(other.capacity()) {
    Map::insert(other.begin(), other.end());
  }
  FlatTable(FlatTable&&) noexcept = default;
  FlatTable& operator=(const FlatTable&) = delete;
  FlatTable& operator=(FlatTable&&) = delete;
  ~FlatTable() = default;

  using Map::begin;
  using Map::empty;
  using Map::end;
  using Map::erase;
  using Map::find;
  using Map::prefetch;
  using Map::size;

  Value& operator[](const Key& key) {
    Reserve(size() + 1);
    return Map::operator[](key);
  }

  void Reserve(std::size_t entries) {
    constexpr std::size_t kSmallest = 31;  // below this, Abseil grows at any load
    if (4 * entries <= 3 * Map::capacity()) return;
    Map larger(std::max(kSmallest, entries + entries / 3 + 1));
    for (auto& [key, value] : static_cast<Map&>(*this)) larger.emplace(key, std::move(value));
    Map::swap(larger);
  }
};

}  // namespace gangfit::detail
