#include "strider/ops/cpu/float_kernels.h"

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/direct/lanewise_tile.h"
#include "strider/ops/cpu/gemm/float_epilogue.h"
#include "strider/ops/cpu/gemm/float_math.h"
#include "strider/ops/cpu/gemm/microkernel.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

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
    .matmul = MakeMatMulKernels<FloatMath, FloatEpilogue>(),
    .lanewise = MakeLanewiseKernels<FloatReader, FloatEpilogue>(),
    .copy = CopyFloats,
};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::FloatKernels, kKernels);
