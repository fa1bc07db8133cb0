#include "strider/core/memory.h"

#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "strider/core/hooks.h"
#include "strider/tests/support/status_matchers.h"

namespace strider {
namespace {

using test::Fails;

TEST(BufferTest, IsAlignedWritableAndAccounted) {
  for (const int64_t bytes : {1, 63, 64, 4097, (2 << 20) + 1}) {
    ASSERT_OK_AND_ASSIGN(Buffer buffer, Buffer::Allocate(bytes));
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.data()) % 64, 0U);
    EXPECT_EQ(buffer.size(), bytes);
    EXPECT_EQ(AllocatedBytes(), bytes);
    std::memset(buffer.data(), 1, bytes);
  }
  EXPECT_EQ(AllocatedBytes(), 0);
}

TEST(BufferTest, EmptyIsNull) {
  ASSERT_OK_AND_ASSIGN(const Buffer buffer, Buffer::Allocate(0));
  EXPECT_EQ(buffer.data(), nullptr);
  EXPECT_EQ(buffer.size(), 0);
  EXPECT_EQ(Buffer().size(), 0);
}

TEST(BufferTest, MovingOntoOneFreesItsMemory) {
  ASSERT_OK_AND_ASSIGN(Buffer small, Buffer::Allocate(100));
  ASSERT_OK_AND_ASSIGN(Buffer large, Buffer::Allocate(1000));
  EXPECT_EQ(AllocatedBytes(), 1100);
  large = std::move(small);
  EXPECT_EQ(large.size(), 100);
  EXPECT_EQ(AllocatedBytes(), 100);
  large = Buffer();
  EXPECT_EQ(AllocatedBytes(), 0);
}

TEST(BufferTest, FailureNamesTheSizeAndAccountsNothing) {
  EXPECT_TRUE(Fails(Buffer::Allocate(-8), "negative", "-8"));
  for (const int64_t bytes :
       {int64_t{1} << 46, std::numeric_limits<int64_t>::max()}) {
    const absl::StatusOr<Buffer> buffer = Buffer::Allocate(bytes);
    EXPECT_TRUE(Fails(buffer, std::to_string(bytes)));
    EXPECT_TRUE(absl::IsResourceExhausted(buffer.status()));
  }
  EXPECT_EQ(AllocatedBytes(), 0);
}

TEST(BufferTest, HookSeesEachAllocationAndFreeUntilItIsRemoved) {
  static std::vector<AllocationEvent> events;
  events.clear();
  ASSERT_OK_AND_ASSIGN(Buffer earlier, Buffer::Allocate(7));
  SetAllocationHook([](const AllocationEvent& e) { events.push_back(e); });
  ASSERT_OK_AND_ASSIGN(Buffer buffer, Buffer::Allocate(100));
  const void* address = buffer.data();
  buffer = Buffer();
  SetAllocationHook(nullptr);
  earlier = Buffer();

  ASSERT_EQ(events.size(), 2U);
  EXPECT_EQ(events[0].address, address);
  EXPECT_EQ(events[0].bytes, 100);
  EXPECT_EQ(events[0].total_allocated, 107);
  EXPECT_EQ(events[1].address, address);
  EXPECT_EQ(events[1].bytes, -100);
  EXPECT_EQ(events[1].total_allocated, 7);
}

}  // namespace
}  // namespace strider
