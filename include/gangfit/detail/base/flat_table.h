// An absl::flat_hash_map that survives running out of memory. Where speed does not matter, use the
// standard containers.
//
// Problem: Abseil's tables are not exception-safe. One whose allocation fails is left broken, and
// crashes when it is destroyed. So no allocation may fail while Abseil works on a table in use.
//
// Method: after reserve(n), a table takes insertions without allocating until it has n entries.
// Erased entries may keep their slots, so they count towards n too. Before that guarantee runs out,
// FlatTable renews it in one of two ways:
// - If the table is nearly full, it reserves a larger, empty one and moves the entries across. If
//   that allocation fails, the empty table is abandoned without being destroyed.
// - Otherwise it calls reserve(n) again, which usually does nothing. In case Abseil rebuilds the
//   table, a block of the table's size is obtained first, and the allocator hands out that block.
//
// Cost: one comparison for each insertion, and one allocation for every n / 8 erasures at the most.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"

namespace gangfit::detail {

// Where a FlatTable gets its memory. Tests supply a source that fails.
struct HeapMemory {
  static void* Allocate(std::size_t bytes) { return ::operator new(bytes); }
  static void Free(void* block) noexcept { ::operator delete(block); }
};

// What a FlatTable shares with its allocator.
struct TableBlocks {
  std::size_t table_bytes = 0;  // the size of the block that Abseil asked for last
  void* spare = nullptr;        // a block of that size for its next request, or null
};

// A standard allocator that hands out the spare block, if there is one, before it asks `Memory`.
template <class T, class Memory>
struct TableAllocator {
  using value_type = T;
  using is_always_equal = std::true_type;  // any of them can free any block

  explicit TableAllocator(TableBlocks* shared) : blocks(shared) {}
  template <class Other>
  TableAllocator(const TableAllocator<Other, Memory>& other) : blocks(other.blocks) {}

  T* allocate(std::size_t count) {
    static_assert(alignof(T) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__);
    const std::size_t bytes = count * sizeof(T);
    if (blocks->spare != nullptr && bytes <= blocks->table_bytes) {
      return static_cast<T*>(std::exchange(blocks->spare, nullptr));
    }
    void* const block = Memory::Allocate(bytes);
    blocks->table_bytes = bytes;
    return static_cast<T*>(block);
  }
  void deallocate(T* block, std::size_t /*count*/) noexcept { Memory::Free(block); }

  friend bool operator==(const TableAllocator& /*a*/, const TableAllocator& /*b*/) { return true; }

  TableBlocks* blocks;
};

// A hash map whose operations either succeed or throw std::bad_alloc and leave it as it was. Its
// order of iteration differs from run to run, and must never decide anything.
template <class Key, class Value, class Hash = absl::Hash<Key>, class Memory = HeapMemory>
class FlatTable {
  using Allocator = TableAllocator<std::pair<const Key, Value>, Memory>;
  using Map = absl::flat_hash_map<Key, Value, Hash, std::equal_to<>, Allocator>;

 public:
  FlatTable() = default;
  FlatTable(const FlatTable& other) {
    Reserve(other.reserved_);
    map_.insert(other.begin(), other.end());
  }
  FlatTable(FlatTable&& other) noexcept
      : blocks_(other.blocks_),
        reserved_(std::exchange(other.reserved_, 0)),
        safe_size_(std::exchange(other.safe_size_, 0)) {
    map_.swap(other.map_);  // each keeps its own allocator
  }
  FlatTable& operator=(const FlatTable&) = delete;
  FlatTable& operator=(FlatTable&&) = delete;
  ~FlatTable() = default;

  [[nodiscard]] bool empty() const { return map_.empty(); }
  [[nodiscard]] std::size_t size() const { return map_.size(); }
  [[nodiscard]] auto begin() const { return map_.begin(); }
  [[nodiscard]] auto end() const { return map_.end(); }

  template <class Lookup>
  [[nodiscard]] auto find(const Lookup& key) const {
    return map_.find(key);
  }
  template <class Lookup>
  auto find(const Lookup& key) {
    return map_.find(key);
  }
  void prefetch(const Key& key) const { map_.prefetch(key); }

  // Returns the key's value, which is added if need be. Invalidates all iterators and references.
  Value& operator[](const Key& key) {
    if (size() >= safe_size_) RenewReservation();
    return map_[key];
  }

  void erase(const Key& key) { safe_size_ -= map_.erase(key); }
  void erase(typename Map::iterator entry) {
    map_.erase(entry);
    --safe_size_;
  }

  // Makes room for `entries` entries in all, so that the table need not grow step by step.
  void Reserve(std::size_t entries) {
    if (entries > reserved_) MoveToLargerTable(entries);
  }

 private:
  // This and its doubles fill Abseil's tables well. Any other number would be as safe.
  static constexpr std::size_t kFewestEntries = 24;

  [[gnu::noinline]] void RenewReservation() {
    if (size() >= reserved_ - reserved_ / 8) {
      MoveToLargerTable(reserved_ + 1);
      return;
    }
    blocks_.spare = Memory::Allocate(blocks_.table_bytes);
    map_.reserve(reserved_);
    Memory::Free(std::exchange(blocks_.spare, nullptr));
    safe_size_ = reserved_;
  }

  void MoveToLargerTable(std::size_t least_entries) {
    static_assert(std::is_nothrow_copy_constructible_v<std::pair<Key, Value>>);
    std::size_t entries = kFewestEntries;
    while (entries < least_entries) entries *= 2;
    // It lies in raw storage so that its destructor does not run if reserve throws.
    alignas(Map) std::array<std::byte, sizeof(Map)> storage;
    Map& larger = *new (storage.data()) Map(Allocator(&blocks_));
    larger.reserve(entries);
    for (auto& [key, value] : map_) larger.emplace(key, std::move(value));
    map_.swap(larger);
    std::destroy_at(&larger);
    reserved_ = safe_size_ = entries;
  }

  TableBlocks blocks_;
  std::size_t reserved_ = 0;   // the n of the last reserve(n)
  std::size_t safe_size_ = 0;  // `reserved_`, less the erasures since then
  Map map_{Allocator(&blocks_)};
};

}  // namespace gangfit::detail
