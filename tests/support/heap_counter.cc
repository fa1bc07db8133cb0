#include "strider/tests/support/heap_counter.h"

#include <atomic>
#include <cstdlib>
#include <new>

#include "strider/core/hooks.h"

namespace {
std::atomic<int64_t> allocations{0};
}  // namespace

// Not inlined, or gcc takes free() for a mismatch with `new`.
[[gnu::noinline]] void* operator new(size_t bytes,
                                     const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(bytes > 0 ? bytes : 1);
}
[[gnu::noinline]] void* operator new(size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
  std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory,
                                       size_t /*bytes*/) noexcept {
  std::free(memory);
}

namespace strider::test {

int64_t CountAllocations(absl::FunctionRef<void()> work) {
  const AllocationHook previous = GetAllocationHook();
  SetAllocationHook([](const AllocationEvent& event) {
    if (event.bytes > 0) ++allocations;
  });
  const int64_t before = allocations;
  work();
  SetAllocationHook(previous);
  return allocations - before;
}

}  // namespace strider::test
