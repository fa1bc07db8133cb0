#include "strider/measure/roofs.h"

#include <algorithm>
#include <cstring>

#include "strider/core/arithmetic.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/measure/loops.h"
#include "strider/measure/stopwatch.h"
#include "strider/measure/turns.h"

namespace strider {
namespace {

constexpr int64_t kWorkingSets[] = {256 << 10, 1 << 20,  4 << 20,
                                    16 << 20,  64 << 20, 256 << 20};

const PeakLoop& LoopFor(Isa isa, bool int8) {
  const auto* amx = AmxKernelsFor<AmxPeakLoop>(isa);
  if (int8 && amx != nullptr) return amx->int8;
  const auto& loops = DotProductKernelsFor<PeakLoops>(isa);
  return int8 ? loops.int8 : loops.float32;
}

// The threads' operations a second, over a fraction of a millisecond.
absl::StatusOr<double> SampleThreads(Context& context, bool int8) {
  constexpr int32_t kSteps = 4000;  // About 8 microseconds.
  const PeakLoop& loop = LoopFor(context.isa(), int8);
  const int64_t tasks = int64_t{32} * context.threads();
  const Stopwatch watch;
  STRIDER_RETURN_IF_ERROR(
      context.ParallelFor({.name = "peak", .tasks = tasks},
                          [&](int64_t, std::byte*) { loop.run(kSteps); }));
  return tasks * kSteps * loop.operations_per_step / watch.seconds();
}

absl::StatusOr<double> SampleReading(Context& context, ReadKernel kernel,
                                     absl::Span<const float> values) {
  const Stopwatch watch;
  STRIDER_RETURN_IF_ERROR(ReadInParallel(context, kernel, values));
  return sizeof(float) * values.size() / watch.seconds();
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
  roofs.bandwidths.reserve(std::size(kWorkingSets));  // So that none moves.
  std::vector<Candidate> loops;
  std::vector<double*> roof_of_loop;
  const auto add = [&](double& roof, auto sample) {
    loops.push_back({sample, {.seconds = 0.01}});
    roof_of_loop.push_back(&roof);
  };
  for (const int64_t bytes : kWorkingSets) {
    roofs.bandwidths.push_back({bytes});
    const absl::Span<const float> values(memory.data<float>(),
                                         bytes / sizeof(float));
    for (const ReadKernel kernel : {kernels.one_stream, kernels.four_streams}) {
      add(roofs.bandwidths.back().bytes_per_second,
          [=, &context] { return SampleReading(context, kernel, values); });
    }
    add(roofs.float32, [&] { return SampleThreads(context, /*int8=*/false); });
    add(roofs.int8, [&] { return SampleThreads(context, /*int8=*/true); });
  }
  STRIDER_ASSIGN_OR_RETURN(const auto rates, TakeTurns(loops, kRounds));
  for (size_t i = 0; i < loops.size(); ++i) {
    *roof_of_loop[i] = std::max(*roof_of_loop[i], std::ranges::max(rates[i]));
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
  for (const Stopwatch total; best == 0 || total.seconds() < 0.002;) {
    const Stopwatch watch;
    loop.run(kSteps);
    best = std::max(best, operations / watch.seconds());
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
