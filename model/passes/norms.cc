#include <optional>
#include <utility>

#include "strider/model/passes/matching.h"
#include "strider/model/passes/passes.h"

namespace strider::model {
namespace {

using enum nn::BinaryOp;

// If `value` is the mean of some x along its last axis, returns x.
ValueId MatchMean(const Rewriter& rewriter, ValueId value) {
  const Step* step = rewriter.Producer(value);
  if (step == nullptr || !step->As<op::Mean>()) return kNoValue;
  const int rank = rewriter.TypeOf(step->inputs[0]).shape.rank();
  const bool suits = step->As<op::Mean>()->axes == Integers{rank - 1} &&
                     step->output_types[0].shape.rank() == rank;
  return suits ? step->inputs[0] : kNoValue;
}

bool IsSquareOf(const Rewriter& rewriter, ValueId value, ValueId x) {
  const Step* step = value != kNoValue ? rewriter.Producer(value) : nullptr;
  if (IsJust(step, kMul)) return step->inputs[0] == x && step->inputs[1] == x;
  const std::optional<WithScalar> power = MatchScalar(rewriter, step, kPow);
  return power && power->operand == x && power->scalar == 2;
}

// d / sqrt(mean(d^2) + epsilon), where d is x - mean(x) or, for the root mean
// square, any value.
void FuseNormalization(Rewriter& rewriter, const Step& quotient) {
  const Step* root = rewriter.Producer(quotient.inputs[1]);
  if (root == nullptr || !root->As<op::Unary>() ||
      root->As<op::Unary>()->function.op != nn::UnaryOp::kSqrt) {
    return;
  }
  ValueId x = quotient.inputs[0];
  const auto sum =
      MatchScalar(rewriter, rewriter.Producer(root->inputs[0]), kAdd);
  if (!sum || !(sum->scalar >= 0 && sum->scalar <= 1) ||
      !IsSquareOf(rewriter, MatchMean(rewriter, sum->operand), x)) {
    return;
  }
  const Step* difference = rewriter.Producer(x);
  const bool centered =
      IsJust(difference, kSub) &&
      MatchMean(rewriter, difference->inputs[1]) == difference->inputs[0];
  if (centered) x = difference->inputs[0];
  Step norm = quotient;
  norm.op = op::LayerNorm{rewriter.TypeOf(x).shape.rank() - 1, sum->scalar,
                          !centered};
  norm.inputs = {x};
  rewriter.Replace(quotient, {{std::move(norm), {&quotient}}});
}

// The weight of such a norm, and then its bias.
bool FuseAffine(Rewriter& rewriter, const Step& next, int i) {
  const Step* norm = rewriter.SoleProducer(next.inputs[i]);
  const ValueId term = next.inputs[1 - i];
  if (norm == nullptr || !norm->As<op::LayerNorm>() ||
      !rewriter[term].constant ||
      norm->inputs.size() != (IsBinary(next, kMul) ? 1 : 2)) {
    return false;
  }
  const Shape& shape = norm->output_types[0].shape;
  if (norm->As<op::LayerNorm>()->axis != shape.rank() - 1 ||
      rewriter.TypeOf(term).shape != Shape{shape[shape.rank() - 1]}) {
    return false;
  }
  Step fused = *norm;
  fused.inputs.push_back(term);
  fused.outputs = next.outputs;
  rewriter.Replace(*norm, {{std::move(fused), {norm, &next}}});
  return true;
}

// x + x g is x (1 + g), which passes over x once if g is small.
bool FuseSelfGate(Rewriter& rewriter, const Step& sum, int i) {
  const ValueId x = sum.inputs[i];
  const Step* product = rewriter.SoleProducer(sum.inputs[1 - i]);
  if (!IsJust(product, kMul) ||
      (product->inputs[0] != x && product->inputs[1] != x))
    return false;
  const ValueId gate = product->inputs[product->inputs[0] == x ? 1 : 0];
  const TensorType type = rewriter.TypeOf(gate);
  if (type.bytes() > rewriter.TypeOf(x).bytes() / 16) return false;
  const Step raised = {
      .op = op::Binary{kAdd},
      .output_types = {type},
      .inputs = {gate, rewriter.AddConstant(ConstantWith<float>({}, {1}))},
      .outputs = {rewriter.AddValue(type)},
      .layer = sum.layer};
  Step scaled = *product;
  scaled.inputs = {x, raised.outputs[0]};
  scaled.outputs = sum.outputs;
  rewriter.Replace(sum, {{raised, {&sum}}, {std::move(scaled), {product}}});
  return true;
}

void Fuse(Rewriter& rewriter, const Step& last) {
  if (IsJust(&last, kDiv)) return FuseNormalization(rewriter, last);
  if (!IsJust(&last, kMul) && !IsJust(&last, kAdd)) return;
  for (const int i : {0, 1}) {
    if (FuseAffine(rewriter, last, i) ||
        (IsBinary(last, kAdd) && FuseSelfGate(rewriter, last, i))) {
      return;
    }
  }
}

}  // namespace

Program FuseNorms(Program program) {
  const std::vector<int> uses = program.CountUses();
  return DropUnread(Rewriter::Apply(std::move(program), Fuse), uses);
}

}  // namespace strider::model
