#include "strider/measure/roofs.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "strider/core/arithmetic.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/measure/peak_loops.h"

namespace strider {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int64_t kWorkingSets[] = {256 << 10, 1 << 20,  4 << 20,
                                    16 << 20,  64 << 20, 256 << 20};

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

const PeakLoop& LoopFor(Isa isa, bool int8) {
  const auto& loops = DotProductKernelsFor<PeakLoops>(isa);
  return int8 ? loops.int8 : loops.float32;
}

// Takes samples for `seconds`, but at least one.
absl::Status Raise(double& roof, double seconds,
                   absl::FunctionRef<absl::StatusOr<double>()> sample) {
  const Clock::time_point start = Clock::now();
  do {
    STRIDER_ASSIGN_OR_RETURN(const double rate, sample());
    roof = std::max(roof, rate);
  } while (SecondsSince(start) < seconds);
  return absl::OkStatus();
}

// The threads' operations a second, over a fraction of a millisecond.
absl::StatusOr<double> SampleThreads(Context& context, bool int8) {
  constexpr int32_t kSteps = 4000;  // About 8 microseconds.
  const PeakLoop& loop = LoopFor(context.isa(), int8);
  const int64_t tasks = int64_t{32} * context.threads();
  const Clock::time_point start = Clock::now();
  STRIDER_RETURN_IF_ERROR(
      context.ParallelFor({.name = "peak", .tasks = tasks},
                          [&](int64_t, std::byte*) { loop.run(kSteps); }));
  return tasks * kSteps * loop.operations_per_step / SecondsSince(start);
}

absl::StatusOr<double> SampleReading(Context& context, ReadKernel kernel,
                                     absl::Span<const float> values) {
  const Clock::time_point start = Clock::now();
  STRIDER_RETURN_IF_ERROR(ReadInParallel(context, kernel, values));
  return sizeof(float) * values.size() / SecondsSince(start);
}

}  // namespace

absl::StatusOr<Roofs> MeasureRoofs(Context& context) {
  constexpr int kRounds = 3;
  constexpr int64_t kLargest = std::end(kWorkingSets)[-1];
  STRIDER_ASSIGN_OR_RETURN(Buffer memory, Buffer::Allocate(kLargest));
  // Pages that were never written all share one page of zeros.
  std::memset(memory.data(), 1, kLargest);
  const ReadKernels& kernels = KernelsFor<ReadKernels>(context.isa());
  Roofs roofs;
  for (const int64_t bytes : kWorkingSets) roofs.bandwidths.push_back({bytes});
  // All take turns, so that no short disturbance can spoil any.
  for (size_t turn = 0; turn < kRounds * std::size(kWorkingSets); ++turn) {
    Bandwidth& bandwidth = roofs.bandwidths[turn % std::size(kWorkingSets)];
    const absl::Span<const float> values(memory.data<float>(),
                                         bandwidth.bytes / sizeof(float));
    for (const ReadKernel kernel : {kernels.one_stream, kernels.four_streams}) {
      STRIDER_RETURN_IF_ERROR(Raise(bandwidth.bytes_per_second, 0.01, [&] {
        return SampleReading(context, kernel, values);
      }));
    }
    for (const bool int8 : {false, true}) {
      STRIDER_RETURN_IF_ERROR(
          Raise(int8 ? roofs.int8 : roofs.float32, 0.01,
                [&] { return SampleThreads(context, int8); }));
    }
  }
  // The smallest sizes mostly time the threads' start, which is no limit.
  for (size_t i = roofs.bandwidths.size() - 1; i > 0; --i) {
    double& smaller = roofs.bandwidths[i - 1].bytes_per_second;
    smaller = std::max(smaller, roofs.bandwidths[i].bytes_per_second);
  }
  return roofs;
}

double SamplePeak(Isa isa, bool int8) {
  constexpr int32_t kSteps = 100'000;  // About 200 microseconds.
  const PeakLoop& loop = LoopFor(isa, int8);
  const auto operations =
      static_cast<double>(kSteps * loop.operations_per_step);
  double best = 0;
  for (const auto first = Clock::now();
       best == 0 || SecondsSince(first) < 0.002;) {
    const Clock::time_point start = Clock::now();
    loop.run(kSteps);
    best = std::max(best, operations / SecondsSince(start));
  }
  return best;
}

// In pieces of 1 MiB, which reads faster than one piece for each thread.
absl::Status ReadInParallel(Context& context, ReadKernel kernel,
                            absl::Span<const float> values) {
  const int64_t piece = std::min<int64_t>(
      RoundUp(CeilDiv(values.size(), context.threads()), 256), 1 << 18);
  return context.ParallelFor(
      {.name = "read", .tasks = CeilDiv(values.size(), piece)},
      [&](int64_t task, std::byte*) {
        const auto part = values.subspan(task * piece, piece);
        [[maybe_unused]] const volatile int32_t checksum =
            kernel(part.data(), part.size());
      });
}

}  // namespace strider
