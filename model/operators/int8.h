// The int8 kernels as bindings, and which float nodes they can stand in for.

#ifndef STRIDER_MODEL_OPERATORS_INT8_H_
#define STRIDER_MODEL_OPERATORS_INT8_H_

#include <optional>
#include <string_view>

#include "strider/model/operators/call.h"
#include "strider/ops/conv_options.h"
#include "strider/ops/nn/pool.h"
#include "strider/quant/qparams.h"

namespace strider::model {

inline bool IsByte(DType dtype) {
  return dtype == DType::kUInt8 || dtype == DType::kInt8;
}

inline bool IsRowOf(int64_t features, const Shape& shape) {
  return shape == Shape{features} || shape == Shape{1, features};
}

// The bounds, if all that the binding does is a ReLU or a clip.
std::optional<Activation> ClampOf(const Binding& binding);

// How many leading inputs of the operator are tensors from which it only picks
// elements, so that it can work on their integers. 0 for other operators.
int MovedInputs(std::string_view op, int inputs);

// The window of a 2-D average that the int8 kernel can take.
std::optional<nn::PoolOptions> AveragedWindow(std::string_view op, Call& call);

// A convolution, or a product with a matrix of weights.
struct Int8Product {
  std::optional<ConvOptions> conv;
  int channel_axis = 0;  // That of the weights which the output keeps.
  TensorType type;       // Of the output. Float32 only without `conv`.
  QParams input;
  Quantization weights;
  QParams output;
  std::optional<QParams> residual;
  Activation clamp;
};

// The first two fields, for a Conv, Gemm or MatMul whose weights and bias are
// constant and suit the int8 kernels.
std::optional<Int8Product> ProductOf(std::string_view op, Call& call);

// Takes the inputs of a fused float Conv, but for the bias as integers. Without
// `conv`, input 0 is a matrix.
Binding Int8ProductBinding(const Int8Product& product);

struct Int8Output {
  TensorType type;
  QParams params;
  Activation clamp;
};

// Of inputs 0 and `second`.
Binding Int8AddBinding(const QParams& a, const QParams& b, int second,
                       const Int8Output& output);
Binding Int8AverageBinding(const nn::PoolOptions& window, const QParams& input,
                           const Int8Output& output);
Binding RequantizeBinding(const QParams& input, const Int8Output& output);

// Whether the clamp excludes any integer of the type.
bool Narrows(const Int8Output& output);

}  // namespace strider::model

#endif  // STRIDER_MODEL_OPERATORS_INT8_H_
