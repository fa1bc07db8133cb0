// The geometry of a convolution in one, two or three dimensions, ordinary or
// transposed, for float and int8 alike. The kernel size is the weights'.
//
//   ConvAxis doubling = {.stride = 2, .pad_before = 1, .pad_after = 1};
//   ConvolutionOptions options = {.axes = {doubling, doubling},
//                                 .transposed = true};

#ifndef STRIDER_OPS_CONVOLUTION_OPTIONS_H_
#define STRIDER_OPS_CONVOLUTION_OPTIONS_H_

#include <cstdint>
#include <vector>

#include "strider/ops/conv_options.h"

namespace strider {

// The pads of an ordinary convolution are zeros around the input. Those of a
// transposed one crop its full result, of (input - 1) * stride + dilation *
// (kernel - 1) + 1 outputs, and a negative one adds outputs that hold only the
// bias. So for PyTorch's, pad_after is padding - output_padding.
struct ConvAxis {
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  friend bool operator==(const ConvAxis&, const ConvAxis&) = default;
};

struct ConvolutionOptions {
  std::vector<ConvAxis> axes;  // One to three, outermost first.
  int64_t groups = 1;
  bool transposed = false;
  // In 3-D, what it asks of the kernel is asked of its height and width. If
  // transposed, it is asked of each sub-convolution.
  ConvAlgorithm algorithm = ConvAlgorithm::kAuto;
  Precision precision = Precision::kFloat32;  // Int8 is exact, and ignores it.

  friend bool operator==(const ConvolutionOptions&,
                         const ConvolutionOptions&) = default;
};

}  // namespace strider

#endif  // STRIDER_OPS_CONVOLUTION_OPTIONS_H_
