// Convolutions and matrix products.

#include <algorithm>

#include "strider/core/arithmetic.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/expansion.h"
#include "strider/model/operators/table.h"
#include "strider/model/operators/window.h"
#include "strider/model/program/traits.h"
#include "strider/ops/convolution.h"

namespace strider::model {
namespace {

constexpr int kWeights = 1;
constexpr int kBias = 2;

// `macs` products, summed into `outputs`.
Cost SumsCost(int64_t outputs, int64_t macs, bool bias) {
  int64_t flops = macs;
  AddSaturating(flops, std::max<int64_t>(0, macs - outputs));
  AddSaturating(flops, bias ? outputs : 0);
  return {.macs = macs, .flops = flops};
}

template <bool kTransposed>
absl::StatusOr<Step> BindConv(Call& call) {
  const Shape& input = call.shape(0);
  const Shape& weights = call.shape(kWeights);
  if (weights.rank() != input.rank()) {
    return Invalid("input ", input, " and weights ", weights,
                   " differ in rank");
  }
  const auto kernel = weights.dims().subspan(std::min(2, weights.rank()));
  STRIDER_ASSIGN_OR_RETURN(
      const Windows windows,
      ReadWindows(call, {kernel.begin(), kernel.end()}, kTransposed));
  op::Conv conv = {{windows.axes, call.Int("group", 1), kTransposed},
                   {.channel_axis = kTransposed ? 1 : 0}};
  if (call.Flag(kDirectOnly)) conv.options.algorithm = ConvAlgorithm::kDirect;
  STRIDER_ASSIGN_OR_RETURN(const Shape output,
                           ConvolutionShape(conv.options, input, weights));
  const bool has_bias = call.Has(kBias);
  if (has_bias && call.shape(kBias) != Shape{output[1]}) {
    return Invalid("bias is ", call.shape(kBias), " but must be ", output[1]);
  }
  // Each output gathers through a filter; transposed, each input scatters.
  const int64_t macs =
      SaturatingProduct((kTransposed ? input : output).num_elements(),
                        SizeOfAxes(weights, 1, weights.rank()));
  Epilogue epilogue;
  if (call.IsFixed(kWeights) && call.IsFixed(kBias)) {
    conv.weights.values = call.Take(kWeights);
    epilogue.bias = call.Take(kBias);
  }
  return Step{.op = conv,
              .output_types = {{DType::kFloat32, output}},
              .cost = SumsCost(output.num_elements(), macs, has_bias),
              .epilogue = epilogue};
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
    STRIDER_RETURN_IF_ERROR(CheckBroadcasts("bias", call.shape(kBias), output));
  }
  const int64_t outputs = output.num_elements();
  const int64_t depth =
      a[std::max(0, a.rank() - (options.transpose_a ? 2 : 1))];
  Step step = {op::MatMul{options},
               {{DType::kFloat32, output}},
               SumsCost(outputs, SaturatingProduct(outputs, depth), has_bias)};
  if (IsLinear(call, options)) {
    step.op = op::Linear{{call.Take(kWeights), options.transpose_b ? 0 : 1}};
    step.epilogue.bias = call.Take(kBias);
  }
  return step;
}

absl::StatusOr<Step> MultiplyIntegers(Call& call) {
  const DType dtype = call.dtype(0);
  if (dtype != DType::kInt32 && dtype != DType::kInt64) {
    return Unsupported(dtype, " input");
  }
  const Shape& a = call.shape(0);
  const Shape& b = call.shape(1);
  STRIDER_ASSIGN_OR_RETURN(const Shape output, nn::MatMulShape({}, a, b));
  STRIDER_RETURN_IF_ERROR(output.ByteSize(dtype).status());
  const int64_t m = a.rank() > 1 ? a[a.rank() - 2] : 1;
  const int64_t k = a[a.rank() - 1];
  const int64_t n = b.rank() > 1 ? b[b.rank() - 1] : 1;
  const int leading =
      output.rank() - (a.rank() > 1 ? 1 : 0) - (b.rank() > 1 ? 1 : 0);
  const int64_t batch = SizeOfAxes(output, 0, leading);
  Expansion e(call);
  const auto stack = [&](int input, int64_t rows, int64_t columns) {
    Integers dims(output.dims().begin(), output.dims().begin() + leading);
    dims.insert(dims.end(), {rows, columns});
    ValueId x = e.Input(input);
    if (call.shape(input).rank() == 1) x = e.Reshape(x, {rows, columns});
    return e.Reshape(e.Expand(x, Shape(dims)), {batch, rows, columns});
  };
  const int64_t outputs = output.num_elements();
  const Step product = {
      op::IntegerMatMul{},
      {{dtype, {batch, m, n}}},
      SumsCost(outputs, SaturatingProduct(outputs, k), false)};
  return e.Finish({e.Reshape(
      e.Emit(product, {stack(0, m, k), stack(1, k, n)})[0], output)});
}

absl::StatusOr<Step> BindMatMul(Call& call) {
  STRIDER_RETURN_IF_ERROR(CheckOneType(call));
  return call.dtype(0) == DType::kFloat32 ? BindProduct(call, {})
                                          : MultiplyIntegers(call);
}

absl::StatusOr<Step> BindGemm(Call& call) {
  // Since opset 29, the first may have any rank.
  if ((call.shape(0).rank() != 2 && call.opset() < 29) ||
      call.shape(1).rank() != 2) {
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
    {"Conv", BindConv<false>, 2, 3},
    {"ConvTranspose", BindConv<true>, 2, 3},
    {"Gemm", BindGemm, 2, 3},
    {"MatMul", BindMatMul, 2, 2, 0},
};

}  // namespace

absl::Span<const Operator> ProductOperators() { return kOperators; }

}  // namespace strider::model
