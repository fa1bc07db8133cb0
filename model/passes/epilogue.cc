#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "strider/model/passes/matching.h"
#include "strider/model/passes/passes.h"
#include "strider/model/program/weights.h"

namespace strider::model {
namespace {

// Each folded layer is another call in loading the weights.
constexpr size_t kMostFoldedLayers = 16;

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
  if (ClampOf(next)) {
    if (!stages.clamp) return false;
    fused.epilogue.clamp = ClampOf(next);
  } else if (const auto* unary = next.As<op::Unary>()) {
    if (!stages.function || before.function || !StaysFinite(unary->function.op))
      return false;
    fused.epilogue.function = {.function = unary->function,
                               .before_residual = !before.residual};
  } else if (const ValueId term = next.inputs[1 - i]; rewriter[term].constant) {
    if (!stages.bias || before.bias || before.function || before.residual)
      return false;
    const Weights& weights = *WeightsOf(source);
    fused.epilogue.bias = rewriter[term].constant;
    if (!IsRowOf(weights.values->type.shape[weights.channel_axis],
                 rewriter.TypeOf(term).shape)) {
      return false;
    }
  } else {
    // A matrix product's partial sums are a residual already, before the
    // function.
    if (!stages.residual || before.residual ||
        (before.function && source.As<op::Linear>()) ||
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

// A function's own scale and shift take arithmetic with a scalar.
bool AbsorbScalar(Rewriter& rewriter, const Step& next) {
  const std::optional<WithScalar> factor = MatchFactor(rewriter, &next);
  const std::optional<WithScalar> match =
      factor ? factor : MatchScalar(rewriter, &next, nn::BinaryOp::kAdd);
  const Step* source = match ? rewriter.SoleProducer(match->operand) : nullptr;
  if (source == nullptr || !source->epilogue.function ||
      source->epilogue.residual || source->epilogue.clamp) {
    return false;
  }
  Step fused = *source;
  internal::OutputFunction& function = *fused.epilogue.function;
  if (factor) function.scale *= match->scalar;
  function.shift =
      factor ? function.shift * match->scalar : function.shift + match->scalar;
  if (!std::isnormal(function.scale) || !std::isfinite(function.shift))
    return false;
  fused.outputs = next.outputs;
  rewriter.Replace(*source, {{std::move(fused), {source, &next}}});
  return true;
}

// A product with constant weights, and any transposition of its result.
struct Source {
  static Source Of(const Rewriter& rewriter, ValueId id) {
    const Step* step = rewriter.SoleProducer(id);
    const Step* turn = nullptr;
    if (step != nullptr && step->As<op::Transpose>()) {
      turn = std::exchange(step, rewriter.SoleProducer(step->inputs[0]));
    }
    if (step == nullptr || WeightsOf(*step) == nullptr) return {};
    int axis = ChannelAxisOf(*step);
    if (turn != nullptr) {
      const Integers& order = turn->As<op::Transpose>()->order;
      axis = static_cast<int>(std::ranges::find(order, axis) - order.begin());
    }
    return {step, turn, axis};
  }

  // `fusions` end in the product, which now does the work of `next` too.
  void Replace(Rewriter& rewriter, const Step& place, const Step& next,
               std::vector<Fusion> fusions) const {
    fusions.back().parts = {product, &next};
    if (turn != nullptr) fusions.push_back({*turn, {turn}});
    fusions.back().step.outputs = next.outputs;
    rewriter.Replace(place, std::move(fusions));
  }

  const Step* product = nullptr;
  const Step* turn = nullptr;
  int channel_axis = 0;  // After the turn.
};

bool AbsorbAffine(Rewriter& rewriter, const Step& next,
                  const FoldedWeights& folded) {
  if (!next.As<op::BatchNorm>() && !next.As<op::Binary>()) return false;
  const int input =
      rewriter[next.inputs[0]].constant && next.As<op::Binary>() ? 1 : 0;
  const Source source = Source::Of(rewriter, next.inputs[input]);
  if (source.product == nullptr || source.channel_axis < 0 ||
      next.epilogue.clamp)
    return false;
  Step fused = *source.product;
  const Epilogue& epilogue = fused.epilogue;
  if (epilogue.function || epilogue.residual || epilogue.clamp) return false;
  // Weights that were integers would be so no longer.
  if (folded.contains(WeightsOf(fused)->values.get())) return false;
  const std::optional<Affine> affine =
      AffineOf(next, rewriter.values(), source.channel_axis);
  if (!affine || fused.fused.size() > kMostFoldedLayers) return false;
  FoldBatchNorm(affine->norm, fused);
  source.Replace(rewriter,
                 source.turn != nullptr ? *source.turn : *source.product, next,
                 {{std::move(fused)}});
  return true;
}

// A matrix product that is turned into a channels-last image takes its residual
// turned the other way, which is only a view.
void AbsorbTurnedResidual(Rewriter& rewriter, const Step& sum,
                          const FoldedWeights& folded) {
  for (int i = 0; i < 2 && IsJust(&sum, nn::BinaryOp::kAdd); ++i) {
    const Source source = Source::Of(rewriter, sum.inputs[i]);
    const ValueId term = sum.inputs[1 - i];
    if (source.turn == nullptr || !source.product->As<op::Linear>() ||
        source.turn->As<op::Transpose>()->order != Integers{0, 3, 1, 2} ||
        rewriter[term].constant ||
        rewriter.TypeOf(term) != source.turn->output_types[0] ||
        folded.contains(WeightsOf(*source.product)->values.get())) {
      continue;
    }
    Step fused = *source.product;
    Epilogue& epilogue = fused.epilogue;
    if (epilogue.function || epilogue.residual || epilogue.clamp) continue;
    Step back = *source.turn;
    back.op = op::Transpose{{0, 2, 3, 1}};
    back.output_types = fused.output_types;
    back.inputs = {term};
    back.outputs = {rewriter.AddValue(back.output_types[0])};
    epilogue.residual = true;
    fused.inputs.push_back(back.outputs[0]);
    return source.Replace(rewriter, sum, sum,
                          {{std::move(back)}, {std::move(fused)}});
  }
}

}  // namespace

bool AbsorbIntoEpilogue(Rewriter& rewriter, const Step& next,
                        absl::FunctionRef<Stages(const Step&)> stages_of) {
  if (AbsorbScalar(rewriter, next)) return true;
  if (!next.As<op::Unary>() && !IsJust(&next, nn::BinaryOp::kAdd)) return false;
  for (int i = 0; i < std::ssize(next.inputs); ++i) {
    const Step* source = rewriter.SoleProducer(next.inputs[i]);
    if (source != nullptr &&
        Absorb(rewriter, *source, next, i, stages_of(*source)))
      return true;
  }
  return false;
}

Program FuseEpilogues(Program program, Backend backend) {
  const FoldedWeights folded = FoldedWeightsOf(program);
  const bool on_gpu = backend == Backend::kCuda;
  const auto stages_of = [&](const Step& step) {
    Stages stages = TraitsOf(step).epilogue;
    if (backend == Backend::kNative) return stages;
    // Elsewhere, only a float matrix product on the CPU has Strider's kernel.
    const bool is_own = step.As<op::Linear>() && !on_gpu &&
                        !folded.contains(WeightsOf(step)->values.get());
    stages.function &= is_own;
    if (step.As<op::Linear>()) stages.residual &= is_own;
    return stages;
  };
  return Rewriter::Apply(
      std::move(program), [&](Rewriter& rewriter, const Step& next) {
        if (!AbsorbIntoEpilogue(rewriter, next, stages_of) &&
            !AbsorbAffine(rewriter, next, folded) && !on_gpu) {
          AbsorbTurnedResidual(rewriter, next, folded);
        }
      });
}

}  // namespace strider::model
