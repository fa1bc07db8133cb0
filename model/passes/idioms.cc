#include <cmath>
#include <numbers>
#include <optional>
#include <utility>

#include "strider/model/passes/matching.h"
#include "strider/model/passes/passes.h"
#include "strider/model/passes/rewriter.h"

namespace strider::model {
namespace {

using nn::BinaryOp;
using nn::UnaryOp;
using Parts = std::vector<const Step*>;

// Exporters round their constants to float32 in different ways.
bool IsNear(float value, float target) {
  return std::abs(value - target) <= 1e-6F * target;
}

bool IsScalar(const ValueInfo& value, float target) {
  if (!value.constant || value.type->shape.rank() > 0) return false;
  const absl::StatusOr<float> scalar = ScalarOf(*value.constant);
  return scalar.ok() && IsNear(*scalar, target);
}

std::optional<nn::UnaryFunction> FunctionOf(const Step* step) {
  if (step == nullptr || !step->As<op::Unary>()) return std::nullopt;
  return step->As<op::Unary>()->function;
}

// If `step` is x op scalar, or the reverse where that is the same, returns x.
ValueId OperandBeside(const Rewriter& rewriter, const Step* step, BinaryOp op,
                      float scalar) {
  const std::optional<WithScalar> match = MatchScalar(rewriter, step, op);
  return match && IsNear(match->scalar, scalar) ? match->operand : kNoValue;
}

// `step` of `x` stands in for `last`, and for the `parts` that lead to it.
void Collapse(Rewriter& rewriter, Parts parts, const Step& last, Step step,
              ValueId x) {
  step.inputs = {x};
  step.outputs = last.outputs;
  step.layer = last.layer;
  parts.push_back(&last);
  rewriter.Replace(last, {{std::move(step), std::move(parts)}});
}

// x * sigmoid(x), x * sigmoid(a x) or x * hard_sigmoid(x).
bool FuseGate(Rewriter& rewriter, const Step& product, ValueId x,
              ValueId gate_value) {
  const Step* gate = rewriter.SoleProducer(gate_value);
  const std::optional<nn::UnaryFunction> function = FunctionOf(gate);
  if (!function) return false;
  if (gate->inputs[0] != x) {
    const Step* scaling = rewriter.SoleProducer(gate->inputs[0]);
    const std::optional<WithScalar> factor = MatchFactor(rewriter, scaling);
    if (!factor || factor->operand != x || function->op != UnaryOp::kSigmoid)
      return false;
    const nn::UnaryFunction swish =
        factor->scalar == 1
            ? nn::UnaryFunction{UnaryOp::kSilu}
            : nn::UnaryFunction{UnaryOp::kSwish, factor->scalar};
    Collapse(rewriter, {scaling, gate}, product,
             UnaryStep(rewriter.TypeOf(x), swish), x);
    return true;
  }
  const bool hard = function->op == UnaryOp::kHardSigmoid &&
                    IsNear(function->alpha, 1.0F / 6) && function->beta == 0.5F;
  if (!hard && function->op != UnaryOp::kSigmoid) return false;
  Collapse(rewriter, {gate}, product,
           UnaryStep(rewriter.TypeOf(x),
                     {hard ? UnaryOp::kHardSwish : UnaryOp::kSilu}),
           x);
  return true;
}

// If `value` is clip(x + 3, 0, 6), returns x and adds the two steps.
ValueId MatchShiftedClip(const Rewriter& rewriter, ValueId value,
                         Parts& parts) {
  const Step* clip = rewriter.SoleProducer(value);
  const std::optional<Activation> bounds =
      clip != nullptr ? ClampOf(*clip) : std::nullopt;
  if (!bounds || bounds->min != 0 || bounds->max != 6) return kNoValue;
  const Step* sum = rewriter.SoleProducer(clip->inputs[0]);
  parts.insert(parts.end(), {clip, sum});
  return OperandBeside(rewriter, sum, BinaryOp::kAdd, 3);
}

// A sixth of that clip, or of its product with x.
bool FuseSixth(Rewriter& rewriter, const Step& last) {
  const std::optional<WithScalar> sixth = MatchFactor(rewriter, &last);
  if (!sixth || !IsNear(sixth->scalar, 1.0F / 6)) return false;
  Parts parts;
  if (const ValueId x = MatchShiftedClip(rewriter, sixth->operand, parts);
      x != kNoValue) {
    Collapse(
        rewriter, parts, last,
        UnaryStep(rewriter.TypeOf(x), {UnaryOp::kHardSigmoid, 1.0F / 6, 0.5F}),
        x);
    return true;
  }
  const Step* product = rewriter.SoleProducer(sixth->operand);
  for (int i = 0; i < 2 && IsJust(product, BinaryOp::kMul); ++i) {
    parts = {product};
    const ValueId x = product->inputs[i];
    if (MatchShiftedClip(rewriter, product->inputs[1 - i], parts) != x)
      continue;
    Collapse(rewriter, parts, last,
             UnaryStep(rewriter.TypeOf(x), {UnaryOp::kHardSwish}), x);
    return true;
  }
  return false;
}

// If `value` is 1 + erf(x / sqrt 2), returns x and adds the three steps.
ValueId MatchErfTerm(const Rewriter& rewriter, ValueId value, Parts& parts) {
  constexpr float kRoot = std::numbers::sqrt2_v<float>;
  const Step* sum = rewriter.SoleProducer(value);
  const ValueId erf_value = OperandBeside(rewriter, sum, BinaryOp::kAdd, 1);
  if (erf_value == kNoValue) return kNoValue;
  const Step* erf = rewriter.SoleProducer(erf_value);
  const std::optional<nn::UnaryFunction> function = FunctionOf(erf);
  if (!function || function->op != UnaryOp::kErf) return kNoValue;
  const Step* scale = rewriter.SoleProducer(erf->inputs[0]);
  parts.insert(parts.end(), {sum, erf, scale});
  const ValueId x = OperandBeside(rewriter, scale, BinaryOp::kDiv, kRoot);
  if (x != kNoValue) return x;
  return OperandBeside(rewriter, scale, BinaryOp::kMul, 1 / kRoot);
}

// The product of x, 1/2 and 1 + erf(x / sqrt 2), in any order: `product` takes
// one of them, and the product of the other two.
bool FuseGelu(Rewriter& rewriter, const Step& product, ValueId single,
              ValueId pair) {
  const Step* inner = rewriter.SoleProducer(pair);
  if (!IsJust(inner, BinaryOp::kMul)) return false;
  const ValueId factors[] = {single, inner->inputs[0], inner->inputs[1]};
  for (int i = 0; i < 3; ++i) {
    Parts parts = {inner};
    const ValueId x = MatchErfTerm(rewriter, factors[i], parts);
    const ValueId a = factors[(i + 1) % 3];
    const ValueId b = factors[(i + 2) % 3];
    if ((a == x && IsScalar(rewriter[b], 0.5F)) ||
        (b == x && IsScalar(rewriter[a], 0.5F))) {
      Collapse(rewriter, parts, product,
               UnaryStep(rewriter.TypeOf(x), {UnaryOp::kGelu}), x);
      return true;
    }
  }
  return false;
}

// {N, C, H, W} seen as {N, G, C / G, H, W}, with axes 1 and 2 swapped, and
// back.
void FuseChannelShuffle(Rewriter& rewriter, const Step& merge) {
  const Step* swap = rewriter.SoleProducer(merge.inputs[0]);
  if (swap == nullptr || !swap->As<op::Transpose>() ||
      swap->As<op::Transpose>()->order != Integers{0, 2, 1, 3, 4}) {
    return;
  }
  const Step* split = rewriter.SoleProducer(swap->inputs[0]);
  if (split == nullptr || !split->As<op::Reshape>()) return;
  const TensorType& image = rewriter.TypeOf(split->inputs[0]);
  const Shape& grouped = split->output_types[0].shape;
  const Shape& shape = image.shape;
  if (shape.rank() == 4 && shape.num_elements() > 0 &&
      image == merge.output_types[0] && grouped[0] == shape[0] &&
      grouped[1] * grouped[2] == shape[1]) {
    Collapse(rewriter, {split, swap}, merge,
             {op::Shuffle{grouped, {0, 2, 1, 3, 4}, 2, 2}, {image}},
             split->inputs[0]);
  }
}

void FuseIdiom(Rewriter& rewriter, const Step& last) {
  if (last.As<op::Reshape>()) {
    FuseChannelShuffle(rewriter, last);
  } else if (!FuseSixth(rewriter, last) && IsJust(&last, BinaryOp::kMul)) {
    for (const int i : {0, 1}) {
      const ValueId a = last.inputs[i];
      const ValueId b = last.inputs[1 - i];
      if (FuseGate(rewriter, last, a, b) || FuseGelu(rewriter, last, a, b))
        return;
    }
  }
}

}  // namespace

Program FuseIdioms(Program program) {
  return Rewriter::Apply(std::move(program), FuseIdiom);
}

}  // namespace strider::model
