#include "strider/model/analysis/constant_folding.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "strider/core/status_macros.h"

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

struct Expression {
  Binding binding;
  std::vector<ConstantPtr> inputs;  // Null where left out.
};

absl::StatusOr<std::vector<Tensor>> Evaluate(const Expression& expression) {
  const Binding& binding = expression.binding;
  std::vector<Tensor> loaded;
  std::vector<Operand> operands;
  std::vector<ConstTensorView> in;
  for (const ConstantPtr& input : expression.inputs) {
    operands.push_back({input ? &input->type : nullptr, input});
    if (!input || std::ssize(in) >= binding.first_packed_input) {
      in.emplace_back(nullptr, DType::kFloat32, Shape{0});
      continue;
    }
    STRIDER_ASSIGN_OR_RETURN(Tensor tensor, input->Load());
    in.emplace_back(loaded.emplace_back(std::move(tensor)));
  }
  std::vector<Tensor> results;
  std::vector<TensorView> out;
  for (const TensorType& type : binding.outputs) {
    STRIDER_ASSIGN_OR_RETURN(
        Tensor tensor,
        Tensor::Allocate(type.dtype, type.shape,
                         binding.layout.value_or(Layout::kContiguous)));
    out.emplace_back(results.emplace_back(std::move(tensor)));
  }
  // A kernel might still walk the other axes of an empty tensor, however long.
  if (std::ranges::all_of(binding.outputs, [](const TensorType& type) {
        return type.bytes() == 0;
      })) {
    return results;
  }
  STRIDER_ASSIGN_OR_RETURN(Context context, Context::Create({.threads = 1}));
  STRIDER_ASSIGN_OR_RETURN(const Kernel kernel,
                           binding.MakeKernel(context, operands));
  STRIDER_RETURN_IF_ERROR(kernel.run({context, in, out}));
  for (Tensor& result : results) {
    if (result.layout() == Layout::kContiguous) continue;
    STRIDER_ASSIGN_OR_RETURN(result,
                             Tensor::CopyOf(result, Layout::kContiguous));
  }
  return results;
}

ConstantPtr Deferred(const std::shared_ptr<const Expression>& expression,
                     size_t output) {
  const TensorType& type = expression->binding.outputs[output];
  return MakeConstant(
      {type, [=, bytes = type.bytes()](const TensorView& to) -> absl::Status {
         STRIDER_ASSIGN_OR_RETURN(const std::vector<Tensor> results,
                                  Evaluate(*expression));
         std::memcpy(to.raw_data(), results[output].view().raw_data(), bytes);
         return absl::OkStatus();
       }});
}

bool IsSmall(const TensorType& type) {
  return type.shape.num_elements() <= kSmallElements;
}

}  // namespace

absl::StatusOr<bool> FoldConstants(const Node& node, const Binding& binding,
                                   std::vector<ValueInfo>& values) {
  const auto set_output = [&](size_t i, const ValueInfo& info) {
    if (node.outputs[i] != kNoValue) values[node.outputs[i]] = info;
  };
  if (binding.result) {
    set_output(0, ValueInfo::Of(binding.result));
    return true;
  }

  ValueInfo folded;
  std::vector<ConstantPtr> inputs;
  bool small = true;
  for (const ValueId id : node.inputs) {
    inputs.push_back(id == kNoValue ? nullptr : values[id].constant);
    if (id == kNoValue) continue;
    const ValueInfo& input = values[id];
    if (!input.constant) return false;
    folded.parameters.insert(folded.parameters.end(), input.parameters.begin(),
                             input.parameters.end());
    folded.work += input.work;
    folded.effort += input.effort;
    small = small && input.parameters.empty() && IsSmall(*input.type);
  }
  if (binding.learnable) {  // Integers that stand for weights, without scales.
    folded.parameters.clear();
    for (const int input : *binding.learnable) {
      const ValueId id = node.inputs[input];
      if (values[id].type->shape.rank() > 0) folded.parameters.push_back(id);
    }
    small = small && folded.parameters.empty();
  }
  if (node.op == "Identity") {  // How an exporter shares equal weights.
    set_output(0, values[node.inputs[0]]);
    return true;
  }
  double least_bytes = binding.outputs[0].bytes();
  folded.effort += binding.cost.flops;
  for (const TensorType& type : binding.outputs) {
    small = small && IsSmall(type);
    least_bytes = std::min<double>(least_bytes, type.bytes());
    folded.effort += type.bytes();
  }
  // Loading any one output computes them all.
  folded.work += static_cast<int>(binding.outputs.size()) - 1;
  if (!small &&
      (folded.work > kMostWork ||
       folded.effort > kNegligibleEffort + kMostEffortPerByte * least_bytes)) {
    return false;
  }

  const auto expression = std::make_shared<const Expression>(
      Expression{binding, std::move(inputs)});
  if (small) {
    STRIDER_ASSIGN_OR_RETURN(std::vector<Tensor> results,
                             Evaluate(*expression));
    for (size_t i = 0; i < results.size(); ++i) {
      set_output(i, ValueInfo::Of(ConstantOf(std::move(results[i]))));
    }
    return true;
  }
  for (size_t i = 0; i < binding.outputs.size(); ++i) {
    folded.type = binding.outputs[i];
    folded.constant = Deferred(expression, i);
    set_output(i, folded);
  }
  return true;
}

}  // namespace strider::model
