#include <cmath>
#include <numbers>

#include "strider/model/operators/call.h"
#include "strider/model/operators/fused.h"
#include "strider/model/passes/fusion.h"
#include "strider/model/passes/rewriter.h"

namespace strider::model {
namespace {

using nn::BinaryOp;
using nn::UnaryOp;

// Exporters round their constants to float32 in different ways.
bool IsNear(float value, float target) {
  return std::abs(value - target) <= 1e-6F * target;
}

bool IsScalar(const ValueInfo& value, float target) {
  if (!value.constant || value.type->shape.rank() > 0) return false;
  const absl::StatusOr<float> scalar = ScalarOf(*value.constant);
  return scalar.ok() && IsNear(*scalar, target);
}

// If `step` is x op scalar, or the reverse where that is the same, returns x.
ValueId OperandBeside(Rewriter& rewriter, const Step* step, BinaryOp op,
                      float scalar) {
  if (step == nullptr || step->binding.binary != op) return kNoValue;
  const std::vector<ValueInfo>& values = rewriter.program().values;
  if (IsScalar(values[step->inputs[1]], scalar)) return step->inputs[0];
  if (op != BinaryOp::kDiv && IsScalar(values[step->inputs[0]], scalar)) {
    return step->inputs[1];
  }
  return kNoValue;
}

void ReplaceByUnary(Rewriter& rewriter, Step& step,
                    absl::Span<Step* const> earlier, UnaryOp op, ValueId x) {
  rewriter.Replace(step, earlier,
                   UnaryBinding(rewriter.program().TypeOf(x), {op}), x);
}

// x * sigmoid(x), or x * hard_sigmoid(x).
bool FuseGate(Rewriter& rewriter, Step& product, ValueId x,
              ValueId gate_value) {
  Step* gate = rewriter.SoleSource(gate_value);
  if (gate == nullptr || !gate->binding.unary || gate->inputs[0] != x) {
    return false;
  }
  const nn::UnaryFunction function = *gate->binding.unary;
  const bool hard = function.op == UnaryOp::kHardSigmoid &&
                    IsNear(function.alpha, 1.0F / 6) && function.beta == 0.5F;
  if (!hard && function.op != UnaryOp::kSigmoid) return false;
  ReplaceByUnary(rewriter, product, {gate},
                 hard ? UnaryOp::kHardSwish : UnaryOp::kSilu, x);
  return true;
}

// If `value` is 1 + erf(x / sqrt 2), returns x and adds the three steps.
ValueId MatchErfTerm(Rewriter& rewriter, ValueId value,
                     std::vector<Step*>& steps) {
  constexpr float kRoot = std::numbers::sqrt2_v<float>;
  Step* sum = rewriter.SoleSource(value);
  const ValueId erf_value = OperandBeside(rewriter, sum, BinaryOp::kAdd, 1);
  if (erf_value == kNoValue) return kNoValue;
  Step* erf = rewriter.SoleSource(erf_value, "Erf");
  if (erf == nullptr) return kNoValue;
  Step* scale = rewriter.SoleSource(erf->inputs[0]);
  steps.insert(steps.end(), {sum, erf, scale});
  const ValueId x = OperandBeside(rewriter, scale, BinaryOp::kDiv, kRoot);
  if (x != kNoValue) return x;
  return OperandBeside(rewriter, scale, BinaryOp::kMul, 1 / kRoot);
}

// The product of x, 1/2 and 1 + erf(x / sqrt 2), in any order: `product` takes
// one of them, and the product of the other two.
bool FuseGelu(Rewriter& rewriter, Step& product, ValueId single, ValueId pair) {
  Step* inner = rewriter.SoleSource(pair);
  if (inner == nullptr || inner->binding.binary != BinaryOp::kMul) return false;
  const ValueId factors[] = {single, inner->inputs[0], inner->inputs[1]};
  const std::vector<ValueInfo>& values = rewriter.program().values;
  for (int i = 0; i < 3; ++i) {
    std::vector<Step*> steps = {inner};
    const ValueId x = MatchErfTerm(rewriter, factors[i], steps);
    const ValueId a = factors[(i + 1) % 3];
    const ValueId b = factors[(i + 2) % 3];
    if ((a == x && IsScalar(values[b], 0.5F)) ||
        (b == x && IsScalar(values[a], 0.5F))) {
      ReplaceByUnary(rewriter, product, steps, UnaryOp::kGelu, x);
      return true;
    }
  }
  return false;
}

// {N, C, H, W} seen as {N, G, C / G, H, W}, with axes 1 and 2 swapped, and
// back.
void FuseChannelShuffle(Rewriter& rewriter, Step& merge) {
  Step* swap = rewriter.SoleSource(merge.inputs[0], "Transpose");
  if (swap == nullptr) return;
  Step* split = rewriter.SoleSource(swap->inputs[0], "Reshape");
  if (split == nullptr) return;
  const std::optional<Integers> order =
      Call(rewriter.NodeOf(*swap), {}).Get<Integers>("perm");
  const Program& program = rewriter.program();
  const TensorType& image = program.TypeOf(split->inputs[0]);
  const Shape& grouped = program.TypeOf(split->outputs[0]).shape;
  const Shape& shape = image.shape;
  if (order == Integers{0, 2, 1, 3, 4} && shape.rank() == 4 &&
      shape.num_elements() > 0 && image == program.TypeOf(merge.outputs[0]) &&
      grouped[0] == shape[0] && grouped[1] * grouped[2] == shape[1]) {
    rewriter.Replace(merge, {split, swap},
                     ChannelShuffleBinding(image, grouped[1]),
                     split->inputs[0]);
  }
}

}  // namespace

void FuseIdioms(const Analysis& analysis, Program& program) {
  Rewriter::Apply(analysis, program, [](Rewriter& rewriter, Step& step) {
    if (step.binding.binary == BinaryOp::kMul) {
      for (const int i : {0, 1}) {
        const ValueId a = step.inputs[i];
        const ValueId b = step.inputs[1 - i];
        if (FuseGate(rewriter, step, a, b) || FuseGelu(rewriter, step, a, b)) {
          return;
        }
      }
    } else if (rewriter.NodeOf(step).op == "Reshape") {
      FuseChannelShuffle(rewriter, step);
    }
  });
}

}  // namespace strider::model
