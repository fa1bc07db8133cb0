// The Converter of bytes to bytes, or to int16s.

#ifndef STRIDER_QUANT_CPU_CONVERT_BYTES_H_
#define STRIDER_QUANT_CPU_CONVERT_BYTES_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/gemm/kernel.h"

namespace strider::STRIDER_ISA_NAMESPACE {

// With the widest vectors that a row fills. The last overlaps its neighbour.
template <typename Operand, int kWidth = sizeof(I32) / sizeof(Operand)>
void ConvertBytes(const internal::ConvertArgs& given) {
  if constexpr (kWidth > 1) {
    if (given.count < kWidth) return ConvertBytes<Operand, kWidth / 2>(given);
  }
  // NOLINTBEGIN(modernize-use-using): gcc drops the attribute from `using`.
  typedef uint8_t Bytes __attribute__((vector_size(kWidth)));
  typedef Operand Operands
      __attribute__((vector_size(kWidth * sizeof(Operand))));
  // NOLINTEND(modernize-use-using)
  const internal::ConvertArgs args = given;
  for (int64_t row = 0; row < args.rows; ++row) {
    const std::byte* from = args.from + row * args.from_step;
    std::byte* to = args.to + row * args.to_step;
    for (int64_t next = 0; next < args.count; next += kWidth) {
      const int64_t i = Min(next, args.count - kWidth);
      Operands operands;
      // gcc would widen a whole vector in two halves.
      if constexpr (sizeof(Operand) == 2 && kWidth == 2 * kLanes) {
        operands = reinterpret_cast<Operands>(
            LoadBytePairs(reinterpret_cast<const uint8_t*>(from + i)));
      } else {
        Bytes bytes;
        __builtin_memcpy(&bytes, from + i, kWidth);
        operands = __builtin_convertvector(bytes, Operands);
      }
      operands = (operands ^ Operand{args.flip}) -
                 static_cast<Operand>(args.zero_point);
      __builtin_memcpy(to + i * sizeof(Operand), &operands, sizeof(operands));
    }
  }
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_QUANT_CPU_CONVERT_BYTES_H_
