// FlatTable against std::map, while its allocations fail.
#include "gangfit/detail/base/flat_table.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "tests/support/catch.h"
#include "tests/support/problem.h"
#include "tests/support/random.h"

namespace gangfit::detail {
namespace {

// Fails every allocation while `is_exhausted` is set.
struct ScarceMemory {
  static void* Allocate(std::size_t bytes) {
    if (is_exhausted) throw std::bad_alloc();
    ++allocations;
    ++live_blocks;
    return HeapMemory::Allocate(bytes);
  }
  static void Free(void* block) noexcept {
    if (block != nullptr) --live_blocks;
    HeapMemory::Free(block);
  }

  static inline bool is_exhausted = false;
  static inline std::int64_t allocations = 0;
  static inline std::int64_t live_blocks = 0;
};

// Runs `work` with no memory to be had, and returns whether it threw for that reason.
template <class Work>
bool RunsOutOfMemory(const Work& work) {
  bool has_thrown = false;
  ScarceMemory::is_exhausted = true;
  try {
    work();
  } catch (const std::bad_alloc&) {
    has_thrown = true;
  }
  ScarceMemory::is_exhausted = false;
  return has_thrown;
}

// Sends runs of keys to one place. Erasing there leaves tombstones, which make Abseil rebuild.
struct CrowdingHash {
  std::size_t operator()(std::size_t key) const { return absl::Hash<std::size_t>()(key / 48); }
};

// A FlatTable beside a map of what it should contain. Each insertion is first tried without memory.
template <class Hash>
class ModelledTable {
 public:
  using Table = FlatTable<std::size_t, std::shared_ptr<std::size_t>, Hash, ScarceMemory>;

  void Insert(std::size_t key) {
    const auto value = std::make_shared<std::size_t>(key);
    if (RunsOutOfMemory([&] { (*table_)[key] = value; })) {
      ++failures_;
      RequireEqualsModel(*table_);
      (*table_)[key] = value;
    }
    model_[key] = value;
  }

  void EraseOldest() {
    const std::size_t key = model_.begin()->first;
    model_.erase(model_.begin());
    if (key % 2 == 0) {
      table_->erase(key);
    } else {
      table_->erase(table_->find(key));
    }
  }

  void ReplaceByCopyOrMove(bool copies) {
    if (copies && !model_.empty()) REQUIRE(RunsOutOfMemory([&] { return Table(*table_).size(); }));
    table_ =
        copies ? std::make_unique<Table>(*table_) : std::make_unique<Table>(std::move(*table_));
    RequireEqualsModel(*table_);
  }

  [[nodiscard]] std::size_t size() const { return model_.size(); }
  [[nodiscard]] int failures() const { return failures_; }

 private:
  void RequireEqualsModel(const Table& table) const {
    bool is_equal = table.size() == model_.size();
    for (const auto& [key, value] : model_) {
      const auto found = table.find(key);
      is_equal = is_equal && found != table.end() && found->second == value;
    }
    REQUIRE(is_equal);
  }

  std::unique_ptr<Table> table_ = std::make_unique<Table>();
  std::map<std::size_t, std::shared_ptr<std::size_t>> model_;
  int failures_ = 0;
};

template <class Hash>
void ChurnWithoutMemory(std::uint64_t seed) {
  test::Random random(seed);
  ModelledTable<Hash> table;
  std::size_t next_key = 0;
  for (int phase = 0; phase < 6; ++phase) {
    const std::size_t size = 1 + random.Below(random.Percent(50) ? 50 : 700);
    for (int step = 0; step < 2500; ++step) {
      while (table.size() >= size) table.EraseOldest();
      table.Insert(next_key++);
    }
    table.ReplaceByCopyOrMove(random.Percent(50));
  }
  CHECK(table.failures() > 0);
}

TEST_CASE("A flat table is unharmed by any failed allocation, under churn", "[random]") {
  for (const std::uint64_t seed : test::Seeds(4)) {
    CAPTURE(seed);
    ChurnWithoutMemory<absl::Hash<std::size_t>>(seed);
    ChurnWithoutMemory<CrowdingHash>(seed);
    REQUIRE(ScarceMemory::live_blocks == 0);
  }
}

TEST_CASE("A flat table takes as many entries as were reserved without allocating") {
  for (const std::size_t entries : std::vector<std::size_t>{1, 24, 25, 1000, 3072}) {
    CAPTURE(entries);
    FlatTable<std::size_t, int, absl::Hash<std::size_t>, ScarceMemory> table;
    REQUIRE(RunsOutOfMemory([&] { table.Reserve(entries); }));
    table.Reserve(entries);
    CHECK(!RunsOutOfMemory([&] {
      for (std::size_t key = 0; key < entries; ++key) table[key] = 1;
    }));
  }
}

TEST_CASE("Churn makes a flat table allocate once at a time, and seldom") {
  FlatTable<std::size_t, int, CrowdingHash, ScarceMemory> table;
  constexpr std::size_t kSize = 660;
  constexpr std::size_t kSteps = 20'000;
  const std::int64_t at_first = ScarceMemory::allocations;
  bool is_one_at_a_time = true;
  for (std::size_t key = 0; key < kSteps; ++key) {
    if (key >= kSize) table.erase(key - kSize);
    // A second allocation would be Abseil's own, which must not fail.
    const std::int64_t before = ScarceMemory::allocations;
    table[key] = 1;
    is_one_at_a_time = is_one_at_a_time && ScarceMemory::allocations <= before + 1;
  }
  CHECK(is_one_at_a_time);
  CHECK(std::cmp_less(ScarceMemory::allocations - at_first, kSteps / (kSize / 8)));
}

}  // namespace
}  // namespace gangfit::detail
