// The operators of a program, as plain data. Several of ONNX's may become one
// of these, and attributes and constant settings have been read into them. A
// step's inputs are what is left: the tensors that a run reads.

#ifndef STRIDER_MODEL_PROGRAM_OPS_H_
#define STRIDER_MODEL_PROGRAM_OPS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "strider/model/graph/graph.h"
#include "strider/ops/conv_options.h"
#include "strider/ops/convolution_options.h"
#include "strider/ops/extras.h"
#include "strider/ops/nn/elementwise.h"
#include "strider/ops/nn/matmul.h"
#include "strider/ops/nn/movement.h"
#include "strider/ops/nn/pool.h"
#include "strider/ops/nn/resize.h"
#include "strider/quant/qparams.h"

namespace strider::model {

using Integers = std::vector<int64_t>;

// Of a product, which packs them once.
struct Weights {
  ConstantPtr values;
  int channel_axis = 0;       // The one that the output keeps.
  Quantization quantization;  // Only if the values are integers.
};

// A function of up to three elements that has no tuned kernel. Its loops work
// on widened copies, and leave their results in `a`. Either may be null.
struct PlainFunction {
  template <typename T>
  using Loop = bool (*)(T* a, const T* b, const T* c, int64_t count);

  const char* name;
  int inputs;
  bool gives_bool;
  Loop<double> real;
  Loop<int64_t> integer;  // False if a result does not exist or does not fit.
};

// Some of a row-major tensor's elements, under a shape of their own.
struct StridedView {
  Shape shape;
  Integers strides;  // In elements, as is the offset.
  int64_t offset = 0;
};

struct Step;

namespace op {

// An operator that is defined by others. Inline() puts them in its place.
struct Composite {
  std::shared_ptr<const std::vector<Step>> steps;
  std::vector<ValueId> results;  // One for each output.
};

// Without values in `weights`, they are input 1, and any bias is input 2.
struct Conv {
  ConvolutionOptions options;
  Weights weights;
  internal::Pitches pitches;  // The plan sets them.
};
// A product with a constant matrix. In int8, the input is a matrix too.
struct Linear {
  Weights weights;
  Precision precision = Precision::kFloat32;
  ConvAlgorithm algorithm = ConvAlgorithm::kAuto;
};
// Any input 2 is the options' `c`.
struct MatMul {
  nn::MatMulOptions options;
};

// softmax(scale q k + mask) v. The views are of the inputs q, k, v and any
// mask, and have the same leading axes as that of the output.
struct Attention {
  std::vector<StridedView> views;
  StridedView output;
  float scale;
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

struct BatchNorm {
  float epsilon;
  // Weight, bias, mean and variance. If empty, they are inputs 1 to 4.
  std::vector<ConstantPtr> statistics;
};
// Of the input, its weight and its bias, for each channel.
struct GroupNorm {
  int64_t groups;
  float epsilon;
};
// Of the input, any weight and any bias. Any further outputs are the mean and
// the inverse of the standard deviation.
struct LayerNorm {
  int axis;
  float epsilon;
  bool root_mean_square = false;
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
// Takes images apart into more axes, permutes those and puts images together
// again, in one move whatever the layouts.
struct Shuffle {
  Shape parts;  // Of the input: the batch, then channels, then pixels.
  Integers order;
  // How many of the parts make up the channels of each side.
  int input_channels;
  int output_channels;
};
struct Resize {
  nn::ResizeOptions options;
  bool picks_all;  // Whether it only repeats the elements, and loses none.
};
struct Concat {
  int axis;
  // Empty, or whether the plan has had each input written in its place.
  std::vector<bool> placed;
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

// One direction of an RNN, a GRU or an LSTM. The inputs are the sequence's
// share of the gates {T, B, gates H}, the first hidden and cell states {B, H},
// the lengths {B}, the recurrence's bias and the peepholes, then its weights
// unless they are here. The outputs are all hidden states, the last two states,
// and three workspaces.
struct Recurrent {
  enum class Cell { kRnn, kGru, kLstm };
  // scale function(input_scale x) + shift
  struct Function {
    std::optional<nn::UnaryFunction> function;
    float input_scale = 1;
    float scale = 1;
    float shift = 0;
  };

