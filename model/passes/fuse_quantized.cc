// From each QuantizeLinear, works back to the DequantizeLinears that feed it,
// and does all that lies between on the integers. Quantizing commutes with
// clamps and with moving elements, so those are passed through. No
// QuantizeLinear is ever passed, and so each rounding in the file happens.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "strider/model/operators/fused.h"
#include "strider/model/operators/int8.h"
#include "strider/model/operators/quantized.h"
#include "strider/model/operators/table.h"
#include "strider/model/passes/fusion.h"

namespace strider::model {
namespace {

// Bounds the recursion, whatever a file holds.
constexpr int kLongestChain = 16;

// The integers behind a DequantizeLinear.
struct Source {
  ValueId integers;
  Quantization quantization;
};

// What a float value is wanted as.
struct Request {
  DType dtype;
  QParams params;
  Activation clamp;
  int reader = kNoLayer;      // The layer that wants it.
  std::vector<int> absorbed;  // Layers whose work the next step does as well.
  int depth = 0;
};

// Whether the convolution's float arithmetic has the range for these scales.
bool ScalesSuit(const Int8Product& product) {
  return std::ranges::all_of(product.weights.params, [&](const QParams& w) {
    const float step = product.input.scale * w.scale;
    return std::isnormal(step) && std::isnormal(step / product.output.scale);
  });
}

// Until the end, steps are one to a layer, and have its index.
class Lowering {
 public:
  Lowering(const Analysis& analysis, Program& program)
      : analysis_(analysis),
        program_(program),
        uses_(program.CountUses()),
        producers_(program.values.size(), nullptr),
        replacements_(program.steps.size()),
        retired_(program.steps.size()) {
    for (const Step& step : program.steps) {
      for (const ValueId id : step.outputs) producers_[id] = &step;
    }
    for (const Node& node : analysis.graph->nodes) {
      if (node.op != kDequantize || node.outputs[0] == kNoValue) continue;
      const ConstantPtr& folded = program.values[node.outputs[0]].constant;
      if (folded) dequantized_[folded.get()] = &node;
    }
  }

  void Run() && {
    for (const Step& step : program_.steps) {
      if (NodeOf(step).op == kQuantize) Commit(step, LowerQuantize(step));
    }
    // A matrix product needs no QuantizeLinear after it.
    for (const Step& step : program_.steps) {
      if (retired_[step.layer] || NodeOf(step).op == "Conv") continue;
      Commit(step, LowerProduct(step, {.dtype = DType::kFloat32}));
    }
    Rebuild();
  }

 private:
  using Lowered = std::optional<ValueId>;

  const Node& NodeOf(const Step& step) const {
    return *analysis_.layers[step.layer].node;
  }
  // From the analysis, where they stay put as the program gains values.
  std::vector<Operand> OperandsFor(const Node& node) const {
    return OperandsOf(node.inputs, analysis_.values);
  }
  const Shape& ShapeOf(ValueId id) const {
    return analysis_.values[id].type->shape;
  }
  Int8Output OutputOf(ValueId id, const Request& request) const {
    return {{request.dtype, ShapeOf(id)}, request.params, request.clamp};
  }

  const Step* SoleSource(ValueId id) const {
    const Step* step = producers_[id];
    return uses_[id] == 1 && step != nullptr && step->outputs.size() == 1
               ? step
               : nullptr;
  }

  std::optional<Source> SourceOf(const Node& node) const {
    const std::vector<Operand> operands = OperandsFor(node);
    Call call(node, operands);
    absl::StatusOr<Quantization> quantization = ReadQuantization(call);
    if (!quantization.ok() || !IsByte(call.type(0).dtype)) return std::nullopt;
    return Source{node.inputs[0], *std::move(quantization)};
  }

  // Of activations, which have one scale.
  std::optional<Source> Dequantized(ValueId id) const {
    const Step* step = producers_[id];
    if (step == nullptr || NodeOf(*step).op != kDequantize) return std::nullopt;
    std::optional<Source> source = SourceOf(NodeOf(*step));
    if (source && source->quantization.axis) return std::nullopt;
    return source;
  }

  ValueId Emit(int layer, std::vector<int> fused, Binding binding,
               std::vector<ValueId> inputs) {
    const ValueId output = program_.AddValue({.type = binding.outputs[0]});
    emitted_.push_back({.layer = layer,
                        .fused = std::move(fused),
                        .binding = std::move(binding),
                        .inputs = std::move(inputs),
                        .outputs = {output}});
    return output;
  }

