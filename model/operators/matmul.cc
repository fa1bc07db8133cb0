#include "strider/ops/nn/matmul.h"

#include <functional>
#include <optional>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/fused.h"
#include "strider/model/operators/table.h"
#include "strider/ops/nn/linear.h"

namespace strider::model {
namespace {

absl::StatusOr<Kernel> PackLinear(const nn::LinearOptions& options,
                                  const Context& /*context*/,
                                  absl::Span<const Operand> operands) {
  STRIDER_ASSIGN_OR_RETURN(const Tensor weights, operands[1].constant->Load());
  std::optional<Tensor> bias;
  std::optional<ConstTensorView> bias_row;
  if (operands.size() > kBiasInput && operands[kBiasInput].constant) {
    STRIDER_ASSIGN_OR_RETURN(bias, operands[kBiasInput].constant->Load());
    bias_row = Reshaped(bias->view(), {bias->shape().num_elements()});
  }
  STRIDER_ASSIGN_OR_RETURN(const nn::Linear linear,
                           nn::Linear::Create(options, weights, bias_row));
  return Kernel{[linear](const KernelArgs& args) {
    return linear.Run(args.context, args.in[0], args.out[0], args.clamp);
  }};
}

// Whether the product is x w + b with constant w and b, which can be packed.
bool IsLinear(const Call& call, const nn::MatMulOptions& options) {
  const Shape& weights = call.shape(1);
  if (!call.constant(1) || weights.rank() != 2 || weights.num_elements() == 0 ||
      options.transpose_a || options.alpha != 1) {
    return false;
  }
  if (!call.Has(kBiasInput)) return true;
  const int64_t features = weights[options.transpose_b ? 0 : 1];
  const Shape& bias = call.shape(kBiasInput);
  return call.constant(kBiasInput) && options.beta == 1 &&
         (bias == Shape{features} || bias == Shape{1, features});
}

absl::StatusOr<Binding> BindProduct(Call& call,
                                    const nn::MatMulOptions& options) {
  const Shape& a = call.shape(0);
  STRIDER_ASSIGN_OR_RETURN(const Shape output,
                           nn::MatMulShape(options, a, call.shape(1)));
  STRIDER_RETURN_IF_ERROR(output.ByteSize(DType::kFloat32).status());
  const bool has_bias = call.Has(kBiasInput);
  if (has_bias) {
    const Shape& bias = call.shape(kBiasInput);
    const absl::StatusOr<Shape> both = nn::BroadcastShape(output, bias);
    if (!both.ok() || *both != output) {
      return Invalid("bias ", bias.ToString(), " does not broadcast to ",
                     output.ToString());
    }
  }
  const int64_t depth = a[a.rank() - (options.transpose_a ? 2 : 1)];
  Binding binding = {
      .outputs = {{DType::kFloat32, output}},
      .cost = Cost::OfDotProducts(output.num_elements(), depth, has_bias),
      .layout = Layout::kContiguous};
  if (IsLinear(call, options)) {
    binding.prepare = std::bind_front(
        PackLinear,
        nn::LinearOptions{.transposed_weights = !options.transpose_b});
    binding.first_packed_input = 1;
    binding.takes_clamp = true;
  } else {
    binding.run = [options, has_bias](const KernelArgs& args) {
      nn::MatMulOptions with_bias = options;
      if (has_bias) with_bias.c = args.in[kBiasInput];
      return nn::MatMul(args.context, with_bias, args.in[0], args.in[1],
                        args.out[0]);
    };
  }
  return binding;
}

absl::StatusOr<Binding> BindMatMul(Call& call) { return BindProduct(call, {}); }

absl::StatusOr<Binding> BindGemm(Call& call) {
  if (call.shape(0).rank() != 2 || call.shape(1).rank() != 2) {
    return Invalid("inputs ", call.shape(0).ToString(), " and ",
                   call.shape(1).ToString(), " must both be matrices");
  }
  call.Ignore("broadcast");  // Opset 6 had to ask for it.
  return BindProduct(call, {.transpose_a = call.Int("transA", 0) != 0,
                            .transpose_b = call.Int("transB", 0) != 0,
                            .alpha = call.Float("alpha", 1),
                            .beta = call.Float("beta", 1)});
}

constexpr Operator kOperators[] = {
    {"Gemm", BindGemm, 2, 3},
    {"MatMul", BindMatMul, 2, 2},
};

}  // namespace

absl::Span<const Operator> MatMulOperators() { return kOperators; }

}  // namespace strider::model
