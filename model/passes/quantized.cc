// From each Quantize, works back to the Dequantizes that feed it, and does all
// that lies between on the integers. Quantizing commutes with clamps and with
// moving elements, so those are passed through. No Quantize is ever passed, and
// so each rounding in the file happens.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "strider/model/passes/matching.h"
#include "strider/model/passes/passes.h"
#include "strider/model/passes/rewriter.h"
#include "strider/model/program/traits.h"
#include "strider/model/program/weights.h"

namespace strider::model {
namespace {

// Bounds the recursion, whatever a file holds.
constexpr int kLongestChain = 16;

// What a float value is wanted as.
struct Request {
  // `inner` comes before the clamp so far.
  void AddClamp(const std::optional<Activation>& inner) {
    if (!inner) return;
    const auto [min, max] = clamp.value_or(Activation{});
    clamp = {std::clamp(inner->min, min, max),
             std::clamp(inner->max, min, max)};
  }

  DType dtype = DType::kFloat32;
  std::optional<QParams> params;
  std::optional<Activation> clamp;
  ConstantPtr factors;   // Of each channel, after the clamp.
  int layer = kNoLayer;  // The last one passed.
  // The steps whose work the next new one does as well.
  std::vector<const Step*> absorbed;
  int depth = 0;
};

// Whether the convolution's float arithmetic has the range for these scales.
bool ScalesSuit(const Step& product) {
  const float output =
      product.epilogue.requantization.value_or(QParams{}).scale;
  return std::ranges::all_of(
      WeightsOf(product)->quantization.params, [&](const QParams& w) {
        const float step = product.input_params[0].scale * w.scale;
        return std::isnormal(step) && std::isnormal(step / output);
      });
}

// The steps that replace one Quantize, or one product, and what leads to it.
class Int8Patch {
 public:
  using Result = std::optional<ValueId>;

  Int8Patch(Rewriter& rewriter, const FoldedWeights& folded, Backend backend)
      : rewriter_(rewriter), folded_(folded), backend_(backend) {}

  void Commit(const Step& last, Result result) {
    if (!result) return;
    fusions_.back().step.outputs = last.outputs;
    rewriter_.Replace(last, std::move(fusions_));
  }

  Result Lower(ValueId id, Request request) {
    if (IsDequantized(id)) return Requantize(id, request);
    const Step* step = rewriter_.SoleProducer(id);
    if (step == nullptr || step->inputs.empty() ||
        ++request.depth > kLongestChain) {
      return std::nullopt;
    }
    request.AddClamp(step->epilogue.clamp);
    request.layer = step->layer;
    request.absorbed.push_back(step);
    if (const std::optional<Activation> clamp = ClampOf(*step)) {
      request.AddClamp(clamp);
      return Lower(step->inputs[0], std::move(request));
    }
    if (TraitsOf(*step).scale != Scale::kOwn) return LowerMove(*step, request);
    const std::optional<Op> form = Int8FormOf(*step, rewriter_.values());
    if (!form) {
      return step->As<op::Binary>() ? LowerScaled(*step, std::move(request))
                                    : LowerProduct(*step, request);
    }
    Step lowered = {.op = *form,
                    .output_types = step->output_types,
                    .inputs = step->inputs};
    if (!ReadIntegers(lowered, request, lowered.inputs.size()))
      return std::nullopt;
    return Emit(std::move(lowered), request);
  }

  Result LowerProduct(Step product, const Request& request) {
    if (!SuitsInt8Product(product)) return std::nullopt;
    Weights& weights = *WeightsOf(product);
    const auto stored = folded_.find(weights.values.get());
    if (stored == folded_.end()) return std::nullopt;
    weights.values = rewriter_[stored->second->inputs[0]].constant;
    weights.quantization = stored->second->As<op::Dequantize>()->quantization;
    const int axis = weights.channel_axis;
    // Floats take a residual of floats.
    const bool keeps_residual = product.epilogue.residual && !request.params;
    if (!IsByte(weights.values->type.dtype) ||
        weights.quantization.axis.value_or(axis) != axis ||
        !ReadIntegers(product, request,
                      keeps_residual ? 1 : product.inputs.size()) ||
        !ScalesSuit(product)) {
      return std::nullopt;
    }
    product.epilogue.factors = request.factors;
    const auto [dtype, shape] = rewriter_.TypeOf(product.inputs[0]);
    if (product.As<op::Linear>() && shape.rank() != 2) {
      const int64_t depth = shape[shape.rank() - 1];
      Step rows = ReshapeStep({dtype, {shape.num_elements() / depth, depth}});
      rows.inputs = {product.inputs[0]};
      product.inputs[0] = Emit(std::move(rows), {.layer = product.layer});
    }
    return Emit(std::move(product), request);
  }

