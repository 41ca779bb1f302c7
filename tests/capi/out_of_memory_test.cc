// Fails each allocation of a scheduling cycle in turn. This replaces operator new, so it is a
// program of its own.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string_view>

#include "gangfit.h"

namespace {

// Allocations fail once this reaches 0; below 0 they never do.
std::int64_t allocations_left = -1;

// The code of the first error in one whole cycle, or 0.
std::uint32_t RunCycle() {
  constexpr std::string_view kTable = "a-node-with-a-long-name";
  const gangfit_text strings = {kTable.data(), kTable.size()};
  const gangfit_string name = {0, kTable.size()};
  const gangfit_node node = {.name = name};
  const gangfit_group root = {.name = name, .pods = 1};
  const gangfit_changes changes = {
      .size = sizeof changes, .strings = strings, .nodes = GANGFIT_ARRAY(&node, 1)};
  const gangfit_gang gang = {
      .size = sizeof gang, .strings = strings, .groups = GANGFIT_ARRAY(&root, 1)};

  gangfit_cluster* cluster = nullptr;
  gangfit_session* session = nullptr;
  const gangfit_plan* plan = nullptr;
  const gangfit_error* error = gangfit_cluster_new(&cluster);
  if (!error) error = gangfit_cluster_update(cluster, &changes);
  if (!error) error = gangfit_session_open(cluster, &session);
  if (!error) error = gangfit_session_place(session, &gang, nullptr, &plan);
  if (!error) error = gangfit_session_apply(session, &gang, plan);
  if (!error)
    error = gangfit_cluster_reserve(cluster, &gang, plan, strings, GANGFIT_ARRAY(&name, 1), nullptr,
                                    nullptr);
  const std::uint32_t code = error ? error->code : 0;
  gangfit_error_free(error);
  gangfit_plan_free(plan);
  gangfit_session_free(session);
  gangfit_cluster_free(cluster);
  return code;
}

}  // namespace

void* operator new(std::size_t size) {
  if (allocations_left == 0) throw std::bad_alloc();
  --allocations_left;
  void* memory = std::malloc(size == 0 ? 1 : size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return allocations_left == 0 ? nullptr : std::malloc(size == 0 ? 1 : size);
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

int main() {
  for (std::int64_t allowed = 0;; ++allowed) {
    allocations_left = allowed;
    const std::uint32_t code = RunCycle();
    allocations_left = -1;
    if (code == 0 && allowed > 0) return 0;
    if (code != GANGFIT_RESOURCE_EXHAUSTED) {
      std::fprintf(stderr, "code %u with %d allocations allowed\n", code,
                   static_cast<int>(allowed));
      return 1;
    }
  }
}
