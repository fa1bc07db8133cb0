// The geometry of a 2-D convolution, for float and int8 alike. The defaults
// and meanings are those of torch.nn.Conv2d; the kernel size is the weights'.
//
//   ConvOptions options = {.stride = {2, 2}, .padding = Padding::Of(3, 3)};

#ifndef STRIDER_OPS_CONV_OPTIONS_H_
#define STRIDER_OPS_CONV_OPTIONS_H_

#include <cstdint>

namespace strider {

// Give both values: {2, 2}, not {2}, which is refused for its width of 0.
struct Size2d {
  int64_t height;
  int64_t width;

  friend bool operator==(const Size2d&, const Size2d&) = default;
};

// Zeros around the input.
struct Padding {
  // The same amount on opposite sides.
  static constexpr Padding Of(int64_t height, int64_t width) {
    return {.top = height, .bottom = height, .left = width, .right = width};
  }
  // None.
  static constexpr Padding Valid() { return {}; }
  // dilation * (kernel - 1) in all, the odd element at the bottom and right,
  // so that the output's size is the input's divided by the stride, rounded up.
  static constexpr Padding Same() { return {.same = true}; }

  int64_t top = 0;
  int64_t bottom = 0;
  int64_t left = 0;
  int64_t right = 0;
  bool same = false;  // If set, the four sides must be 0.

  friend bool operator==(const Padding&, const Padding&) = default;
};

// A backend that does not have the one that is asked for fails.
enum class ConvAlgorithm {
  kAuto,  // Whichever is estimated to be fastest for the input's shape.
  // Each output is the plain sum of its own products, so a NaN or infinity
  // stays in the windows that hold it.
  kDirect,
  // For 3x3 at stride 1 or 2, 1x7, 7x1 and, in float, 5x5 and 1x3. A NaN or
  // infinity, or the rounding error of a huge value, reaches up to 7x7 outputs
  // around each such window. In int8 it is exact.
  kWinograd,
  // For 1x1. Those reach every channel of up to four consecutive pixels.
  kStrassen,
  // For Precision::kFast: direct, in int16s, even where that gains nothing.
  kInt16,
  // Direct, with a third of the multiplications traded for additions, and the
  // same bounds. kAuto never takes it. See docs/kernels.md.
  kInnerProduct,
};

// How exactly floats are multiplied. Inputs and outputs are float32 either way.
enum class Precision {
  kFloat32,
  // Where that is faster, the factors are cut to 16 bits, for a relative error
  // of at most 1e-3. It needs no calibration. On a GPU it means TF32.
  // docs/kernels.md has the method and its bounds.
  kFast,
};

struct ConvOptions {
  Size2d stride = {1, 1};
  Padding padding;
  Size2d dilation = {1, 1};
  int64_t groups = 1;
  ConvAlgorithm algorithm = ConvAlgorithm::kAuto;
  Precision precision = Precision::kFloat32;  // Int8 is exact, and ignores it.

  friend bool operator==(const ConvOptions&, const ConvOptions&) = default;
};

}  // namespace strider

#endif  // STRIDER_OPS_CONV_OPTIONS_H_
