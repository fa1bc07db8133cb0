// LanewiseKernels::spread, of floats or of bytes.

#ifndef STRIDER_OPS_CPU_DIRECT_SPREAD_H_
#define STRIDER_OPS_CPU_DIRECT_SPREAD_H_

#include "strider/core/simd/partial_bytes.h"
#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/gemm/kernel.h"

namespace strider::STRIDER_ISA_NAMESPACE {

// `count` is from 0 to kLanes.
template <typename Element>
STRIDER_INLINE I32 LoadElements(const std::byte* from, int64_t count) {
  if constexpr (sizeof(Element) == 1) {
    return count == kLanes ? LoadBytes(reinterpret_cast<const uint8_t*>(from))
                           : LoadFirstBytes(from, count);
  } else {
    const auto* floats = reinterpret_cast<const float*>(from);
    return reinterpret_cast<I32>(LoadFirst(floats, count));
  }
}

template <typename Element>
void Spread(const internal::ConvertArgs& given) {
  constexpr int64_t kBytes = sizeof(Element);
  const internal::ConvertArgs args = given;
  // Where each lane's group starts. Those past the last output take the last.
  const int64_t span = args.count - args.group_inputs + 1;
  I32 starts = {};
  for (int64_t i = 0, start = 0, output = args.phase; i < kLanes; ++i) {
    starts[i] = static_cast<int32_t>(Min(start, span - 1));
    if (++output < args.group_outputs) continue;
    output = 0;
    start += args.group_inputs;
  }
  for (int64_t row = 0; row < args.rows; ++row) {
    const std::byte* from = args.from + row * args.from_step;
    std::byte* to = args.to + row * args.to_step;
    // A whole vector of bytes is much faster to load, and may end in later
    // rows.
    const bool whole =
        kBytes == 1 && (args.rows - 1 - row) * args.from_step >= kLanes;
    for (int64_t input = 0; input < args.group_inputs; ++input) {
      const auto picks = [&](int64_t first) STRIDER_INLINE_LAMBDA {
        return Permute(
            LoadElements<Element>(from + (input + first) * kBytes,
                                  whole ? kLanes : Min(kLanes, span - first)),
            starts);
      };
      I32 lanes = picks(0);
      for (int32_t first = kLanes; first < span; first += kLanes)
        lanes = starts >= first ? picks(first) : lanes;
      std::byte* vector = to + input * kLanes * kBytes;
      kBytes == 1 ? StoreBytes(reinterpret_cast<uint8_t*>(vector), lanes)
                  : Store(vector, lanes);
    }
  }
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_DIRECT_SPREAD_H_
