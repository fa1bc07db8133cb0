#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "strider/model/graph/errors.h"
#include "strider/model/program/program.h"
#include "strider/model/program/traits.h"
#include "strider/ops/nn/functions.h"

namespace strider::model {
namespace {

using absl::StrAppend;
using absl::StrCat;

std::string Text(const TensorType& type) {
  return StrCat(DTypeName(type.dtype), "[",
                absl::StrJoin(type.shape.dims(), "x"), "]");
}
std::string Text(const Integers& list) { return absl::StrJoin(list, ","); }
std::string Text(Size2d size) { return StrCat(size.height, "x", size.width); }
std::string Text(const QParams& params) {
  return StrCat("scale=", params.scale, " zero=", params.zero_point);
}
std::string Text(const Quantization& quantization) {
  return quantization.axis ? StrCat("axis=", *quantization.axis)
                           : Text(quantization.params[0]);
}
std::string Text(nn::BinaryOp op) {
  constexpr const char* kNames[] = {"+", "-",   "*",   "/",
                                    "^", "min", "max", "prelu"};
  return kNames[static_cast<int>(op)];
}
std::string Text(const std::vector<nn::SliceRange>& ranges) {
  return absl::StrJoin(ranges, " ", [](std::string* out, const auto& range) {
    StrAppend(out, range.axis, "=", range.start, ":", range.stop, ":",
              range.step);
  });
}

std::string Parameters(const nn::UnaryFunction& function) {
  const auto [name, alpha, beta] = function;
  return alpha == 0 && beta == 0 ? "" : StrCat(alpha, " ", beta);
}
std::string Text(const nn::UnaryFunction& function) {
  const std::string parameters = Parameters(function);
  return StrCat(internal::FunctionRowOf(function.op)->name,
                parameters.empty() ? "" : " ", parameters);
}
std::string Text(const internal::OutputFunction& stage) {
  return StrCat(Text(stage.function),
                stage.scale != 1 ? StrCat(" * ", stage.scale) : "",
                stage.shift != 0 ? StrCat(" + ", stage.shift) : "");
}

// What a window has that is not the default.
std::string Geometry(absl::Span<const ConvAxis> axes) {
  Integers stride;
  Integers dilation;
  Integers pads(2 * axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    stride.push_back(axes[i].stride);
    dilation.push_back(axes[i].dilation);
    pads[i] = axes[i].pad_before;
    pads[i + axes.size()] = axes[i].pad_after;
  }
  const auto unless = [](int64_t usual, const char* name, const Integers& list,
                         const char* separator) {
    return list == Integers(list.size(), usual)
               ? ""
               : name + absl::StrJoin(list, separator);
  };
  return unless(1, " stride=", stride, "x") +
         unless(1, " dilation=", dilation, "x") + unless(0, " pad=", pads, ",");
}

std::string Geometry(const nn::PoolOptions& pool) {
  const Padding& pad = pool.padding;
  return Geometry(
      {{pool.stride.height, pool.dilation.height, pad.top, pad.bottom},
       {pool.stride.width, pool.dilation.width, pad.left, pad.right}});
}

// Those that the types of the step's tensors do not show.
std::string Settings(const Op& op) {
  return Visit(
      op,
      [](const op::Conv& conv) {
        const ConstantPtr& weights = conv.weights.values;
        const int64_t groups = conv.options.groups;
        return StrCat(weights ? Text(weights->type) : "unpacked",
                      conv.options.transposed ? " transposed" : "",
                      Geometry(conv.options.axes),
                      groups > 1 ? StrCat(" groups=", groups) : "");
      },
      [](const op::Linear& op) { return Text(op.weights.values->type); },
      [](const op::Unary& op) { return Parameters(op.function); },
      [](const op::Int8Table& op) { return Text(op.function); },
      [](const op::Attention& op) {
        return StrCat(op.views[0].shape.ToString(), " by ",
                      op.views[1].shape.ToString(), " scale=", op.scale);
      },
      [](const op::Transpose& op) { return Text(op.order); },
      [](const op::Shuffle& op) {
        return StrCat(op.parts.ToString(), " ", Text(op.order));
      },
      [](const op::Mean& op) { return "axes=" + Text(op.axes); },
      [](const op::Slice& op) { return Text(op.ranges); },
      [](const op::Split& op) { return Text(op.parts); },
      [](const op::Pad& op) { return Text(op.before) + " " + Text(op.after); },
      [](const auto& op) -> std::string {
        if constexpr (requires { op.op; }) return Text(op.op);
        if constexpr (requires { op.axis; }) return StrCat("axis=", op.axis);
        if constexpr (requires { op.groups; }) return StrCat(op.groups);
        if constexpr (requires { op.quantization; })
          return Text(op.quantization);
        if constexpr (requires { op.window; }) {
          return Text(op.window.kernel) + Geometry(op.window);
        }
        return "";
      });
}

class Printer {
 public:
  explicit Printer(const Program& program)
      : program_(program), numbers_(program.values.size()) {}

