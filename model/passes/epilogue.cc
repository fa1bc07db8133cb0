#include <utility>

#include "strider/model/passes/passes.h"
#include "strider/model/program/weights.h"

namespace strider::model {
namespace {

bool IsDequantized(const Rewriter& rewriter, ValueId id) {
  const Step* producer = rewriter.Producer(id);
  return producer != nullptr && producer->As<op::Dequantize>() != nullptr;
}

// `next` reads `source`'s result as its input `i`.
bool Absorb(Rewriter& rewriter, const Step& source, const Step& next, int i,
            const Stages& stages) {
  const Epilogue& before = source.epilogue;
  if (before.clamp || source.output_types != next.output_types) return false;
  Step fused = source;
  fused.outputs = next.outputs;
  const Step* place = &source;
  if (next.inputs.size() == 1) {
    if (!stages.clamp) return false;
    fused.epilogue.clamp = ClampOf(next);
  } else if (const ValueId term = next.inputs[1 - i]; rewriter[term].constant) {
    if (!stages.bias || before.bias || before.residual) return false;
    const Weights& weights = *WeightsOf(source);
    fused.epilogue.bias = rewriter[term].constant;
    if (!IsRowOf(weights.values->type.shape[weights.channel_axis],
                 rewriter.TypeOf(term).shape)) {
      return false;
    }
  } else {
    if (!stages.residual || before.residual ||
        rewriter.TypeOf(term) != source.output_types[0]) {
      return false;
    }
    // Of two steps that meet in a sum, the later one takes it. But a quantized
    // one waits for its term, or it could not run on the integers at all.
    if (!rewriter.IsReadyFor(term, source)) {
      if (!IsDequantized(rewriter, term) ||
          !IsDequantized(rewriter, source.inputs[0])) {
        return false;
      }
      place = &next;
    }
    fused.epilogue.residual = true;
    fused.inputs.push_back(term);
  }
  rewriter.Replace(*place, {{std::move(fused), {&source, &next}}});
  return true;
}

void AbsorbBatchNorm(Rewriter& rewriter, const Step& next,
                     const op::BatchNorm& norm) {
  const Step* conv = rewriter.SoleProducer(next.inputs[0]);
  if (conv == nullptr || !conv->As<op::Conv>() || !WeightsOf(*conv) ||
      !conv->fused.empty() || norm.statistics.empty()) {
    return;
  }
  Step fused = *conv;
  FoldBatchNorm(norm, fused);
  fused.outputs = next.outputs;
  rewriter.Replace(*conv, {{std::move(fused), {conv, &next}}});
}

}  // namespace

void AbsorbIntoEpilogue(Rewriter& rewriter, const Step& next,
                        absl::FunctionRef<Stages(const Step&)> stages_of) {
  if (!ClampOf(next) && !IsBinary(next, nn::BinaryOp::kAdd)) return;
  if (next.epilogue.clamp) return;
  for (int i = 0; i < std::ssize(next.inputs); ++i) {
    const Step* source = rewriter.SoleProducer(next.inputs[i]);
    if (source != nullptr &&
        Absorb(rewriter, *source, next, i, stages_of(*source)))
      return;
  }
}

Program FuseEpilogues(Program program) {
  return Rewriter::Apply(
      std::move(program), [](Rewriter& rewriter, const Step& next) {
        if (const auto* norm = next.As<op::BatchNorm>()) {
          AbsorbBatchNorm(rewriter, next, *norm);
        } else {
          AbsorbIntoEpilogue(rewriter, next, [](const Step& step) {
            return TraitsOf(step).epilogue;
          });
        }
      });
}

}  // namespace strider::model
