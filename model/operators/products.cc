// Convolutions and matrix products.

#include <optional>

#include "strider/core/arithmetic.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/table.h"
#include "strider/model/operators/window.h"
#include "strider/model/program/traits.h"

namespace strider::model {
namespace {

constexpr int kWeights = 1;
constexpr int kBias = 2;

absl::StatusOr<Shape> ConvShape(const Window& window, int64_t groups,
                                const Shape& input, const Shape& weights) {
  if (groups < 1 || weights[0] < 1 || weights[1] < 1 ||
      weights[0] % groups != 0) {
    return Invalid("weights ", weights, " cannot form ", groups, " groups");
  }
  if (input[1] != weights[1] * groups) {
    return Invalid("input ", input, " has ", input[1],
                   " channels but the weights need ", weights[1] * groups);
  }
  const Padding& pad = window.padding;
  const int64_t spare_rows = input[2] + pad.top + pad.bottom - 1 -
                             window.dilation.height * (weights[2] - 1);
  const int64_t spare_columns = input[3] + pad.left + pad.right - 1 -
                                window.dilation.width * (weights[3] - 1);
  if (spare_rows < 0 || spare_columns < 0) {
    return Invalid("input ", input, " is too small for the ", weights[2], "x",
                   weights[3], " kernel");
  }
  Shape output = {input[0], weights[0], spare_rows / window.stride.height + 1,
                  spare_columns / window.stride.width + 1};
  STRIDER_RETURN_IF_ERROR(output.ByteSize(DType::kFloat32).status());
  return output;
}

absl::StatusOr<Step> BindConv(Call& call) {
  STRIDER_ASSIGN_OR_RETURN(Step step, ReadConv(call, kWeights, kBias));
  if (call.IsFixed(kWeights) && call.IsFixed(kBias)) {
    std::get<op::Conv>(step.op).weights.values = call.Take(kWeights);
    step.epilogue.bias = call.Take(kBias);
  }
  return step;
}

// Whether the product is x w + b with constant w and b, which can be packed.
bool IsLinear(const Call& call, const nn::MatMulOptions& options) {
  const Shape& weights = call.shape(1);
  if (!call.constant(1) || weights.rank() != 2 || weights.num_elements() == 0 ||
      options.transpose_a || options.alpha != 1) {
    return false;
  }
  if (!call.Has(kBias)) return true;
  return call.constant(kBias) && options.beta == 1 &&
         IsRowOf(weights[options.transpose_b ? 0 : 1], call.shape(kBias));
}

absl::StatusOr<Step> BindProduct(Call& call, const nn::MatMulOptions& options) {
  const Shape& a = call.shape(0);
  STRIDER_ASSIGN_OR_RETURN(const Shape output,
                           nn::MatMulShape(options, a, call.shape(1)));
  STRIDER_RETURN_IF_ERROR(output.ByteSize(DType::kFloat32).status());
  const bool has_bias = call.Has(kBias);
  if (has_bias) {
    const Shape& bias = call.shape(kBias);
    const absl::StatusOr<Shape> both = nn::BroadcastShape(output, bias);
    if (!both.ok() || *both != output) {
      return Invalid("bias ", bias, " does not broadcast to ", output);
    }
  }
  const int64_t depth = a[a.rank() - (options.transpose_a ? 2 : 1)];
  Step step = {op::MatMul{options},
               {{DType::kFloat32, output}},
               DotProductsCost(output.num_elements(), depth, has_bias)};
  if (IsLinear(call, options)) {
    step.op = op::Linear{{call.Take(kWeights), options.transpose_b ? 0 : 1}};
    step.epilogue.bias = call.Take(kBias);
  }
  return step;
}

absl::StatusOr<Step> BindMatMul(Call& call) { return BindProduct(call, {}); }

absl::StatusOr<Step> BindGemm(Call& call) {
  if (call.shape(0).rank() != 2 || call.shape(1).rank() != 2) {
    return Invalid("inputs ", call.shape(0), " and ", call.shape(1),
                   " must both be matrices");
  }
  call.Ignore("broadcast");  // Opset 6 had to ask for it.
  return BindProduct(call, {.transpose_a = call.Int("transA", 0) != 0,
                            .transpose_b = call.Int("transB", 0) != 0,
                            .alpha = call.Float("alpha", 1),
                            .beta = call.Float("beta", 1)});
}

constexpr Operator kOperators[] = {
    {"Conv", BindConv, 2, 3},
    {"Gemm", BindGemm, 2, 3},
    {"MatMul", BindMatMul, 2, 2},
};

}  // namespace

Cost DotProductsCost(int64_t outputs, int64_t depth, bool bias) {
  const int64_t flops = (depth > 0 ? 2 * depth - 1 : 0) + (bias ? 1 : 0);
  return {.macs = SaturatingProduct(outputs, depth),
          .flops = SaturatingProduct(outputs, flops)};
}

absl::StatusOr<Step> ReadConv(Call& call, int weight_input, int bias_input) {
  const Shape& weights = call.shape(weight_input);
  if (weights.rank() != call.shape(0).rank()) {
    return Invalid("input ", call.shape(0), " and weights ", weights,
                   " differ in rank");
  }
  std::optional<Size2d> kernel;
  if (weights.rank() == 4) kernel = Size2d{weights[2], weights[3]};
  STRIDER_ASSIGN_OR_RETURN(const Window window, ReadWindow(call, kernel));
  const ConvOptions options = {window.stride, window.padding, window.dilation,
                               call.Int("group", 1)};
  STRIDER_ASSIGN_OR_RETURN(
      const Shape output,
      ConvShape(window, options.groups, call.shape(0), weights));
  const bool has_bias = call.Has(bias_input);
  if (has_bias && call.shape(bias_input) != Shape{weights[0]}) {
    return Invalid("bias is ", call.shape(bias_input), " but must be ",
                   weights[0]);
  }
  return Step{op::Conv{options},
              {{DType::kFloat32, output}},
              DotProductsCost(output.num_elements(),
                              weights.num_elements() / weights[0], has_bias)};
}

absl::Span<const Operator> ProductOperators() { return kOperators; }

}  // namespace strider::model