  // The steps emitted for `last` take its place.
  void Commit(const Step& last, Lowered result) {
    std::vector<Step> steps = std::exchange(emitted_, {});
    if (!result) return;
    steps.back().outputs = last.outputs;
    for (const Step& step : steps) {
      retired_[step.layer] = true;
      for (const int layer : step.fused) retired_[layer] = true;
    }
    replacements_[last.layer] = std::move(steps);
  }

  Lowered LowerQuantize(const Step& step) {
    const std::vector<Operand> operands = OperandsFor(NodeOf(step));
    Call call(NodeOf(step), operands);
    const absl::StatusOr<Quantization> quantization = ReadQuantization(call);
    if (!quantization.ok() || quantization->axis) return std::nullopt;
    return Lower(step.inputs[0], {.dtype = step.binding.outputs[0].dtype,
                                  .params = quantization->params[0],
                                  .absorbed = {step.layer}});
  }

  Lowered Lower(ValueId id, Request request) {
    if (const std::optional<Source> source = Dequantized(id)) {
      return Requantize(*source, OutputOf(id, request), std::move(request));
    }
    const Step* step = SoleSource(id);
    if (step == nullptr || ++request.depth > kLongestChain) return std::nullopt;
    if (const std::optional<Activation> inner = ClampOf(step->binding)) {
      const auto [min, max] = request.clamp;
      request.clamp = {std::clamp(inner->min, min, max),
                       std::clamp(inner->max, min, max)};
      request.absorbed.push_back(step->layer);
      return Lower(step->inputs[0], std::move(request));
    }
    if (step->binding.binary == nn::BinaryOp::kAdd) {
      return LowerAdd(*step, request);
    }
    const Node& node = NodeOf(*step);
    if (const int moved = MovedInputs(node.op, std::ssize(node.inputs))) {
      return LowerMove(*step, moved, request);
    }
    const std::vector<Operand> operands = OperandsFor(node);
    Call call(node, operands);
    if (const auto window = AveragedWindow(node.op, call)) {
      const std::optional<Source> input = Dequantized(step->inputs[0]);
      if (!input) return std::nullopt;
      return Emit(step->layer, request.absorbed,
                  Int8AverageBinding(*window, input->quantization.params[0],
                                     OutputOf(id, request)),
                  {input->integers});
    }
    return LowerProduct(*step, request);
  }

  ValueId Requantize(const Source& source, const Int8Output& output,
                     Request&& request) {
    const QParams& params = source.quantization.params[0];
    int layer = request.reader;
    if (!request.absorbed.empty()) {
      layer = request.absorbed.back();
      request.absorbed.pop_back();
    } else if (program_.TypeOf(source.integers) == output.type &&
               params == output.params && !Narrows(output)) {
      return source.integers;
    }
    return Emit(layer, std::move(request.absorbed),
                RequantizeBinding(params, output), {source.integers});
  }

  Lowered LowerMove(const Step& step, int moved, const Request& request) {
    Request part = request;
    part.reader = step.layer;
    part.absorbed.clear();
    std::vector<ValueId> inputs = step.inputs;
    for (int i = 0; i < moved; ++i) {
      const Lowered integers = Lower(inputs[i], part);
      if (!integers) return std::nullopt;
      inputs[i] = *integers;
    }
    absl::StatusOr<Binding> binding =
        Bind(NodeOf(step), OperandsOf(inputs, program_.values));
    if (!binding.ok()) return std::nullopt;
    return Emit(step.layer, request.absorbed, *std::move(binding), inputs);
  }

  Lowered LowerAdd(const Step& add, const Request& request) {
    const ValueId sum = add.outputs[0];
    Request of_product = request;
    of_product.absorbed.push_back(add.layer);
    for (const int i : {0, 1}) {
      const Step* product = SoleSource(add.inputs[i]);
      if (product == nullptr || ShapeOf(add.inputs[i]) != ShapeOf(sum))
        continue;
      if (Lowered result =
              LowerProduct(*product, of_product, add.inputs[1 - i]))
        return result;
    }
    const std::optional<Source> a = Dequantized(add.inputs[0]);
    const std::optional<Source> b = Dequantized(add.inputs[1]);
    if (!a || !b || ShapeOf(a->integers) != ShapeOf(b->integers)) {
      return std::nullopt;
    }
    return Emit(
        add.layer, request.absorbed,
        Int8AddBinding(a->quantization.params[0], b->quantization.params[0], 1,
                       OutputOf(sum, request)),
        {a->integers, b->integers});
  }

