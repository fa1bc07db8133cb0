// What the bind functions of pools and of float and int8 products share.

#ifndef STRIDER_MODEL_OPERATORS_WINDOW_H_
#define STRIDER_MODEL_OPERATORS_WINDOW_H_

#include <optional>

#include "absl/status/statusor.h"
#include "strider/model/operators/call.h"
#include "strider/model/program/step.h"
#include "strider/ops/conv_options.h"
#include "strider/ops/nn/pool.h"

namespace strider::model {

struct Window {
  Size2d kernel;
  Size2d stride;
  Size2d dilation;
  Padding padding;  // In numbers, also where the node asks for "same".
};

// For a window over input 0. A convolution passes the kernel of its weights.
absl::StatusOr<Window> ReadWindow(Call& call, std::optional<Size2d> kernel);

absl::StatusOr<nn::PoolOptions> ReadPoolOptions(Call& call);

// The attributes that ReadWindow() turns into `window`.
Attributes WindowAttributes(const Window& window);

// `outputs` sums of `depth` products each.
Cost DotProductsCost(int64_t outputs, int64_t depth, bool bias);

// A float convolution of input 0, still without its weights and its bias. The
// arguments say which inputs those are.
absl::StatusOr<Step> ReadConv(Call& call, int weight_input, int bias_input);

}  // namespace strider::model

#endif  // STRIDER_MODEL_OPERATORS_WINDOW_H_
