#include "strider/core/simd/simd.h"
#include "strider/measure/loops.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

// Enough independent chains to hide the latency, and few enough not to spill.
constexpr int kChains = kRegisters * 3 / 4;
constexpr bool kHasQuads = kQuadDot != QuadDot::kAbsent;

// Each step multiplies the last one's result, so nothing can be hoisted.
template <typename Scalar, typename Step>
STRIDER_INLINE float RunChains(int32_t steps, Step step) {
  decltype(Splat(Scalar{})) chains[kChains];
  STRIDER_UNROLL
  for (int i = 0; i < kChains; ++i) {
    chains[i] = Splat(static_cast<Scalar>(steps + i));
    chains[i][0] = 1;  // Or one lane could be computed for all.
  }
  for (int32_t done = 0; done < steps; ++done) {
    STRIDER_UNROLL
    for (int i = 0; i < kChains; ++i) chains[i] = step(chains[i]);
  }
  STRIDER_UNROLL
  for (int i = 1; i < kChains; ++i)
    chains[0] = chains[0] > chains[i] ? chains[0] : chains[i];
  float total = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    total += static_cast<float>(chains[0][lane]);
  }
  return total;
}

float Float32Loop(int32_t steps) {
  return RunChains<float>(
      steps, [](F32 x) { return MulAdd(x, Splat(0.75F), Splat(0.25F)); });
}

float Int8Loop(int32_t steps) {
  return RunChains<int32_t>(steps, [weights = Splat(steps)](I32 x) {
    if constexpr (kHasQuads) {
      return DotQuads(x, x, weights);
    } else {
      return DotPairs(x, x, weights);
    }
  });
}

constexpr int64_t kOperations = int64_t{2} * kChains * kLanes;
constexpr PeakLoops kLoops = {{Float32Loop, kOperations},
                              {Int8Loop, (kHasQuads ? 4 : 2) * kOperations}};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(PeakLoops, kLoops);
