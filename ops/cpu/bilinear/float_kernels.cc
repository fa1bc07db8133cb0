#include "strider/ops/cpu/float_kernels.h"

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/bilinear/cell_transforms.h"
#include "strider/ops/cpu/float_math.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

template <int kScheme>
constexpr bool kScaled = kSchemes[kScheme].parts() > 1;

struct Floats {
  static constexpr bool kInteger = false;
  using Math = FloatMath;
  using Point = F32;
  using Sum = F32;

  template <int kScheme>
  class Reader {
   public:
    STRIDER_INLINE Reader(const InputTransformArgs& args, int64_t vector)
        : args_(args),
          channel_(vector * kLanes),
          at_(args.shift + vector * kVectorBytes) {}

    STRIDER_INLINE F32 Read(const std::byte* input, int part) const {
      const F32 x = InRegister(LoadAs<F32>(input + at_));
      if constexpr (!kScaled<kScheme>) return x;
      return x * Load(args_.scales + part * args_.part_channels + channel_);
    }

   private:
    const InputTransformArgs& args_;
    int64_t channel_;
    int64_t at_;
  };

  template <int kScheme>
  class Writer {
   public:
    STRIDER_INLINE Writer(const OutputTransformArgs& args, int64_t vector)
        : args_(args), at_(vector * kVectorBytes) {
      const auto& epilogue =
          *static_cast<const internal::FloatEpilogueArgs*>(args.epilogue);
      min_ = Splat(epilogue.min);
      max_ = Splat(epilogue.max);
      STRIDER_UNROLL
      for (int part = 0; part < kParts; ++part) {
        const int64_t channel =
            args.first_channel + vector * kLanes + part * args.part_channels;
        bias_[part] = Load(epilogue.bias + channel);
        if constexpr (kScaled<kScheme>)
          scales_[part] = Load(args.scales + channel);
      }
    }

    template <bool kResidual, int kColumns, typename PartAt>
    STRIDER_INLINE void Write(const F32 (&sums)[1][kColumns],
                              const int64_t* offsets, PartAt part_at) const {
      STRIDER_UNROLL
      for (int c = 0; c < kColumns; ++c) {
        const int64_t offset = offsets[c];
        if (offset < 0) [[unlikely]]
          continue;
        const int part = part_at(0, c);
        F32 sum = kScaled<kScheme>
                      ? MulAdd(sums[0][c], scales_[part], bias_[part])
                      : sums[0][c] + bias_[part];
        if (kResidual) sum += LoadAs<F32>(args_.residual + at_ + offset);
        Store(args_.output + at_ + offset, Clamp(sum, min_, max_));
      }
    }

   private:
    static constexpr int kParts = kSchemes[kScheme].parts();

    const OutputTransformArgs& args_;
    int64_t at_;
    F32 min_;
    F32 max_;
    F32 bias_[kParts];
    F32 scales_[kParts];
  };
};

constexpr internal::FloatBilinearKernels kKernels = {
    MakeBilinearKernels<Floats>()};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::FloatBilinearKernels, kKernels);
