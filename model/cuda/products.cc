#include <optional>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/model/cpu/kernels.h"
#include "strider/model/cuda/lowering.h"
#include "strider/ops/conv2d.h"
#include "strider/ops/cuda/map.h"

namespace strider::model {
namespace {

absl::Status CopyOnGpu(Context& context, const ConstTensorView& from,
                       const TensorView& to) {
  return cuda::Map(cuda::Gpu::Of(context), {}, {from}, to);
}

}  // namespace

absl::StatusOr<Kernel> LowerGpuConv(const Step& step, const Shape& input,
                                    const Context& context) {
  WeightStore store;
  return LowerConv(step, input, context, store, CopyOnGpu);
}

// Each row is an image of one pixel. It spares linking cuBLAS, whose libraries
// every run of a program would load.
absl::StatusOr<Kernel> LowerGpuLinear(const Step& step, const Shape& input,
                                      const Context& context) {
  STRIDER_ASSIGN_OR_RETURN(const LoadedWeights weights,
                           LoadedWeights::Of(step, true));
  const int64_t outputs = weights.values.shape()[0];
  const int64_t inputs = weights.values.shape()[1];
  STRIDER_ASSIGN_OR_RETURN(
      const Conv2d conv,
      Conv2d::Create({.precision = step.As<op::Linear>()->precision},
                     Reshaped(weights.values.view(), {outputs, inputs, 1, 1}),
                     weights.BiasRow()));
  const int64_t rows = input.num_elements() / inputs;
  const Shape from = {rows, inputs, 1, 1};
  const Shape to = {rows, outputs, 1, 1};
  STRIDER_ASSIGN_OR_RETURN(std::string name, conv.KernelName(context, from));
  const auto run = [=](const KernelArgs& args) -> absl::Status {
    ConstTensorView x = args.in[0];
    std::optional<Tensor> spare;
    if (x.layout() != Layout::kContiguous && !LayoutsAgree(x.shape())) {
      STRIDER_ASSIGN_OR_RETURN(
          spare, args.context.Allocate(DType::kFloat32, x.shape()));
      STRIDER_RETURN_IF_ERROR(CopyOnGpu(args.context, x, *spare));
      x = *spare;
    }
    return conv.Run(args.context, Reshaped(x, from, Layout::kChannelsLast),
                    Reshaped(args.out[0], to, Layout::kChannelsLast),
                    {.activation = args.step.clamp()});
  };
  return Kernel{run, std::move(name)};
}

}  // namespace strider::model
