#include "strider/core/simd/partial_bytes.h"
#include "strider/core/simd/simd.h"
#include "strider/quant/cpu/kernels.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

using internal::QuantizeArgs;

// Calls `map(index, count, factors, zero points)` for each vector of elements.
template <typename Map>
STRIDER_INLINE void ForEachVector(const QuantizeArgs args, Map map) {
  int64_t i = 0;
  F32 factors = Splat(args.factors[0]);
  I32 zero_points = Splat(args.zero_points[0]);
  if (args.per_element) {
    for (; i + kLanes <= args.count; i += kLanes) {
      map(i, kLanes, Load(args.factors + i), Load(args.zero_points + i));
    }
    for (int64_t lane = 0; i + lane < args.count; ++lane) {
      factors[lane] = args.factors[i + lane];
      zero_points[lane] = args.zero_points[i + lane];
    }
  } else {
    for (; i + kLanes <= args.count; i += kLanes)
      map(i, kLanes, factors, zero_points);
  }
  if (i < args.count) map(i, args.count - i, factors, zero_points);
}

template <bool kDivides>
void Quantize(const QuantizeArgs& args) {
  const auto* from = reinterpret_cast<const float*>(args.from);
  auto* to = reinterpret_cast<uint8_t*>(args.to);
  const int32_t min = args.min;
  ForEachVector(args, [=](int64_t i, int64_t count, F32 factors,
                          I32 zero_points) {
    F32 x = count == kLanes ? Load(from + i) : LoadFirst(from + i, count);
    x = kDivides ? x / factors : x * factors;
    x = x == x ? x
               : F32{};  // NOLINT(misc-redundant-expression): false for NaN.
    const F32 low = ToFloat(min - zero_points);
    const I32 q = RoundToInt(Clamp(x, low, low + 255)) + zero_points;
    count == kLanes ? StoreBytes(to + i, q) : StoreFirstBytes(to + i, q, count);
  });
}

void Dequantize(const QuantizeArgs& args) {
  const auto* from = reinterpret_cast<const uint8_t*>(args.from);
  auto* to = reinterpret_cast<float*>(args.to);
  const int32_t min = args.min;
  ForEachVector(
      args, [=](int64_t i, int64_t count, F32 factors, I32 zero_points) {
        const I32 bytes = count == kLanes ? LoadBytes(from + i)
                                          : LoadFirstBytes(from + i, count);
        // Flipping an int8's top bit adds 128 to it.
        const F32 x = ToFloat((bytes ^ -min) - (zero_points - min)) * factors;
        count == kLanes ? Store(to + i, x) : StoreFirst(to + i, x, count);
      });
}

constexpr internal::QuantizeKernels kKernels = {Quantize<false>, Quantize<true>,
                                                Dequantize};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::QuantizeKernels, kKernels);
