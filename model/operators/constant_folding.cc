#include "strider/model/operators/constant_folding.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/model/cpu/lowering.h"
#include "strider/model/graph/recipe.h"
#include "strider/model/operators/table.h"

namespace strider::model {
namespace {

constexpr int64_t kSmallElements = 256;

// Loading a folded constant recurses and shares nothing. Beyond this much work
// a node is left to run with the model, which keeps the cost linear.
constexpr int kMostWork = 64;

// Nor does it fold a few elements that take huge tensors to compute. Counting a
// model would compute them, and the plan would not know of their memory.
constexpr double kMostEffortPerByte = 64;
constexpr double kNegligibleEffort = 1 << 24;

// `inputs` are those of the step.
absl::StatusOr<std::vector<Tensor>> Evaluate(
    const Step& step, absl::Span<const ConstantPtr> inputs) {
  std::vector<Tensor> loaded;
  std::vector<TensorType> types;
  std::vector<ConstTensorView> in;
  for (const ConstantPtr& input : inputs) {
    types.push_back(input->type);
    STRIDER_ASSIGN_OR_RETURN(Tensor tensor, input->Load());
    in.emplace_back(loaded.emplace_back(std::move(tensor)));
  }
  const Layout layout = TraitsOf(step).layout.value_or(Layout::kContiguous);
  std::vector<Tensor> results;
  std::vector<TensorView> out;
  for (const TensorType& type : step.output_types) {
    STRIDER_ASSIGN_OR_RETURN(Tensor tensor,
                             Tensor::Allocate(type.dtype, type.shape, layout));
    out.emplace_back(results.emplace_back(std::move(tensor)));
  }
  if (WritesNothing(step)) return results;
  STRIDER_ASSIGN_OR_RETURN(Context context, Context::Create({.threads = 1}));
  WeightStore store;
  STRIDER_ASSIGN_OR_RETURN(const Kernel kernel,
                           LowerToCpu(step, types, context, store));
  STRIDER_RETURN_IF_ERROR(kernel.run({context, step, in, out}));
  for (Tensor& result : results) {
    if (result.layout() == Layout::kContiguous) continue;
    STRIDER_ASSIGN_OR_RETURN(result,
                             Tensor::CopyOf(result, Layout::kContiguous));
  }
  return results;
}

// Empty if it is not known. A step that an expansion emitted has no operator
// in its node, and those that weights go through are slices and casts.
std::string RecipeOfOutput(const Node& node, const Step& step,
                           absl::Span<const ValueInfo> values, size_t output) {
  const auto* slice = step.As<op::Slice>();
  const auto* map = step.As<op::Map>();
  const bool casts = map != nullptr && map->function == nullptr;
  if (node.op.empty() && slice == nullptr && !casts) return "";
  std::vector<ConstantPtr> inputs;
  inputs.reserve(node.inputs.size());
  for (const ValueId id : node.inputs)
    inputs.push_back(id == kNoValue ? nullptr : values[id].constant);
  return RecipeOf(
      "folded", node.op, node.opset, node.attributes, inputs, step.output_types,
      output, slice != nullptr ? slice->ranges : std::vector<nn::SliceRange>());
}

ConstantPtr Deferred(const std::shared_ptr<const Step>& step,
                     const std::vector<ConstantPtr>& inputs, size_t output,
                     std::string recipe) {
  const TensorType& type = step->output_types[output];
  const auto fill =
      [=, bytes = type.bytes()](const TensorView& to) -> absl::Status {
    STRIDER_ASSIGN_OR_RETURN(const std::vector<Tensor> results,
                             Evaluate(*step, inputs));
    std::memcpy(to.raw_data(), results[output].view().raw_data(), bytes);
    return absl::OkStatus();
  };
  return MakeConstant({type, fill, std::move(recipe)});
}

bool IsSmall(const TensorType& type) {
  return type.shape.num_elements() <= kSmallElements;
}

absl::StatusOr<bool> FoldConstants(const Node& node, const Step& step,
                                   std::vector<ValueInfo>& values) {
  const auto set_output = [&](size_t i, const ValueInfo& info) {
    if (step.outputs[i] != kNoValue) values[step.outputs[i]] = info;
  };
  if (const auto* composite = step.As<op::Composite>()) {
    bool all = true;
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      const ValueInfo& result = values[composite->results[i]];
      if (result.constant) set_output(i, result);
      all = all && result.constant;
    }
    return all;
  }
  if (const auto* fill = step.As<op::Fill>();
      fill != nullptr && fill->value &&
      fill->value->type == step.output_types[0]) {
    set_output(0, ValueInfo::Of(fill->value));
    return true;
  }

  ValueInfo folded;
  bool small = true;
  for (const ValueId id : node.inputs) {
    if (id == kNoValue) continue;
    const ValueInfo& input = values[id];
    if (!input.constant) return false;
    folded.parameters.insert(folded.parameters.end(), input.parameters.begin(),
                             input.parameters.end());
    folded.work += input.work;
    folded.effort += input.effort;
    small = small && input.parameters.empty() && IsSmall(*input.type);
  }
  // Integers that stand for weights, without their scales.
  if (const auto weights = QuantizedWeights(node); !weights.empty()) {
    folded.parameters.clear();
    for (const ValueId id : weights) {
      if (values[id].type->shape.rank() > 0) folded.parameters.push_back(id);
    }
    small = small && folded.parameters.empty();
  }
  // An Identity is how an exporter shares equal weights.
  if (step.As<op::Reshape>() &&
      values[node.inputs[0]].type == step.output_types[0]) {
    set_output(0, values[node.inputs[0]]);
    return true;
  }
  double least_bytes = step.output_types[0].bytes();
  folded.effort += step.cost.flops;
  for (const TensorType& type : step.output_types) {
    small = small && IsSmall(type);
    least_bytes = std::min<double>(least_bytes, type.bytes());
    folded.effort += type.bytes();
  }
  // Loading any one output computes them all.
  folded.work += static_cast<int>(step.output_types.size()) - 1;
  if (!small &&
      (folded.work > kMostWork ||
       folded.effort > kNegligibleEffort + kMostEffortPerByte * least_bytes)) {
    return false;
  }

  std::vector<ConstantPtr> inputs;
  inputs.reserve(step.inputs.size());
  for (const ValueId id : step.inputs) inputs.push_back(values[id].constant);
  if (small) {
    STRIDER_ASSIGN_OR_RETURN(std::vector<Tensor> results,
                             Evaluate(step, inputs));
    for (size_t i = 0; i < results.size(); ++i) {
      set_output(i, ValueInfo::Of(ConstantOf(std::move(results[i]))));
    }
    return true;
  }
  folded.folded_from = std::make_shared<const Step>(step);
  for (size_t i = 0; i < step.output_types.size(); ++i) {
    folded.type = step.output_types[i];
    folded.constant = Deferred(folded.folded_from, inputs, i,
                               RecipeOfOutput(node, step, values, i));
    set_output(i, folded);
  }
  return true;
}

}  // namespace

absl::StatusOr<bool> DefineOutputs(const Node& node, const Step& step,
                                   std::vector<ValueInfo>& values) {
  if (step.is_open_ended()) return false;
  for (size_t i = 0; i < step.outputs.size(); ++i) {
    if (step.outputs[i] == kNoValue) continue;
    values[step.outputs[i]].type = step.output_types[i];
  }
  return FoldConstants(node, step, values);
}

}  // namespace strider::model