  Cell cell;
  bool reverse = false;
  std::vector<Function> functions;
  std::optional<float> clip;
  bool resets_first = false;  // A GRU's gate acts before the product.
  bool couples_gates = false;
  bool rounds_state = false;  // To 8 bits over its range, before the product.
  ConstantPtr weights;
};

// The rest have plain kernels, most of them for elements of any type.

// Without a function, it is a cast.
struct Map {
  const PlainFunction* function = nullptr;
};
struct IntegerMatMul {};
// Over as many of the last axes as the output lacks.
struct Reduce {
  enum class Kind {
    kSum,
    kMean,
    kProduct,
    kMax,
    kMin,
    kL1,
    kL2,
    kSumSquare,
    kLogSum,
    kLogSumExp,
  };
  Kind kind;
};
// Along the last axis, in order. The outputs are values and indices.
struct TopK {
  bool largest;
  bool prefers_last = false;  // Of equal values.
};
// Along the last axis.
struct CumSum {
  bool exclusive;
  bool reverse;
};
// From indices, as many for each output as there are `sizes`, to offsets. An
// output's own position adds to its offset too.
struct Locate {
  Integers sizes;
  Integers strides;
  Integers position_strides;
};
// Of a matrix, the numbers of some rows, and their updates.
struct Scatter {
  enum class Kind { kReplace, kAdd, kMul, kMax, kMin };
  Kind kind;
};
// Where in the whole input each window has its first maximum.
struct MaxPoolIndices {
  Integers kernel;
  std::vector<ConvAxis> axes;
  bool column_major;
};
struct GridSample {
  enum class Outside { kZeros, kBorder, kReflection };
  nn::ResizeMode mode;
  Outside outside;
  bool align_corners;
};
struct RoiAlign {
  bool is_max;
  bool half_pixel;
  int64_t samples;  // Along a bin's side. 0 for about one a pixel.
  float scale;
};
struct Fill {
  ConstantPtr value;  // One element, or the whole output. Null for zeros.
};
struct Range {
  // Where long double is wider than double, it holds any int64_t.
  long double start;
  long double step;
};

// These four are open-ended: the sizes of their outputs depend on the data, so
// their steps have no output types, and they run between programs.
struct NonZero {};
struct NonMaxSuppression {
  bool centered;
  int64_t most;  // For each class.
  float iou_threshold;
  std::optional<float> score_threshold;
};
struct If {
  Subgraph then_branch;
  Subgraph else_branch;
};
// The inputs are any limit, any condition, the carried values and the captures.
struct Loop {
  Subgraph body;
  bool has_limit;
  bool has_condition;
  int carried;
  Shape counter;  // Of the number of the turn: a scalar, or a list of one.
};

// Shows its inputs to whoever runs the program: see Tap in runtime/engine.h.
struct Tap {
  int number;
};

struct Quantize {
  Quantization quantization;
};
struct Dequantize {
  Quantization quantization;
};
// These, like a product in int8, have Step::input_params and requantize.
struct Requantize {};
struct Int8Add {};
struct Int8Mul {
  bool gates;  // Whether one input is {N, C, 1, 1}. Otherwise their shapes
               // agree.
};
struct Int8Table {
  nn::UnaryFunction function;
};
struct Int8Average {
  nn::PoolOptions window;
};

}  // namespace op

using Op = std::variant<
    op::Conv, op::Composite, op::Linear, op::MatMul, op::Attention, op::Unary,
    op::DynamicClip, op::Binary, op::BatchNorm, op::GroupNorm, op::LayerNorm,
    op::Softmax, op::Pool, op::AdaptivePool, op::Mean, op::Reshape, op::Copy,
    op::Transpose, op::Shuffle, op::Resize, op::Concat, op::Slice, op::Split,
    op::Gather, op::Pad, op::Recurrent, op::Map, op::IntegerMatMul, op::Reduce,
    op::TopK, op::CumSum, op::Locate, op::Scatter, op::MaxPoolIndices,
    op::GridSample, op::RoiAlign, op::Fill, op::Range, op::NonZero,
    op::NonMaxSuppression, op::If, op::Loop, op::Tap, op::Quantize,
    op::Dequantize, op::Requantize, op::Int8Add, op::Int8Mul, op::Int8Table,
    op::Int8Average>;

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
