#include "strider/ops/cpu/float_kernels.h"

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/float_math.h"
#include "strider/ops/cpu/gemm_tile.h"
#include "strider/ops/cpu/lanewise_tile.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

template <int kVectors>
class FloatEpilogue {
 public:
  static constexpr int64_t kElementBytes = sizeof(float);

  FloatEpilogue(const void* args, int64_t first_channel, bool /*has_residual*/)
      : args_(*static_cast<const internal::FloatEpilogueArgs*>(args)) {
    args_.bias += first_channel;
  }

  // Min and Max compete with the multiplications, so they run only if needed.
  template <int kRows>
  STRIDER_INLINE void Finish(F32 (&sums)[kRows][kVectors], int64_t rows,
                             const Destination to) const {
    const auto for_each = [&](auto step) STRIDER_INLINE_LAMBDA {
      STRIDER_UNROLL
      for (int r = 0; r < kRows; ++r) {
        if (r >= rows) break;
        STRIDER_UNROLL
        for (int64_t v = 0; v < kVectors; ++v)
          step(sums[r][v], v, r * to.step + v * sizeof(F32));
      }
    };
    for_each([&](F32& sum, int64_t v, int64_t) {
      sum += Load(args_.bias + v * kLanes);
    });
    if (to.residual != nullptr) {
      for_each([&](F32& sum, int64_t, int64_t at) {
        sum += LoadAs<F32>(to.residual + at);
      });
    }
    if (args_.has_min)
      for_each([&](F32& sum, int64_t, int64_t) {
        sum = Max(Splat(args_.min), sum);
      });
    if (args_.has_max)
      for_each([&](F32& sum, int64_t, int64_t) {
        sum = Min(Splat(args_.max), sum);
      });
    for_each(
        [&](F32& sum, int64_t, int64_t at) { Store(to.output + at, sum); });
  }

  STRIDER_INLINE void FinishFirst(int64_t vector, F32 sums,
                                  const Destination& to, int64_t count) const {
    sums += Load(args_.bias + vector * kLanes);
    if (to.residual != nullptr)
      sums += LoadFirst(reinterpret_cast<const float*>(to.residual), count);
    StoreFirst(reinterpret_cast<float*>(to.output),
               Clamp(sums, Splat(args_.min), Splat(args_.max)), count);
  }

 private:
  internal::FloatEpilogueArgs args_;
};

struct FloatReader {
  static constexpr int64_t kElementBytes = sizeof(float);

  explicit FloatReader(const internal::SlidingRow& /*args*/) {}
  static STRIDER_INLINE F32 Read(const std::byte* from) {
    return LoadAs<F32>(from);
  }
};

// Rows are often only a few vectors long: too short to be worth a memcpy call,
// or for the hardware to prefetch.
void CopyFloats(const internal::ConvertArgs& given) {
  constexpr int kRowsAhead = 4;
  const internal::ConvertArgs args = given;
  for (int64_t row = 0; row < args.rows; ++row) {
    const auto* from =
        reinterpret_cast<const float*>(args.from + row * args.from_step);
    auto* to = reinterpret_cast<float*>(args.to + row * args.to_step);
    const std::byte* ahead = args.from + (row + kRowsAhead) * args.from_step;
    int64_t i = 0;
    for (; i + kLanes <= args.count; i += kLanes) {
      __builtin_prefetch(ahead + i * sizeof(float));
      Store(to + i, InRegister(Load(from + i)));
    }
    if (const int64_t rest = args.count - i; rest != 0) {
      StoreFirst(to + i, LoadFirst(from + i, rest), rest);
    }
  }
}

constexpr internal::FloatKernels kKernels = {
    .isa = kIsa,
    .gemm = MakeGemmKernels<FloatMath, FloatEpilogue>(),
    .lanewise = MakeLanewiseKernels<FloatReader, FloatEpilogue>(),
    .copy = CopyFloats,
};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::FloatKernels, kKernels);
