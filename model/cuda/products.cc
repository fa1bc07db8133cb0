#include "strider/model/cuda/products.h"

#include <optional>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/core/transpose.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/fused.h"
#include "strider/ops/conv2d.h"
#include "strider/ops/cuda/map.h"

namespace strider::model {
namespace {

// `view`, or else its copy in `spare`, a tensor of the same shape.
absl::StatusOr<ConstTensorView> LaidOutAs(const Context& context,
                                          const ConstTensorView& view,
                                          const TensorView& spare) {
  if (view.layout() == spare.layout() || LayoutsAgree(view.shape())) {
    return Reshaped(view, view.shape(), spare.layout());
  }
  STRIDER_RETURN_IF_ERROR(cuda::Map(cuda::Gpu::Of(context), {}, {view}, spare));
  return ConstTensorView(spare);
}

// The CPU's kernel runs Conv2d on any context, but would use the CPU to bring a
// residual into the output's layout.
absl::StatusOr<Kernel> PrepareConv(const KernelMaker& on_cpu,
                                   const Context& context,
                                   absl::Span<const Operand> operands) {
  STRIDER_ASSIGN_OR_RETURN(Kernel kernel, on_cpu(context, operands));
  if (operands.size() <= kResidualInput) return kernel;
  kernel.run = [run = kernel.run](const KernelArgs& args) -> absl::Status {
    STRIDER_ASSIGN_OR_RETURN(
        const ConstTensorView residual,
        LaidOutAs(args.context, args.in[kResidualInput], args.out[0]));
    const ConstTensorView in[] = {args.in[0], args.in[1], args.in[2], residual};
    return run({args.context, in, args.out, args.clamp});
  };
  return kernel;
}

// {out, in}.
absl::StatusOr<Tensor> LoadLinearWeights(const Constant& constant,
                                         bool transposed) {
  STRIDER_ASSIGN_OR_RETURN(Tensor given, constant.Load());
  if (!transposed) return given;
  const Shape& shape = given.shape();
  STRIDER_ASSIGN_OR_RETURN(
      Tensor weights, Tensor::Allocate(DType::kFloat32, {shape[1], shape[0]}));
  Transpose(sizeof(float), shape[0], shape[1], given.data<float>(), shape[1],
            weights.data<float>(), shape[0]);
  return weights;
}

// Each row is an image of one pixel. It spares linking cuBLAS, whose libraries
// every run of a program would load.
absl::StatusOr<Kernel> PrepareLinear(bool transposed, const Context& context,
                                     absl::Span<const Operand> operands) {
  STRIDER_ASSIGN_OR_RETURN(
      const Tensor weights,
      LoadLinearWeights(*operands[1].constant, transposed));
  const int64_t outputs = weights.shape()[0];
  const int64_t inputs = weights.shape()[1];
  std::optional<Tensor> bias;
  std::optional<ConstTensorView> bias_row;
  if (operands.size() > kBiasInput && operands[kBiasInput].constant) {
    STRIDER_ASSIGN_OR_RETURN(bias, operands[kBiasInput].constant->Load());
    bias_row = Reshaped(bias->view(), {outputs});
  }
  STRIDER_ASSIGN_OR_RETURN(
      const Conv2d conv,
      Conv2d::Create({}, Reshaped(weights.view(), {outputs, inputs, 1, 1}),
                     bias_row));
  const int64_t rows = operands[0].type->shape.num_elements() / inputs;
  const Shape from = {rows, inputs, 1, 1};
  const Shape to = {rows, outputs, 1, 1};
  STRIDER_ASSIGN_OR_RETURN(std::string name, conv.KernelName(context, from));
  const auto run = [=](const KernelArgs& args) -> absl::Status {
    ConstTensorView input = args.in[0];
    std::optional<Tensor> spare;
    if (input.layout() != Layout::kContiguous && !LayoutsAgree(input.shape())) {
      STRIDER_ASSIGN_OR_RETURN(
          spare, args.context.Allocate(DType::kFloat32, input.shape()));
      STRIDER_ASSIGN_OR_RETURN(input, LaidOutAs(args.context, input, *spare));
    }
    return conv.Run(args.context, Reshaped(input, from, Layout::kChannelsLast),
                    Reshaped(args.out[0], to, Layout::kChannelsLast),
                    {.activation = args.clamp});
  };
  return Kernel{run, std::move(name)};
}

}  // namespace

absl::StatusOr<KernelMaker> LowerConv(Call& /*call*/, const Binding& binding) {
  if (!binding.prepare) return Unsupported("weights that are not constant");
  return std::bind_front(PrepareConv, binding.prepare);
}

absl::StatusOr<KernelMaker> LowerGemm(Call& call, const Binding& binding) {
  if (!binding.prepare) return Unsupported("not a fully connected layer");
  return std::bind_front(PrepareLinear, call.Int("transB", 0) == 0);
}

}  // namespace strider::model
