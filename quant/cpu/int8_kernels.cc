#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/direct/lanewise_tile.h"
#include "strider/ops/cpu/gemm/microkernel.h"
#include "strider/quant/cpu/dequantize.h"
#include "strider/quant/cpu/int8_math.h"
#include "strider/quant/cpu/kernels.h"
#include "strider/quant/cpu/requantize.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

template <typename Math, bool kPresent>
constexpr internal::GemmKernels MakeQuadKernels() {
  if constexpr (!kPresent) {
    return {};
  } else {
    return MakeGemmKernels<Math, Requantizer>();
  }
}

// A byte in the low bits of 2^23's representation makes the float 2^23 + byte.
class ByteReader {
 public:
  static constexpr int64_t kElementBytes = 1;

  explicit ByteReader(const internal::SlidingRow& args)
      : flip_(reinterpret_cast<I32>(Splat(0x1p23F)) | int32_t{args.flip}),
        zero_(Splat(0x1p23F + static_cast<float>(args.zero_point))) {}

  STRIDER_INLINE F32 Read(const std::byte* from) const {
    return reinterpret_cast<F32>(
               LoadBytes(reinterpret_cast<const uint8_t*>(from)) ^ flip_) -
           zero_;
  }

 private:
  I32 flip_;
  F32 zero_;
};

// The compiler vectorizes these plain loops for each instruction set.
template <typename Operand>
void ConvertBytes(const internal::ConvertArgs& given) {
  const internal::ConvertArgs args = given;
  for (int64_t row = 0; row < args.rows; ++row) {
    const auto* __restrict from =
        reinterpret_cast<const uint8_t*>(args.from + row * args.from_step);
    auto* __restrict to =
        reinterpret_cast<Operand*>(args.to + row * args.to_step);
    for (int64_t i = 0; i < args.count; ++i) {
      to[i] = static_cast<Operand>((from[i] ^ args.flip) - args.zero_point);
    }
  }
}

uint8_t MaxByte(const uint8_t* bytes, int64_t count, uint8_t flip) {
  uint8_t max = 0;
  for (int64_t i = 0; i < count; ++i) {
    const uint8_t byte = bytes[i] ^ flip;
    max = byte > max ? byte : max;
  }
  return max;
}

constexpr internal::Int8Kernels kKernels = {
    .isa = kIsa,
    .quad_dot = kQuadDot,
    .quads = MakeQuadKernels<QuadMath, kQuadDot != QuadDot::kAbsent>(),
    .doubled_quads =
        MakeQuadKernels<DoubledQuadMath,
                        kQuadDot == QuadDot::kUnsignedSaturating>(),
    .to_bytes = ConvertBytes<uint8_t>,
    .pairs = MakeGemmKernels<PairMath, Requantizer>(),
    .to_int16 = ConvertBytes<int16_t>,
    .lanewise = MakeLanewiseKernels<ByteReader, Requantizer>(),
    .to_float = ConvertBytes<float>,
    .linear = MakeMatMulKernels<AnyQuadMath, Dequantizer, /*kRowLimit=*/1>(),
    .max_byte = MaxByte,
};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::Int8Kernels, kKernels);
