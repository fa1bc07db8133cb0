#include "strider/core/simd/simd.h"
#include "strider/measure/loops.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

template <int kStreams>
int32_t Read(const float* values, int64_t size) {
  constexpr int kVectors = 8;
  const int64_t length = size / kStreams;
  I32 sums[kVectors] = {};
  for (int64_t i = 0; i < length; i += kVectors / kStreams * kLanes) {
    STRIDER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const int stream = v * kStreams / kVectors;
      sums[v] ^= LoadAs<I32>(values + stream * length + i +
                             v % (kVectors / kStreams) * kLanes);
    }
  }
  STRIDER_UNROLL
  for (int v = 1; v < kVectors; ++v) sums[0] ^= sums[v];
  int32_t checksum = 0;
  for (int lane = 0; lane < kLanes; ++lane) checksum ^= sums[0][lane];
  return checksum;
}

constexpr ReadKernels kTable = {Read<1>, Read<4>};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(ReadKernels, kTable);