 private:
  // From bytes with one scale, as activations have.
  bool IsDequantized(ValueId id) const {
    const Step* step = rewriter_.Producer(id);
    return step != nullptr && step->As<op::Dequantize>() &&
           !step->As<op::Dequantize>()->quantization.axis &&
           IsByte(rewriter_.TypeOf(step->inputs[0]).dtype);
  }

  // A product whose channels `scaling` multiplies, each by a positive constant.
  Result LowerScaled(const Step& scaling, Request request) {
    if (backend_ != Backend::kNative || request.clamp ||
        !IsBinary(scaling, nn::BinaryOp::kMul)) {
      return std::nullopt;
    }
    const Step* product = rewriter_.SoleProducer(scaling.inputs[0]);
    if (product == nullptr || !TakesFactors(*product)) return std::nullopt;
    const std::optional<Affine> affine =
        AffineOf(scaling, rewriter_.values(), ChannelAxisOf(*product));
    if (!affine) return std::nullopt;
    request.factors = affine->norm.statistics[0];
    const absl::StatusOr<Tensor> factors = request.factors->Load();
    const auto suits = [&](float factor) {
      return factor > 0 && std::isnormal(factor / request.params->scale);
    };
    if (!factors.ok() ||
        !std::ranges::all_of(factors->elements<float>(), suits))
      return std::nullopt;
    request.clamp = product->epilogue.clamp;
    request.layer = product->layer;
    request.absorbed.push_back(product);
    return LowerProduct(*product, request);
  }

  // Makes `step` read the integers behind its first `count` inputs, and write
  // as requested.
  bool ReadIntegers(Step& step, const Request& request, size_t count) const {
    for (ValueId& id : absl::MakeSpan(step.inputs).first(count)) {
      if (!IsDequantized(id)) return false;
      const Step& source = *rewriter_.Producer(id);
      step.input_params.push_back(
          source.As<op::Dequantize>()->quantization.params[0]);
      id = source.inputs[0];
    }
    step.output_types[0].dtype = request.dtype;
    step.epilogue.clamp = request.clamp;
    step.epilogue.requantization = request.params;
    return true;
  }

  ValueId Emit(Step step, const Request& request) {
    step.layer = request.layer;
    step.outputs = {rewriter_.AddValue(step.output_types[0])};
    return fusions_.emplace_back(Fusion{std::move(step), request.absorbed})
        .step.outputs[0];
  }

  ValueId Requantize(ValueId id, const Request& request) {
    Step step = {.op = op::Requantize{},
                 .output_types = {rewriter_.TypeOf(id)},
                 .inputs = {id}};
    ReadIntegers(step, request, 1);
    const bool same =
        rewriter_.TypeOf(step.inputs[0]) == step.output_types[0] &&
        step.input_params[0] == request.params && !ClampNarrows(step);
    return same && request.absorbed.empty() ? step.inputs[0]
                                            : Emit(std::move(step), request);
  }

  Result LowerMove(Step move, const Request& request) {
    Request part = request;
    part.absorbed.clear();
    for (ValueId& id : move.inputs) {
      const Result integers = Lower(id, part);
      if (!integers) return std::nullopt;
      id = *integers;
    }
    move.output_types[0].dtype = request.dtype;
    if (move.cost.bytes_read) *move.cost.bytes_read /= SizeOf(DType::kFloat32);
    return Emit(std::move(move), request);
  }

  Rewriter& rewriter_;
  const FoldedWeights& folded_;
  const Backend backend_;
  std::vector<Fusion> fusions_;
};

}  // namespace

Program FuseQuantized(Program program, Backend backend) {
  const FoldedWeights folded = FoldedWeightsOf(program);
  const std::vector<int> uses = program.CountUses();
  program = Rewriter::Apply(std::move(program), [&](Rewriter& rewriter,
                                                    const Step& step) {
    const auto* quantize = step.As<op::Quantize>();
    if (quantize == nullptr || quantize->quantization.axis) return;
    Int8Patch patch(rewriter, folded, backend);
    patch.Commit(step, patch.Lower(step.inputs[0],
                                   {.dtype = step.output_types[0].dtype,
                                    .params = quantize->quantization.params[0],
                                    .layer = step.layer,
                                    .absorbed = {&step}}));
  });
  // A product needs no Quantize after it, but for other backends' convolutions.
  program = Rewriter::Apply(std::move(program), [&](Rewriter& rewriter,
                                                    const Step& step) {
    if (!step.input_params.empty() ||
        (step.As<op::Conv>() && backend != Backend::kNative)) {
      return;
    }
    Int8Patch patch(rewriter, folded, backend);
    patch.Commit(step, patch.LowerProduct(step, {.clamp = step.epilogue.clamp,
                                                 .layer = step.layer,
                                                 .absorbed = {&step}}));
  });
  return DropUnread(std::move(program), uses);
}

}  // namespace strider::model