  // Values are numbered as they appear, so that the text of a step does not
  // depend on what was fused away.
  std::string Define(ValueId id) {
    numbers_[id] = next_++;
    return StrCat(Name(id), ": ", Text(program_.TypeOf(id)));
  }

  std::string Name(ValueId id) const {
    return program_.values[id].constant ? Text(program_.TypeOf(id))
                                        : StrCat("%", numbers_[id]);
  }

  std::string Line(const Step& step) {
    std::vector<std::string> in;
    for (const ValueId id : step.inputs) {
      const size_t i = in.size();
      in.push_back(i >= step.input_params.size()
                       ? Name(id)
                       : Name(id) + " " + Text(step.input_params[i]));
    }
    const Epilogue& epilogue = step.epilogue;
    std::string stages = epilogue.bias ? " | bias" : "";
    const auto add_function = [&](bool before_residual) {
      if (epilogue.function &&
          epilogue.function->before_residual == before_residual)
        StrAppend(&stages, " | ", Text(*epilogue.function));
    };
    add_function(true);
    if (epilogue.residual) {
      StrAppend(&stages, " | add ", in.back());
      in.pop_back();
    }
    add_function(false);
    if (const std::optional<Activation>& clamp = epilogue.clamp) {
      StrAppend(&stages, " | clamp ", clamp->min, " ", clamp->max);
    }
    if (epilogue.factors) StrAppend(&stages, " | factors");
    if (epilogue.requantization) {
      StrAppend(&stages, " | requantize ", Text(*epilogue.requantization));
    }
    std::vector<std::string> out;
    out.reserve(step.outputs.size());
    for (const ValueId id : step.outputs) out.push_back(Define(id));
    const std::string settings = Settings(step.op);
    return StrCat(absl::StrJoin(out, ", "), " = ", TraitsOf(step).name, "(",
                  absl::StrJoin(in, ", "), ")", settings.empty() ? "" : " ",
                  settings, stages, "  # ", Layers(step));
  }

 private:
  std::string Layers(const Step& step) const {
    std::vector<int> layers = step.fused;
    std::ranges::sort(layers);
    if (step.layer != kNoLayer) layers.insert(layers.begin(), step.layer);
    return absl::StrJoin(layers, ", ", [&](std::string* out, int layer) {
      *out += Printable(program_.layer_names[layer]);
    });
  }

  const Program& program_;
  std::vector<int> numbers_;
  int next_ = 0;
};

}  // namespace

std::string ToText(const Program& program) {
  Printer printer(program);
  std::string text;
  for (const ValueId id : program.inputs) {
    StrAppend(&text, "input ", printer.Define(id), "\n");
  }
  for (const Step& step : program.steps) {
    StrAppend(&text, printer.Line(step), "\n");
  }
  for (const ValueId id : program.outputs) {
    StrAppend(&text, "output ", printer.Name(id), "\n");
  }
  return text;
}

}  // namespace strider::model
