// Each operation of the vector layer, on one vector in memory, so that ordinary
// code can test every instruction set.

#ifndef STRIDER_TESTS_CORE_SIMD_PROBE_H_
#define STRIDER_TESTS_CORE_SIMD_PROBE_H_

#include <cstdint>

#include "strider/core/isa_enum.h"
#include "strider/core/simd/common.h"

namespace strider::test {

struct SimdProbe {
  // `out` gets the result for the operands a, b and c, or as many as it takes.
  template <typename In, typename Out = In>
  using Op = void (*)(const In* a, const In* b, const In* c, Out* out);

  Isa isa;
  int lanes;
  QuadDot quad_dot;

  Op<float> splat_float;  // Of a[0].
  Op<int32_t> splat_int;
  Op<float> mul_add;
  Op<float> min;
  Op<float> max;
  Op<float> clamp;
  Op<float> swap_lanes_1;
  Op<float> swap_lanes_3;
  Op<float, int32_t> round_to_int;
  Op<float, int32_t> truncate_to_int;
  Op<int32_t, float> to_float;
  Op<int32_t> dot_pairs;
  Op<int32_t> dot_quads;

  void (*load_first)(const float* from, int64_t count, float* out);
  void (*store_first)(float* to, const float* v, int64_t count);
  void (*load_bytes)(const uint8_t* from, int32_t* out);
  void (*load_byte_pairs)(const uint8_t* from, int16_t* out);
  void (*store_bytes)(uint8_t* to, const int32_t* v);
};

}  // namespace strider::test

#endif  // STRIDER_TESTS_CORE_SIMD_PROBE_H_
