// One kernel's work, as plain data: an operator, its tensors and its epilogue.

#ifndef STRIDER_MODEL_PROGRAM_STEP_H_
#define STRIDER_MODEL_PROGRAM_STEP_H_

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "strider/model/graph/graph.h"
#include "strider/model/program/ops.h"

namespace strider::model {

// What is done to each result before it is stored, in this order.
struct Epilogue {
  ConstantPtr bias;  // One float for each output channel.
  // It says itself on which side of the residual it is.
  std::optional<internal::OutputFunction> function;
  bool residual = false;  // Whether the step's last input is added.
  std::optional<Activation> clamp;
  ConstantPtr factors;  // One for each channel. Only before a requantization.
  std::optional<QParams> requantization;  // To the output's integers.
};

struct Cost {
  int64_t macs = 0;
  int64_t flops = 0;
  // By default, the sizes of the inputs and weights, and of the outputs.
  std::optional<int64_t> bytes_read;
  std::optional<int64_t> bytes_written;
};

inline constexpr int kNoLayer = -1;

struct Step {
  // Null for any other operator.
  template <typename T>
  const T* As() const {
    return std::get_if<T>(&op);
  }
  bool is_open_ended() const { return output_types.empty(); }
  Activation clamp() const { return epilogue.clamp.value_or(Activation{}); }

  Op op;
  std::vector<TensorType> output_types;
  Cost cost;
  // One for each input, if the step computes on the integers that they hold.
  // But a product that gives floats has a residual of floats.
  std::vector<QParams> input_params;
  Epilogue epilogue;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  int layer = kNoLayer;    // Whose time this is, in Analysis::layers.
  std::vector<int> fused;  // Other layers whose work it does.
};

Step UnaryStep(const TensorType& type, const nn::UnaryFunction& function);
Step ReshapeStep(const TensorType& output);

// Whether the step's operator is `op` on floats, with NumPy's broadcasting.
bool IsBinary(const Step& step, nn::BinaryOp op);

// A slice that takes adjacent elements along one axis.
struct Cut {
  int axis;
  int64_t start;
};
std::optional<Cut> CutOf(const Step& step, const Shape& input);

// The bounds, if the step's operator is a ReLU or a clip.
std::optional<Activation> ClampOf(const Step& step);

// Null unless the step is a product with constant weights.
const Weights* WeightsOf(const Step& step);
Weights* WeightsOf(Step& step);

// Of a product's input and output.
int ChannelAxisOf(const Step& product);

// Of the constants that its kernel packs.
int64_t WeightBytes(const Step& step);

// Such a step is not run: its kernel might still walk the other axes of an
// empty tensor, however long.
bool WritesNothing(const Step& step);

}  // namespace strider::model

#endif  // STRIDER_MODEL_PROGRAM_STEP_H_