  // `term` is added to the product: a Conv's residual, or a matrix's bias.
  Lowered LowerProduct(const Step& step, const Request& request,
                       ValueId term = kNoValue) {
    const Node& node = NodeOf(step);
    const std::vector<Operand> operands = OperandsFor(node);
    Call call(node, operands);
    std::optional<Int8Product> product = ProductOf(node.op, call);
    if (!product) return std::nullopt;
    const auto stored = dequantized_.find(call.constant(1).get());
    if (stored == dequantized_.end()) return std::nullopt;
    const std::optional<Source> input = Dequantized(step.inputs[0]);
    const std::optional<Source> weights = SourceOf(*stored->second);
    const int axis = product->channel_axis;
    if (!input || !weights ||
        weights->quantization.axis.value_or(axis) != axis) {
      return std::nullopt;
    }
    product->type = {request.dtype, step.binding.outputs[0].shape};
    product->input = input->quantization.params[0];
    product->weights = weights->quantization;
    product->output = request.params;
    product->clamp = request.clamp;
    if (!ScalesSuit(*product)) return std::nullopt;

    std::vector<ValueId> inputs = {
        input->integers, weights->integers,
        call.Has(kBiasInput) ? step.inputs[kBiasInput] : kNoValue};
    if (term != kNoValue && product->conv) {
      const std::optional<Source> residual = Dequantized(term);
      if (!residual || ShapeOf(term) != product->type.shape)
        return std::nullopt;
      product->residual = residual->quantization.params[0];
      inputs.push_back(residual->integers);
    } else if (term != kNoValue) {
      if (call.Has(kBiasInput) || !program_.values[term].constant ||
          !IsRowOf(call.shape(1)[axis], ShapeOf(term))) {
        return std::nullopt;
      }
      inputs[kBiasInput] = term;
    }
    if (!product->conv && call.shape(0).rank() != 2) {
      const Node flatten = {.op = "Flatten",
                            .outputs = {kNoValue},
                            .attributes = {{"axis", int64_t{-1}}}};
      absl::StatusOr<Binding> rows =
          Bind(flatten, OperandsOf({inputs[0]}, program_.values));
      if (!rows.ok()) return std::nullopt;
      inputs[0] = Emit(step.layer, {}, *std::move(rows), {inputs[0]});
    }
    return Emit(step.layer, request.absorbed, Int8ProductBinding(*product),
                inputs);
  }

  void Rebuild() {
    std::vector<Step> steps;
    for (Step& step : program_.steps) {
      const int layer = step.layer;
      if (!retired_[layer]) steps.push_back(std::move(step));
      for (Step& part : replacements_[layer]) steps.push_back(std::move(part));
    }
    program_.steps = std::move(steps);

    // A DequantizeLinear that has lost its readers counts as fused into the
    // first step that reads its integers.
    const std::vector<int> uses = program_.CountUses();
    absl::flat_hash_map<ValueId, std::vector<int>> idle;
    for (Step& step : program_.steps) {
      if (NodeOf(step).op == kDequantize && uses[step.outputs[0]] == 0) {
        idle[step.inputs[0]].push_back(step.layer);
        step.outputs.clear();
        continue;
      }
      for (const ValueId id : step.inputs) {
        const auto entry = idle.find(id);
        if (entry == idle.end()) continue;
        for (const int layer : entry->second) step.fused.push_back(layer);
        idle.erase(entry);
      }
    }
    std::erase_if(program_.steps,
                  [](const Step& step) { return step.outputs.empty(); });
  }

  const Analysis& analysis_;
  Program& program_;
  const std::vector<int> uses_;
  std::vector<const Step*> producers_;
  // The nodes that have been folded into these constants.
  absl::flat_hash_map<const Constant*, const Node*> dequantized_;
  std::vector<Step> emitted_;
  std::vector<std::vector<Step>> replacements_;
  std::vector<bool> retired_;
};

}  // namespace

void FuseQuantized(const Analysis& analysis, Program& program) {
  Lowering(analysis, program).Run();
}

}  // namespace strider::model
