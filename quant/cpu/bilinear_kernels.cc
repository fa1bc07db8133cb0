// Winograd's and Strassen's algorithms, exactly: points are int16s, and the
// products wrap around in 32 bits. IntegerFormFits() says when that suffices.

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/bilinear/cell_transforms.h"
#include "strider/quant/cpu/int8_kernels.h"
#include "strider/quant/cpu/int8_math.h"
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
  using Point = U16;
  using Sum = U32;

  template <int kScheme>
  class Reader {
   public:
    STRIDER_INLINE Reader(const InputTransformArgs& args, int64_t vector)
        : flip_(U16{} + uint16_t{args.flip}),
          at_(args.shift + vector * 2 * kLanes) {}

    STRIDER_INLINE U16 Read(const std::byte* input, int /*part*/) const {
      return flip_ ^ reinterpret_cast<U16>(LoadBytePairs(
                         reinterpret_cast<const uint8_t*>(input) + at_));
    }

   private:
    U16 flip_;
    int64_t at_;
  };

  template <int kScheme>
  class Writer {
   public:
    STRIDER_INLINE Writer(const OutputTransformArgs& args, int64_t vector)
        : args_(args),
          at_(vector * kLanes),
          requantizer_(args.epilogue, args.first_channel + at_,
                       args.residual != nullptr, args.part_channels) {}

    template <bool kResidual, int kRows, int kColumns, typename PartAt>
    STRIDER_INLINE void Write(const U32 (&scaled)[kRows][kColumns],
                              const int64_t* offsets, PartAt part_at) const {
      requantizer_.template Requantize<kResidual, kRows * kColumns>(
          [&](int i) STRIDER_INLINE_LAMBDA {
            return reinterpret_cast<I32>(scaled[i / kColumns][i % kColumns] *
                                         kOddInverse) >>
                   kTwos;
          },
          [&](int i) STRIDER_INLINE_LAMBDA {
            return part_at(i / kColumns, i % kColumns);
          },
          [&](int i) STRIDER_INLINE_LAMBDA {
            return offsets[i] < 0 ? I32{}
                                  : LoadBytes(reinterpret_cast<const uint8_t*>(
                                                  args_.residual) +
                                              at_ + offsets[i]);
          },
          [&](int i, auto bytes) STRIDER_INLINE_LAMBDA {
            if (offsets[i] >= 0) [[likely]]
              Store(args_.output + at_ + offsets[i], bytes);
          });
    }

   private:
    static constexpr uint32_t kScale = kSchemes[kScheme].y.integer_scale() *
                                       kSchemes[kScheme].x.integer_scale();
    static constexpr int kTwos = __builtin_ctz(kScale);
    static constexpr uint32_t kOddInverse = InverseOf(kScale >> kTwos);

    const OutputTransformArgs& args_;
    int64_t at_;
    Requantizer<kSchemes[kScheme].parts()> requantizer_;
  };
};

constexpr internal::Int8BilinearKernels kKernels = {
    MakeBilinearKernels<Bytes>()};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::Int8BilinearKernels, kKernels);
