#include "strider/measure/probe.h"

#include <cstring>

#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/measure/loops.h"

namespace strider {
namespace {

constexpr int64_t kChunkBytes = 8 << 10;
constexpr int64_t kChunksPerThread = 8;

void Read(Isa isa, const void* memory, int64_t bytes) {
  [[maybe_unused]] const volatile int32_t checksum =
      KernelsFor<ReadKernels>(isa).one_stream(static_cast<const float*>(memory),
                                              bytes / sizeof(float));
}

}  // namespace

absl::StatusOr<Probe::Speeds> Probe::Sample() {
  if (!last_) {
    STRIDER_ASSIGN_OR_RETURN(
        memory_,
        Buffer::Allocate(kChunkBytes * kChunksPerThread * context_.threads()));
    std::memset(memory_.data(), 1, memory_.size());
  } else if (since_last_.seconds() < 0.001) {
    return *last_;
  }
  Speeds speeds;
  STRIDER_ASSIGN_OR_RETURN(speeds.reading, TimeReading());
  if (context_.threads() > 1) {
    STRIDER_ASSIGN_OR_RETURN(speeds.exchange, TimeExchange());
  }
  last_ = speeds;
  since_last_ = {};
  return speeds;
}

absl::StatusOr<double> Probe::TimeReading() {
  constexpr int64_t kBytes = 2 * kChunkBytes;
  constexpr int kPasses = 64;
  const Isa isa = context_.isa();
  const int64_t tasks = int64_t{32} * context_.threads();
  const Stopwatch watch;
  STRIDER_RETURN_IF_ERROR(context_.ParallelFor(
      {.name = "probe", .tasks = tasks}, [&](int64_t, std::byte*) {
        for (int i = 0; i < kPasses; ++i) Read(isa, memory_.data(), kBytes);
      }));
  return tasks * kPasses * kBytes / watch.seconds();
}

// In each round, a thread rewrites the chunks that its neighbour last had.
absl::StatusOr<double> Probe::TimeExchange() {
  constexpr int kWarmRounds = 2;
  constexpr int kRounds = 8;
  const Isa isa = context_.isa();
  const int64_t chunks = memory_.size() / kChunkBytes;
  Stopwatch watch;
  for (int round = 0; round < kWarmRounds + kRounds; ++round) {
    if (round == kWarmRounds) watch = {};
    STRIDER_RETURN_IF_ERROR(context_.ParallelFor(
        {.name = "probe", .tasks = chunks}, [&](int64_t task, std::byte*) {
          const int64_t index = (task + round * kChunksPerThread) % chunks;
          std::byte* chunk = memory_.data() + index * kChunkBytes;
          Read(isa, chunk, kChunkBytes);
          std::memset(chunk, round, kChunkBytes);
        }));
  }
  return kRounds * memory_.size() / watch.seconds();
}

}  // namespace strider
