#include <memory>
#include <optional>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/core/transfer.h"
#include "strider/core/transpose.h"
#include "strider/model/cpu/kernels.h"
#include "strider/model/cuda/lowering.h"
#include "strider/ops/conv2d.h"
#include "strider/ops/convolution_geometry.h"
#include "strider/ops/cuda/col2im_kernel.h"
#include "strider/ops/cuda/float_math.h"

namespace strider::model {
namespace {

// From {inputs, outputs / groups, taps...}, the 1x1 convolution that gives each
// input pixel's product with each tap of each output channel.
absl::StatusOr<Conv2d> TapProducts(const ConvolutionOptions& options,
                                   const Tensor& weights) {
  const int64_t inputs = weights.shape()[0] / options.groups;
  const int64_t outputs = weights.shape().num_elements() / weights.shape()[0];
  STRIDER_ASSIGN_OR_RETURN(
      Tensor turned,
      Tensor::Allocate(DType::kFloat32,
                       {options.groups * outputs, inputs, 1, 1}));
  for (int64_t at = 0; at < weights.shape().num_elements();
       at += inputs * outputs) {
    Transpose(sizeof(float), inputs, outputs, weights.data<float>() + at,
              outputs, turned.data<float>() + at, inputs);
  }
  return Conv2d::Create(
      {.groups = options.groups, .precision = options.precision}, turned);
}

// The same view in 2-D.
template <typename View>
View AsImages(const View& view) {
  return view.shape().rank() == 3 ? internal::WithHeight(view) : view;
}

}  // namespace

Layout GpuImageLayout(const Context& context, Precision precision) {
  return cuda::BestLayout(cuda::Gpu::Of(context), precision);
}

absl::StatusOr<Kernel> LowerGpuConvTranspose(const Step& step,
                                             const Shape& input,
                                             const Context& context) {
  const ConvolutionOptions& options = step.As<op::Conv>()->options;
  STRIDER_ASSIGN_OR_RETURN(LoadedWeights weights,
                           LoadedWeights::Of(step, true));
  STRIDER_ASSIGN_OR_RETURN(const Conv2d conv,
                           TapProducts(options, weights.values));
  std::shared_ptr<const Tensor> bias;
  if (weights.bias) {
    STRIDER_ASSIGN_OR_RETURN(Tensor uploaded,
                             ToDevice(context, *std::move(weights.bias)));
    bias = std::make_shared<const Tensor>(std::move(uploaded));
  }
  const Shape& output = step.output_types[0].shape;
  const auto axis_of = [&](int a) -> cuda::Col2ImKernel::Axis {
    if (a < 2) return {1, 1, 1, 1, 1, 0};
    const ConvAxis& axis = options.axes[a - 2];
    return {input[a],    output[a],     weights.values.shape()[a],
            axis.stride, axis.dilation, axis.pad_before};
  };
  const cuda::Col2ImKernel common = {
      .y = axis_of(input.rank() - 2),
      .x = axis_of(input.rank() - 1),
      .channels = output[1],
      .count = output.num_elements(),
      .epilogue = {.op = cuda::MapOp::kAddThree,
                   .min = step.clamp().min,
                   .max = step.clamp().max},
      .bias = bias ? bias->data<float>() : nullptr};
  const Shape images = {input[0], input[1], common.y.input, common.x.input};
  STRIDER_ASSIGN_OR_RETURN(const Shape shape, conv.OutputShape(images));
  STRIDER_ASSIGN_OR_RETURN(std::string name, conv.KernelName(context, images));
  const Layout layout = GpuImageLayout(context, options.precision);
  const auto run = [conv, bias, common, shape,
                    layout](const KernelArgs& args) -> absl::Status {
    STRIDER_ASSIGN_OR_RETURN(
        Tensor products, args.context.Allocate(DType::kFloat32, shape, layout));
    STRIDER_RETURN_IF_ERROR(
        conv.Run(args.context, AsImages(args.in[0]), products));
    cuda::Col2ImKernel kernel = common;
    kernel.products = products.data<float>();
    kernel.product_strides = cuda::StridesOf(products);
    if (args.step.epilogue.residual) {
      kernel.residual = args.in.back().data<float>();
      kernel.residual_strides = cuda::StridesOf(AsImages(args.in.back()));
    }
    kernel.output = args.out[0].data<float>();
    kernel.output_strides = cuda::StridesOf(AsImages(args.out[0]));
    return cuda::Gpu::Of(args.context).LaunchForEach(kernel, kernel.count);
  };
  return Kernel{run, std::move(name)};
}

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
