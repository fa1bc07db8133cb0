// Counts allocations, for tests of code that promises to make none.

#ifndef STRIDER_TESTS_SUPPORT_HEAP_COUNTER_H_
#define STRIDER_TESTS_SUPPORT_HEAP_COUNTER_H_

#include <cstdint>

#include "absl/functional/function_ref.h"

namespace strider::test {

// The calls of operator new and Buffer::Allocate, on any thread, during `work`.
int64_t CountAllocations(absl::FunctionRef<void()> work);

}  // namespace strider::test

#endif  // STRIDER_TESTS_SUPPORT_HEAP_COUNTER_H_
