// What becomes of a product's sums. An operator fills this in, the planning
// code passes it on unread, and one class for each type of sum applies it:
// FloatEpilogue, and Requantizer in quant/cpu. The residual is in Destination.

#ifndef STRIDER_OPS_CPU_GEMM_EPILOGUE_ARGS_H_
#define STRIDER_OPS_CPU_GEMM_EPILOGUE_ARGS_H_

#include <cstdint>

namespace strider::internal {

// scale f(x, alpha, beta) + shift, of `count` floats. `to` may be `from`.
struct Function {
  void (*apply)(const Function& function, const float* from, float* to,
                int64_t count);
  float alpha;
  float beta;
  float scale;
  float shift;
};

// The arrays have a value for each output channel, and are readable for
// kMaxLanes past the last.
struct EpilogueArgs {
  const float* bias;  // For a float output, it may be null.

  // At most one is there. They run out of line, on a finished register tile, so
  // that no kernel is compiled once for each function.
  Function before_residual;
  Function after_residual;

  // Of a float output.
  struct Clamp {
    float min;
    float max;
    bool has_min;
    bool has_max;
  } clamp;

  // What integer sums stand for.
  struct Sums {
    const float* weight_scales;
    const int32_t* weight_sums;  // Of each channel, as kernels see them.
    float input_scale;
    int32_t input_zero_point;  // What is left of it, as kernels see the input.
    // For Dequantizer, whose weights keep their zero points.
    const int32_t* weight_zero_points;
    int32_t input_sum;  // Of the one row, less its zero point.
    bool float_output;  // Then Requantizer rounds nothing, and has only a ReLU.
  } sums;

  // Of an 8-bit output, and its residual.
  struct Bytes {
    const float* factors;  // If there, they multiply in place of 1 / scale.
    float scale;
    int32_t zero_point;
    int32_t min;
    int32_t max;
    float residual_scale;
    uint8_t residual_flip;  // XORed to make it unsigned.
    uint8_t residual_zero_point;
  } bytes;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_GEMM_EPILOGUE_ARGS_H_
