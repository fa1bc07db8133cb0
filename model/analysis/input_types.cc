#include "strider/model/analysis/input_types.h"

#include "absl/strings/str_join.h"
#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"
#include "strider/model/graph/errors.h"

namespace strider::model {
namespace {

// Such as "batch x 3 x 224 x 224".
std::string Describe(const std::vector<DeclaredAxis>& axes) {
  if (axes.empty()) return "a scalar";
  return absl::StrJoin(axes, " x ", [](std::string* out, const auto& axis) {
    if (axis.size) return absl::StrAppend(out, *axis.size);
    absl::StrAppend(out, axis.symbol.empty() ? "?" : Printable(axis.symbol));
  });
}

absl::StatusOr<Shape> DefaultShape(const Value& input,
                                   std::vector<std::string>& notices) {
  const auto& axes = input.declared->axes;
  if (!axes) return Invalid("the model has no shape for it: give one");
  std::vector<int64_t> dims;
  for (const DeclaredAxis& axis : *axes) {
    if (!axis.size && !dims.empty()) {
      return Invalid("the model leaves it at ", Describe(*axes),
                     ": give its shape");
    }
    if (!axis.size) {
      notices.push_back(absl::StrCat("Input ", Quoted(input.name),
                                     " has a dynamic batch axis, taken as 1."));
    }
    dims.push_back(axis.size.value_or(1));
  }
  return Shape(dims);
}

absl::Status Accept(const DeclaredType& declared, const Shape& shape,
                    absl::flat_hash_map<std::string, int64_t>& symbols) {
  if (shape.rank() > kMaxRank) {
    return Invalid("rank ", shape.rank(), " is above the limit of ", kMaxRank);
  }
  STRIDER_RETURN_IF_ERROR(shape.ByteSize(declared.dtype).status());
  if (!declared.axes) return absl::OkStatus();
  const std::vector<DeclaredAxis>& axes = *declared.axes;
  const auto mismatch = [&](const char* advice) {
    return Invalid("is ", shape, " but the model takes ", Describe(axes),
                   advice);
  };
  if (std::ssize(axes) != shape.rank()) return mismatch("");
  for (int i = 0; i < shape.rank(); ++i) {
    const DeclaredAxis& axis = axes[i];
    if (axis.fixed && axis.size != shape[i]) {
      return mismatch("; only an axis exported as dynamic can change");
    }
    if (axis.symbol.empty()) continue;
    const int64_t earlier =
        symbols.emplace(axis.symbol, shape[i]).first->second;
    if (earlier != shape[i]) {
      return Invalid("has ", Quoted(axis.symbol), " = ", shape[i],
                     " but another axis of that name is ", earlier);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckInputCount(const Graph& graph, size_t given) {
  const size_t count = graph.inputs.size();
  if (given == count) return absl::OkStatus();
  const std::string names =
      absl::StrJoin(graph.inputs, ", ", [&](std::string* out, ValueId input) {
        absl::StrAppend(out, graph.values[input].name);
      });
  return Invalid("the model takes ", count, count == 1 ? " input" : " inputs",
                 " (", Printable(names), "), not ", given);
}

std::vector<Shape> ShapesOf(absl::Span<const ConstTensorView> views) {
  std::vector<Shape> shapes;
  for (const ConstTensorView& view : views) shapes.push_back(view.shape());
  return shapes;
}

absl::Status CheckInputs(const Graph& graph,
                         absl::Span<const ConstTensorView> inputs) {
  STRIDER_RETURN_IF_ERROR(CheckInputCount(graph, inputs.size()));
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value& input = graph.values[graph.inputs[i]];
    if (inputs[i].dtype() != input.declared->dtype) {
      return Invalid("input ", Quoted(input.name), " is ", inputs[i].dtype(),
                     " but the model takes ", input.declared->dtype);
    }
    STRIDER_RETURN_IF_ERROR(CheckView("input", inputs[i]));
  }
  return InputTypes::Choose(graph, ShapesOf(inputs)).status();
}

absl::StatusOr<InputTypes> InputTypes::Choose(const Graph& graph,
                                              absl::Span<const Shape> shapes) {
  if (!shapes.empty()) {
    STRIDER_RETURN_IF_ERROR(CheckInputCount(graph, shapes.size()));
  }
  InputTypes chosen;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const Value& input = graph.values[graph.inputs[i]];
    const std::string place = "input " + Quoted(input.name);
    const absl::StatusOr<Shape> shape =
        shapes.empty() ? DefaultShape(input, chosen.notices) : shapes[i];
    STRIDER_RETURN_IF_ERROR(At(place, shape.status()));
    STRIDER_RETURN_IF_ERROR(
        At(place, Accept(*input.declared, *shape, chosen.symbols)));
    chosen.types.push_back({input.declared->dtype, *shape});
  }
  return chosen;
}

std::optional<TensorType> InputTypes::Resolve(
    const DeclaredType& declared) const {
  if (!declared.axes || declared.axes->size() > kMaxRank) return std::nullopt;
  std::vector<int64_t> dims;
  for (const DeclaredAxis& axis : *declared.axes) {
    const auto symbol = symbols.find(axis.symbol);
    if (!axis.fixed && symbol == symbols.end()) return std::nullopt;
    dims.push_back(axis.fixed ? *axis.size : symbol->second);
  }
  const Shape shape(dims);
  if (!shape.ByteSize(declared.dtype).ok()) return std::nullopt;
  return TensorType{declared.dtype, shape};
}

}  // namespace strider::model
