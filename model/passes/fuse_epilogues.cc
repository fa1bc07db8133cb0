#include <algorithm>

#include "strider/core/status_macros.h"
#include "strider/model/operators/call.h"
#include "strider/model/operators/fused.h"
#include "strider/model/passes/fusion.h"
#include "strider/model/passes/rewriter.h"

namespace strider::model {
namespace {

void SetInput(Step& step, int input, ValueId value) {
  if (std::ssize(step.inputs) <= input) step.inputs.resize(input + 1, kNoValue);
  step.inputs[input] = value;
}

// `original` (zeros if null) with each output channel scaled as a batch norm
// would, and shifted too if it is a bias.
ConstantPtr Normalized(const TensorType& type, const ConstantPtr& original,
                       const std::vector<Operand>& norm, float epsilon) {
  return MakeConstant({type, [=](const TensorView& to) -> absl::Status {
                         STRIDER_ASSIGN_OR_RETURN(
                             const ScaleAndShift folded,
                             LoadScaleAndShift(norm, epsilon));
                         const absl::Span<float> values = to.elements<float>();
                         if (original) {
                           STRIDER_RETURN_IF_ERROR(original->fill(to));
                         } else {
                           std::fill(values.begin(), values.end(), 0.0F);
                         }
                         const bool is_bias = type.shape.rank() == 1;
                         const int64_t depth = values.size() / type.shape[0];
                         for (int64_t c = 0; c < type.shape[0]; ++c) {
                           const float scale = folded.scale.data<float>()[c];
                           for (float& value : values.subspan(c * depth, depth))
                             value *= scale;
                           if (is_bias)
                             values[c] += folded.shift.data<float>()[c];
                         }
                         return absl::OkStatus();
                       }});
}

void FoldBatchNorm(Rewriter& rewriter, Step& norm) {
  Step* conv = rewriter.SoleSource(norm.inputs[0], "Conv");
  if (conv == nullptr || !conv->binding.prepare) return;
  Program& program = rewriter.program();
  std::vector<Operand> statistics(1);
  for (const ValueId id : absl::MakeSpan(norm.inputs).subspan(1)) {
    const ConstantPtr& constant = program.values[id].constant;
    if (!constant) return;
    statistics.push_back({&constant->type, constant});
  }
  const float epsilon =
      Call(rewriter.NodeOf(norm), {}).Float("epsilon", kDefaultEpsilon);
  conv->inputs.resize(kBiasInput + 1, kNoValue);
  for (const int i : {1, kBiasInput}) {
    const ValueId id = conv->inputs[i];
    const ConstantPtr original =
        id == kNoValue ? nullptr : program.values[id].constant;
    const TensorType& type = original ? original->type : *statistics[1].type;
    conv->inputs[i] = program.AddValue(
        ValueInfo::Of(Normalized(type, original, statistics, epsilon)));
  }
  rewriter.MergeInto(*conv, norm);
}

bool FuseBias(Rewriter& rewriter, Step& add, ValueId sum, ValueId term) {
  Step* product = rewriter.SoleSource(sum, "MatMul");
  if (product == nullptr || !product->binding.prepare) return false;
  const Program& program = rewriter.program();
  const Shape features = {program.TypeOf(product->inputs[1]).shape[1]};
  if (!program.values[term].constant ||
      program.TypeOf(term).shape != features) {
    return false;
  }
  SetInput(*product, kBiasInput, term);
  rewriter.MergeInto(*product, add);
  return true;
}

bool FuseResidual(Rewriter& rewriter, Step& add, ValueId sum, ValueId term) {
  Step* conv = rewriter.SoleSource(sum);
  const Program& program = rewriter.program();
  if (conv == nullptr || rewriter.NodeOf(*conv).op != "Conv" || conv->clamp ||
      conv->inputs.size() > kResidualInput || program.values[term].constant ||
      program.TypeOf(term) != program.TypeOf(sum) ||
      !rewriter.IsReadyFor(term, *conv)) {
    return false;
  }
  SetInput(*conv, kResidualInput, term);
  rewriter.MergeInto(*conv, add);
  return true;
}

void FuseClamp(Rewriter& rewriter, Step& step) {
  const nn::UnaryFunction& function = *step.binding.unary;
  const bool is_clip =
      function.op == nn::UnaryOp::kClip && function.alpha <= function.beta;
  if (!is_clip && function.op != nn::UnaryOp::kRelu) return;
  Step* source = rewriter.SoleSource(step.inputs[0]);
  if (source == nullptr || !source->binding.takes_clamp || source->clamp)
    return;
  source->clamp = is_clip ? Activation::Clamp(function.alpha, function.beta)
                          : Activation::Relu();
  rewriter.MergeInto(*source, step);
}

}  // namespace

void FuseEpilogues(const Analysis& analysis, Program& program) {
  Rewriter::Apply(analysis, program, [](Rewriter& rewriter, Step& step) {
    if (step.binding.unary) {
      FuseClamp(rewriter, step);
    } else if (step.binding.binary == nn::BinaryOp::kAdd) {
      for (const int i : {0, 1}) {
        const ValueId sum = step.inputs[i];
        const ValueId term = step.inputs[1 - i];
        if (FuseResidual(rewriter, step, sum, term) ||
            FuseBias(rewriter, step, sum, term)) {
          return;
        }
      }
    } else if (rewriter.NodeOf(step).op == "BatchNormalization") {
      FoldBatchNorm(rewriter, step);
    }
  });
}

}  // namespace strider::model
