#include <string>
#include <vector>

#include "strider/core/memory.h"
#include "strider/core/tensor.h"
#include "strider/tests/profiler/recording.h"

namespace strider::profiler {
namespace {

using SwitchesTest = RecordingTest;

void Multiply(int64_t rows) {
  const float* no_data = nullptr;
  Scope scope("multiply", Category::kOperator);
  scope.AddInput(ConstTensorView(no_data, {rows, 4}));
  scope.AddInput({}, "int8");
  scope.AddFlops(8 * rows);
  scope.AddArg("serial", rows);
}

TEST_F(SwitchesTest, AllAreOffByDefault) {
  const Trace trace = Record({}, [] {
    Multiply(2);
    EXPECT_OK(Buffer::Allocate(64));
    ReportAllocation(nullptr, 0);
  });
  ASSERT_EQ(trace.spans.size(), 1U);
  EXPECT_EQ(trace.spans[0].flops, 0);
  EXPECT_EQ(trace.spans[0].stack, kNone);
  EXPECT_TRUE(trace.details.at(0).inputs.empty());
  EXPECT_EQ(trace.details[0].args.size(), 1U);
  EXPECT_TRUE(trace.memory_events.empty());
}

TEST_F(SwitchesTest, ShapesSplitRowsAndFlopsAddUp) {
  const Trace trace = Record({.record_shapes = true, .with_flops = true}, [] {
    for (const int rows : {2, 3, 2}) Multiply(rows);
  });
  EXPECT_EQ(trace.details.size(), 2U);
  EXPECT_EQ(trace.details[0].inputs.at(0).type, "float32");
  EXPECT_EQ(RowNamed(KeyAverages(trace), "multiply").flops, 56);

  const Summary summary = KeyAverages(trace, {.group_by_input_shape = true});
  ASSERT_EQ(summary.rows.size(), 2U);
  EXPECT_EQ(summary.rows[0].input_shapes, "[[2, 4], []]");
  EXPECT_EQ(summary.rows[0].calls, 2);
  EXPECT_EQ(summary.rows[0].flops, 32);
  EXPECT_EQ(summary.rows[1].input_shapes, "[[3, 4], []]");
}

TEST_F(SwitchesTest, FlopsSaturate) {
  const Trace trace = Record({.with_flops = true}, [] {
    for (int i = 0; i < 3; ++i) Multiply(int64_t{1} << 59);
  });
  EXPECT_EQ(RowNamed(KeyAverages(trace), "multiply").flops, INT64_MAX);
}

TEST_F(SwitchesTest, MemoryIsExactToTheByte) {
  ASSERT_OK_AND_ASSIGN(Buffer older, Buffer::Allocate(7));
  Buffer result;
  const Trace trace = Record({.profile_memory = true}, [&] {
    {
      const Scope outer("outer");
      const Buffer held = *Buffer::Allocate(1000);
      {
        const Scope inner("inner");
        const Buffer scratch = *Buffer::Allocate(5000);
        result = *Buffer::Allocate(300);
      }
      const Buffer later = *Buffer::Allocate(20);
    }
    older = Buffer();
  });

  std::vector<std::vector<int64_t>> events;
  events.reserve(trace.memory_events.size());
  for (const MemoryEvent& event : trace.memory_events) {
    events.push_back({event.bytes, event.total_allocated, event.span});
  }
  EXPECT_EQ(events, (std::vector<std::vector<int64_t>>{{1000, 1007, 0},
                                                       {5000, 6007, 1},
                                                       {300, 6307, 1},
                                                       {-5000, 1307, 1},
                                                       {20, 1327, 0},
                                                       {-20, 1307, 0},
                                                       {-1000, 307, 0},
                                                       {-7, 300, kNone}}));
  EXPECT_EQ(trace.memory_events.at(2).address,
            reinterpret_cast<uintptr_t>(result.data()));

  const Summary summary = KeyAverages(trace);
  EXPECT_EQ(summary.peak_bytes, 6307);
  const auto bytes = [&](const char* name) {
    const SummaryRow row = RowNamed(summary, name);
    return std::vector{row.net_bytes, row.self_net_bytes, row.peak_bytes};
  };
  EXPECT_EQ(bytes("outer"), (std::vector<int64_t>{300, 0, 6300}));
  EXPECT_EQ(bytes("inner"), (std::vector<int64_t>{300, 300, 5300}));
  EXPECT_EQ(bytes("[memory]"), (std::vector<int64_t>{-7, -7, 0}));
}

TEST_F(SwitchesTest, ThePeakIncludesWhatWasHeldBefore) {
  const int own = 0;
  ReportAllocation(&own, 500);
  const Trace trace = Record({.profile_memory = true}, [&] {
    ReportAllocation(&own, -500);
    ReportAllocation(&own, 30);
    EXPECT_OK(Buffer::Allocate(4));
  });
  ReportAllocation(&own, -30);
  EXPECT_EQ(trace.peak_bytes, 500);
  ASSERT_EQ(trace.memory_events.size(), 4U);
  EXPECT_EQ(trace.memory_events[2].total_allocated, 34);
}

// Local functions, which have no dynamic symbol. The empty statements keep the
// calls from becoming jumps, and the bodies from being merged.
[[gnu::noinline]] void DecodeFrame() { const Scope scope("decode"); }

[[gnu::noinline]] void PlayVideo() {
  DecodeFrame();
  DecodeFrame();
  asm volatile("");
}

[[gnu::noinline]] void MakeThumbnail() {
  DecodeFrame();
  asm volatile("");
}

[[gnu::noinline]] void Recurse(int depth) {
  depth == 0 ? DecodeFrame() : Recurse(depth - 1);
  asm volatile("");
}

TEST_F(SwitchesTest, StacksNameTheCallers) {
  const Trace trace = Record({.with_stack = true}, [] {
    PlayVideo();
    MakeThumbnail();
  });
  EXPECT_EQ(KeyAverages(trace, {.group_by_stack_n = 1}).rows.size(), 1U);

  const Summary summary = KeyAverages(trace, {.group_by_stack_n = 2});
  ASSERT_EQ(summary.rows.size(), 2U);
  using testing::ElementsAre;
  using testing::EndsWith;
  EXPECT_EQ(summary.rows[0].calls, 2);
  EXPECT_THAT(summary.rows[0].stack, ElementsAre(EndsWith("::DecodeFrame()"),
                                                 EndsWith("::PlayVideo()")));
  EXPECT_THAT(
      summary.rows[1].stack,
      ElementsAre(EndsWith("::DecodeFrame()"), EndsWith("::MakeThumbnail()")));
  EXPECT_THAT(KeyAverages(trace, {.group_by_stack_n = 99}).rows.at(0).stack,
              testing::Contains("main"));
}

TEST_F(SwitchesTest, ADeepStackKeepsItsInnermostFrames) {
  const Trace trace = Record({.with_stack = true}, [] { Recurse(200); });
  const std::vector<std::string> stack =
      KeyAverages(trace, {.group_by_stack_n = 999}).rows.at(0).stack;
  ASSERT_EQ(stack.size(), 64U);
  EXPECT_THAT(stack.front(), testing::HasSubstr("DecodeFrame"));
  EXPECT_THAT(stack.back(), testing::HasSubstr("Recurse"));
}

}  // namespace
}  // namespace strider::profiler
