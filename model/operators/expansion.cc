#include "strider/model/operators/expansion.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/str_format.h"
#include "strider/core/arithmetic.h"
#include "strider/model/cpu/elements.h"
#include "strider/model/graph/errors.h"
#include "strider/model/graph/recipe.h"
#include "strider/model/operators/constant_folding.h"
#include "strider/model/operators/table.h"

namespace strider::model {

ValueId Expansion::NewValue(ValueInfo info) {
  values_.push_back(std::move(info));
  return static_cast<ValueId>(values_.size() - 1);
}

ValueId Expansion::Fixed(const ConstantPtr& constant) {
  return NewValue(ValueInfo::Of(constant));
}

ValueId Expansion::Scalar(long double value, DType dtype) {
  const auto fill = [value](const TensorView& to) {
    WithType(to.dtype(), [&]<typename T>(T /*zero*/) {
      *ElementsOf<T>(to) = static_cast<T>(value);
    });
    return absl::OkStatus();
  };
  return Fixed(
      MakeConstant({{dtype, {}},
                    fill,
                    RecipeOf("scalar", dtype, absl::StrFormat("%a", value))}));
}

ValueId Expansion::List(const Integers& list) {
  return Fixed(ConstantWith({std::ssize(list)}, list));
}

ValueId Expansion::Iota(int64_t count) {
  return Emit({op::Range{0, 1}, {{DType::kInt64, {count}}}}, {})[0];
}

absl::Status Expansion::Define(const Node& node, Step step) {
  if (step.is_open_ended()) {
    return absl::UnavailableError("its sizes depend on the data");
  }
  for (ValueId& id : step.outputs) {
    if (id == kNoValue) id = NewValue();
  }
  STRIDER_ASSIGN_OR_RETURN(const bool folded,
                           DefineOutputs(node, step, values_));
  if (!folded) AppendInlined(step, values_, steps_);
  return absl::OkStatus();
}

std::vector<ValueId> Expansion::Outcome(const absl::Status& status,
                                        std::vector<ValueId> outputs) {
  status_.Update(status);
  if (status_.ok()) return outputs;
  for (ValueId& id : outputs) id = NewValue({.type = TensorType{}});
  return outputs;
}

std::vector<ValueId> Expansion::Add(Node node, size_t count) {
  node.outputs.resize(count);
  for (ValueId& id : node.outputs) {
    if (id != kNoValue) id = NewValue();
  }
  const auto bind = [&]() -> absl::Status {
    if (!node.unsupported.empty()) return Unsupported(node.unsupported);
    for (const ValueId id : node.inputs) {
      if (id != kNoValue && !values_[id].type) {
        return Unsupported("an optional output of another operator");
      }
    }
    STRIDER_ASSIGN_OR_RETURN(Step step, Bind(node, values_));
    return Define(node, std::move(step));
  };
  return Outcome(status_.ok() ? bind() : status_, node.outputs);
}

ValueId Expansion::Op(std::string_view op, std::vector<ValueId> inputs,
                      Attributes attributes) {
  return Add({.op = std::string(op),
              .inputs = std::move(inputs),
              .attributes = std::move(attributes)},
             1)[0];
}

std::vector<ValueId> Expansion::Emit(Step step, std::vector<ValueId> inputs) {
  step.inputs = std::move(inputs);
  step.outputs.resize(step.output_types.size());
  for (ValueId& id : step.outputs) id = NewValue();
  status_.Update(CheckOutputs(step));
  return Outcome(status_.ok() ? Define({.inputs = step.inputs}, step) : status_,
                 step.outputs);
}

std::vector<ValueId> Expansion::Splice(const Graph& graph,
                                       absl::Span<const ValueId> inputs) {
  std::vector<ValueId> here(graph.values.size(), kNoValue);
  for (size_t id = 0; id < here.size(); ++id) {
    if (graph.values[id].constant) here[id] = Fixed(graph.values[id].constant);
  }
  for (size_t i = 0; i < inputs.size(); ++i) here[graph.inputs[i]] = inputs[i];
  for (const Node& original : graph.nodes) {
    if (!status_.ok()) break;
    Node node = original;
    for (ValueId& id : node.inputs) {
      if (id != kNoValue) id = here[id];
    }
    const std::vector<ValueId> made = Add(node, node.outputs.size());
    status_ = At(
        Printable(node.op) + (node.name.empty() ? "" : " " + Quoted(node.name)),
        status_);
    for (size_t i = 0; i < made.size(); ++i) {
      if (node.outputs[i] != kNoValue) here[node.outputs[i]] = made[i];
    }
  }
  std::vector<ValueId> outputs;
  for (const Output& output : graph.outputs) {
    const ValueId id = outputs.emplace_back(here[output.value]);
    if (id == kNoValue || !values_[id].type) {
      status_.Update(Unsupported("output ", Quoted(output.name)));
    }
  }
  return Outcome(status_, outputs);
}

ValueId Expansion::Cast(ValueId x, DType dtype) {
  if (DTypeOf(x) == dtype) return x;
  return Emit({op::Map{}, {{dtype, ShapeOf(x)}}}, {x})[0];
}

ValueId Expansion::Reshape(ValueId x, const Shape& shape) {
  if (ShapeOf(x) == shape) return x;
  return Op("Reshape", {x, List({shape.dims().begin(), shape.dims().end()})},
            {{"allowzero", int64_t{1}}});
}

ValueId Expansion::Transpose(ValueId x, const Integers& order) {
  if (std::ranges::is_sorted(order)) return x;
  return Op("Transpose", {x}, {{"perm", order}});
}

ValueId Expansion::Expand(ValueId x, const Shape& shape) {
  if (ShapeOf(x) == shape) return x;
  return Op("Expand", {x, List({shape.dims().begin(), shape.dims().end()})});
}

ValueId Expansion::Slice(ValueId x, const nn::SliceRange& range) {
  const absl::StatusOr<Shape> shape = nn::SlicedShape(ShapeOf(x), {range});
  if (!shape.ok()) return Outcome(shape.status(), {x})[0];
  if (*shape == ShapeOf(x)) return x;
  return Emit({op::Slice{{range}}, {{DTypeOf(x), *shape}}}, {x})[0];
}

ValueId Expansion::ToLast(ValueId x, int axis) {
  if (!status_.ok()) return x;
  Integers order = Axes(0, ShapeOf(x).rank());
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  return Transpose(x, order);
}

ValueId Expansion::FromLast(ValueId x, int axis) {
  if (!status_.ok()) return x;
  Integers order = Axes(0, ShapeOf(x).rank());
  std::rotate(order.begin() + axis, order.end() - 1, order.end());
  return Transpose(x, order);
}

absl::StatusOr<Step> Expansion::Finish(std::vector<ValueId> results) {
  STRIDER_RETURN_IF_ERROR(status_);
  results.resize(std::min<size_t>(results.size(), call_.outputs()));
  Step whole;
  for (const ValueId id : results)
    whole.output_types.push_back(*values_[id].type);
  for (const Step& step : steps_) {
    if (step.As<op::Quantize>() || step.As<op::Dequantize>()) continue;
    AddSaturating(whole.cost.macs, step.cost.macs);
    AddSaturating(whole.cost.flops, step.cost.flops);
  }
  if (steps_.empty()) whole.cost = {.bytes_read = 0, .bytes_written = 0};
  whole.op = op::Composite{
      std::make_shared<const std::vector<Step>>(std::move(steps_)),
      std::move(results)};
  return whole;
}

}  // namespace strider::model
