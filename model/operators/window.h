// The attributes of windows, which convolutions and pools share.

#ifndef STRIDER_MODEL_OPERATORS_WINDOW_H_
#define STRIDER_MODEL_OPERATORS_WINDOW_H_

#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/operators/call.h"
#include "strider/ops/conv_options.h"
#include "strider/ops/convolution_options.h"

namespace strider::model {

struct Windows {
  Integers kernel;
  std::vector<ConvAxis> axes;  // Padding is in numbers, whatever `auto_pad` is.
};

// For one to three axes of input 0. A convolution passes the kernel of its
// weights. The pads of a transposed one are as ConvolutionOptions has them.
absl::StatusOr<Windows> ReadWindows(Call& call, const Integers& kernel = {},
                                    bool transposed = false);

// In two dimensions.
struct Window {
  Size2d kernel;
  Size2d stride;
  Size2d dilation;
  Padding padding;
};

Attributes WindowAttributes(const Window& window);

}  // namespace strider::model

#endif  // STRIDER_MODEL_OPERATORS_WINDOW_H_
