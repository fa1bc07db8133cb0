// Winograd's and Strassen's algorithms, exactly: operands are int16s, and the
// products wrap around in 32 bits. IntegerFormFits() says when that suffices.

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/fast_conv/tile_transforms.h"
#include "strider/quant/cpu/int8_math.h"
#include "strider/quant/cpu/kernels.h"
#include "strider/quant/cpu/requantize.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

// Modulo 2^32. Each step of Newton's method doubles the bits that are right.
constexpr uint32_t InverseOf(uint32_t odd) {
  uint32_t inverse = odd;
  for (int step = 0; step < 4; ++step) inverse *= 2 - odd * inverse;
  return inverse;
}

struct Bytes {
  static constexpr bool kInteger = true;
  using Math = PairMath;
  using Input = U16;
  using Sum = U32;
  template <int kVectors>
  using Epilogue = Requantizer<kVectors>;

  template <int kScheme>
  static STRIDER_INLINE U16 Read(const InputTransformArgs& args,
                                 const std::byte* input, int64_t vector,
                                 int /*part*/) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(input) +
                        (args.shift + vector * 2 * kLanes);
    return reinterpret_cast<U16>(LoadBytePairs(bytes)) ^ uint16_t { args.flip };
  }

  template <int kScheme>
  static STRIDER_INLINE I32 Unscale(const OutputTransformArgs& /*args*/,
                                    U32 sums, int64_t /*channel*/) {
    constexpr uint32_t kScale = kSchemes[kScheme].y.integer_scale() *
                                kSchemes[kScheme].x.integer_scale();
    constexpr int kTwos = __builtin_ctz(kScale);
    constexpr uint32_t kOddInverse = InverseOf(kScale >> kTwos);
    return reinterpret_cast<I32>(sums * kOddInverse) >> kTwos;
  }
};

constexpr internal::Int8FastConvKernels kKernels = {
    MakeFastConvKernels<Bytes>()};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::Int8FastConvKernels, kKernels);
