#include "strider/core/memory.h"

#include <atomic>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "strider/core/errors.h"
#include "strider/core/hooks.h"

#ifdef __linux__
#include <sys/mman.h>
#include <sys/sysinfo.h>
#endif

namespace strider {
namespace {

constexpr int64_t kHugePage = int64_t{2} << 20;

std::atomic<int64_t> allocated_bytes{0};

void Account(const void* address, int64_t bytes) {
  const int64_t total =
      allocated_bytes.fetch_add(bytes, std::memory_order_relaxed) + bytes;
  if (const AllocationHook hook = GetAllocationHook()) {
    hook({.address = address, .bytes = bytes, .total_allocated = total});
  }
}

// A kernel that overcommits grants such a request, and kills the process when
// the pages are touched.
bool ExceedsMachine([[maybe_unused]] int64_t bytes) {
#ifdef __linux__
  struct sysinfo machine {};
  return sysinfo(&machine) == 0 &&
         static_cast<uint64_t>(bytes) / machine.mem_unit >
             machine.totalram + machine.totalswap;
#else
  return false;
#endif
}

void* AllocateAligned(int64_t bytes) {
  const bool huge = bytes >= kHugePage;
  if (huge && ExceedsMachine(bytes)) return nullptr;
  void* memory = nullptr;
  if (posix_memalign(&memory, huge ? kHugePage : Buffer::kAlignment, bytes)) {
    return nullptr;
  }
#ifdef MADV_HUGEPAGE
  // Kernels stride across many small pages at once. It is only advice.
  if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

}  // namespace

absl::StatusOr<Buffer> Buffer::Allocate(int64_t bytes) {
  if (bytes < 0) {
    return Invalid("cannot allocate a negative size: ", bytes, " bytes");
  }
  Buffer buffer;
  if (bytes == 0) return buffer;
  void* memory = AllocateAligned(bytes);
  if (memory == nullptr) {
    return absl::ResourceExhaustedError(
        absl::StrCat("cannot allocate ", bytes, " bytes: out of memory"));
  }
  buffer.memory_ = {memory, Release{bytes}};
  Account(memory, bytes);
  return buffer;
}

void Buffer::Release::operator()(void* memory) const {
  if (owner != nullptr) return owner->Release(memory, bytes);
  Account(memory, -bytes);
  std::free(memory);
}

int64_t AllocatedBytes() {
  return allocated_bytes.load(std::memory_order_relaxed);
}

}  // namespace strider
