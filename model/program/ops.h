// The operators of a program, as plain data. Several of ONNX's may become one
// of these, and attributes and constant settings have been read into them. A
// step's inputs are what is left: the tensors that a run reads.

#ifndef STRIDER_MODEL_PROGRAM_OPS_H_
#define STRIDER_MODEL_PROGRAM_OPS_H_

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "strider/model/graph/constant.h"
#include "strider/ops/conv_options.h"
#include "strider/ops/nn/elementwise.h"
#include "strider/ops/nn/matmul.h"
#include "strider/ops/nn/movement.h"
#include "strider/ops/nn/pool.h"
#include "strider/quant/qparams.h"

namespace strider::model {

using Integers = std::vector<int64_t>;

// Of a product, which packs them once.
struct Weights {
  ConstantPtr values;
  int channel_axis = 0;       // The one that the output keeps.
  Quantization quantization;  // Only if the values are integers.
};

namespace op {

// Without values in `weights`, they are input 1, and any bias is input 2.
struct Conv {
  ConvOptions options;
  Weights weights;
};
// A product with a constant matrix. In int8, the input is a matrix too.
struct Linear {
  Weights weights;
};
// Any input 2 is the options' `c`.
struct MatMul {
  nn::MatMulOptions options;
};

struct Unary {
  nn::UnaryFunction function;
};
// A bound that is absent here is the next input.
struct DynamicClip {
  std::optional<float> min;
  std::optional<float> max;
};
struct Binary {
  nn::BinaryOp op;
  std::optional<Shape> second_as;  // Input 1's shape, if not its own.
};
struct Sum {};

struct BatchNorm {
  float epsilon;
  // Weight, bias, mean and variance. If empty, they are inputs 1 to 4.
  std::vector<ConstantPtr> statistics;
};
// Of the input, its weight and any bias. Any further outputs are the mean and
// the inverse of the standard deviation.
struct LayerNorm {
  int axis;
  float epsilon;
};
struct Softmax {
  int axis;
  bool flattens;  // Whether the axes from `axis` on count as one.
};

struct Pool {
  bool is_max;
  nn::PoolOptions window;
};
// To the output's height and width.
struct AdaptivePool {
  bool is_max;
};
struct Mean {
  Integers axes;  // Ascending.
};

// The same elements in row-major order, under the output's shape.
struct Reshape {};
// Broadcasts to the output's shape.
struct Copy {
  std::optional<Layout> layout;  // By default the input's.
};
struct Transpose {
  Integers order;
};
// Takes the channels as `groups` rows, and transposes them.
struct ChannelShuffle {
  int64_t groups;
};
struct Concat {
  int axis;
};
struct Slice {
  std::vector<nn::SliceRange> ranges;
};
struct Split {
  std::vector<nn::SliceRange> parts;  // One for each output.
};
struct Gather {
  int64_t axis;
};
struct Pad {
  Integers before;
  Integers after;
  nn::PadMode mode;
  float value;  // Unless there is an input 1.
};

// Those of shape computations.
struct IntegerBinary {
  nn::BinaryOp op;
};
struct Cast {};
struct Fill {
  ConstantPtr value;  // One element, or the whole output. Null for zeros.
};
struct Range {
  // Where long double is wider than double, it holds any int64_t.
  long double start;
  long double step;
};

struct Quantize {
  Quantization quantization;
};
struct Dequantize {
  Quantization quantization;
};
// These three, like a product in int8, have Step::input_params and requantize.
struct Requantize {};
struct Int8Add {};
struct Int8Average {
  nn::PoolOptions window;
};

}  // namespace op

using Op =
    std::variant<op::Conv, op::Linear, op::MatMul, op::Unary, op::DynamicClip,
                 op::Binary, op::Sum, op::BatchNorm, op::LayerNorm, op::Softmax,
                 op::Pool, op::AdaptivePool, op::Mean, op::Reshape, op::Copy,
                 op::Transpose, op::ChannelShuffle, op::Concat, op::Slice,
                 op::Split, op::Gather, op::Pad, op::IntegerBinary, op::Cast,
                 op::Fill, op::Range, op::Quantize, op::Dequantize,
                 op::Requantize, op::Int8Add, op::Int8Average>;

// Calls the one of `cases` that takes the operator.
template <typename... Cases>
auto Visit(const Op& op, Cases... cases) {
  struct Overloads : Cases... {
    using Cases::operator()...;
  };
  return std::visit(Overloads{cases...}, op);
}

}  // namespace strider::model

#endif  // STRIDER_MODEL_PROGRAM_OPS_H_
