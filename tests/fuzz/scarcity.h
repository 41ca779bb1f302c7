// Makes allocations fail. It replaces operator new, so include it in one file of a program, and
// link that with --wrap for malloc, calloc and realloc, which Eigen calls.
#pragma once

#include <unwind.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <utility>
#include <vector>

namespace gangfit::fuzz {

// The allocations that fail, counted from 0. By default none does.
struct Scarcity {
  std::int64_t first = 0;
  std::int64_t last = -1;
  std::vector<std::uint64_t>* stacks = nullptr;  // if set, gets each allocation's StackHash
};

// Returns a hash of the return addresses of all the calls under way.
inline std::uint64_t StackHash() {
  std::uint64_t hash = 0;
  const auto add_frame = [](_Unwind_Context* frame, void* state) {
    auto& sum = *static_cast<std::uint64_t*>(state);
    sum = (sum + _Unwind_GetIP(frame)) * 0x9E3779B97F4A7C15U;
    return _URC_NO_REASON;
  };
  _Unwind_Backtrace(add_frame, &hash);
  return hash;
}

class ScopedScarcity {
 public:
  explicit ScopedScarcity(Scarcity scarcity) : scarcity_(scarcity) {
    count = 0;
    current = this;
  }
  ScopedScarcity(const ScopedScarcity&) = delete;
  ScopedScarcity& operator=(const ScopedScarcity&) = delete;
  ~ScopedScarcity() { current = nullptr; }

  static bool NextFails() {
    if (current == nullptr) return false;
    if (std::vector<std::uint64_t>* const stacks = current->scarcity_.stacks) {
      const ScopedScarcity* const scope =
          std::exchange(current, nullptr);  // the list allocates too
      stacks->push_back(StackHash());
      current = scope;
    }
    const std::int64_t nth = count++;
    return nth >= current->scarcity_.first && nth <= current->scarcity_.last;
  }

  static inline std::int64_t count = 0;

 private:
  static inline const ScopedScarcity* current = nullptr;
  Scarcity scarcity_;
};

inline std::int64_t AllocationsInLastScope() { return ScopedScarcity::count; }

}  // namespace gangfit::fuzz

// NOLINTBEGIN(bugprone-reserved-identifier, misc-definitions-in-headers): the linker's names
extern "C" {
void* __real_malloc(std::size_t size);
void* __real_calloc(std::size_t count, std::size_t size);
void* __real_realloc(void* memory, std::size_t size);

void* __wrap_malloc(std::size_t size) {
  return gangfit::fuzz::ScopedScarcity::NextFails() ? nullptr : __real_malloc(size);
}
void* __wrap_calloc(std::size_t count, std::size_t size) {
  return gangfit::fuzz::ScopedScarcity::NextFails() ? nullptr : __real_calloc(count, size);
}
void* __wrap_realloc(void* memory, std::size_t size) {
  return gangfit::fuzz::ScopedScarcity::NextFails() ? nullptr : __real_realloc(memory, size);
}
}

// The shared libraries call these too.
#pragma GCC visibility push(default)
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return __wrap_malloc(size == 0 ? 1 : size);
}
void* operator new(std::size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}
void* operator new[](std::size_t size) { return operator new(size); }
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier, misc-definitions-in-headers)
