// Makes allocations fail. It replaces operator new, so include it in one file of a program, and
// link that with --wrap for malloc, calloc and realloc, which Eigen calls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>

namespace gangfit::fuzz {

// The allocations that fail, counted from 0. By default none does.
struct Scarcity {
  std::int64_t first = 0;
  std::int64_t last = -1;
};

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
