// The loops of one instruction set: KernelsFor<int8::Kernels>(isa).

#ifndef STRIDER_QUANT_NN_KERNELS_H_
#define STRIDER_QUANT_NN_KERNELS_H_

#include <cstdint>

namespace strider::int8 {

// Kernels see both types as unsigned: a byte stands for
// scale * ((byte ^ flip) - zero_point).
struct Coding {
  float scale;
  int32_t zero_point;
  int32_t flip;
};

// `least` is that of the integer type: 0 or -128.
constexpr Coding CodingOf(float scale, int32_t zero_point, int32_t least) {
  return {scale, zero_point - least, -least};
}

struct SumArgs {
  const uint8_t* a;
  const uint8_t* b;  // Null if there is one term.
  uint8_t* output;
  int64_t count;
  Coding a_coding;
  Coding b_coding;
  Coding output_coding;
  int32_t low;  // The output's bounds, less its zero point.
  int32_t high;
};

// One output pixel, with its channels next to each other.
struct WindowArgs {
  const uint8_t* corner;
  uint8_t* output;
  int64_t channels;
  int64_t rows;  // Of the taps that lie within the input.
  int64_t columns;
  int64_t row_step;
  int64_t column_step;
  Coding input_coding;
  Coding output_coding;
  float divisor;  // Of an average.
};

// The bytes of the widest vector.
inline constexpr int64_t kGateRunMultiple = 64;

struct Kernels {
  void (*sum)(const SumArgs&);
  void (*product)(const SumArgs&);
  // Multiplies so many consecutive runs of `count` elements by the same `b`.
  // The count is a multiple of kGateRunMultiple.
  void (*gate)(const SumArgs&, int64_t runs);
  void (*look_up)(const uint8_t* table, const uint8_t* from, uint8_t* to,
                  int64_t count);
  void (*maximum)(const WindowArgs&);
  void (*average)(const WindowArgs&);
};

}  // namespace strider::int8

#endif  // STRIDER_QUANT_NN_KERNELS_H_
