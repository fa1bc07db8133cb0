// Float and int8 convolution, and the conversions between their tensors.

#include <array>

#include "python/native/bindings.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/core/transfer.h"
#include "strider/ops/conv2d.h"
#include "strider/quant/quantize.h"
#include "strider/quant/quantized_conv2d.h"

namespace strider::python {
namespace {

using nb::literals::operator""_a;
using Pair = std::array<int64_t, 2>;

// Takes a call's tensors to the context's device, and brings its result back.
class Call {
 public:
  Call(Context& context, Layout layout) : context_(context), layout_(layout) {}

  absl::StatusOr<ConstTensorView> Take(ConstTensorView view) {
    if (view.layout() != layout_) {
      STRIDER_ASSIGN_OR_RETURN(Tensor copy, Tensor::CopyOf(view, layout_));
      view = kept_.emplace_back(std::move(copy));
    }
    if (!context_.device().is_gpu()) return view;
    STRIDER_ASSIGN_OR_RETURN(Tensor copy, CopyToDevice(context_, view));
    return kept_.emplace_back(std::move(copy));
  }

  // What `fill` writes to a new tensor.
  template <typename Fill>
  absl::StatusOr<Tensor> Result(DType dtype, const absl::StatusOr<Shape>& shape,
                                const Fill& fill) {
    STRIDER_RETURN_IF_ERROR(shape.status());
    STRIDER_ASSIGN_OR_RETURN(Tensor there,
                             context_.Allocate(dtype, *shape, layout_));
    STRIDER_RETURN_IF_ERROR(fill(there.view()));
    if (!context_.device().is_gpu()) return there;
    STRIDER_ASSIGN_OR_RETURN(Tensor here,
                             Tensor::Allocate(dtype, *shape, layout_));
    STRIDER_RETURN_IF_ERROR(context_.Copy(there, here));
    return here;
  }

 private:
  Context& context_;
  const Layout layout_;
  std::vector<Tensor> kept_;
};

nb::object Convolve(const Conv2d& conv, Context& context, const Array& array,
                    const std::optional<Array>& residual, float min,
                    float max) {
  const ConstTensorView input = ViewOf(array);
  PostOps post = {ViewOf(residual), Activation::Clamp(min, max)};
  return ToNumpy(WithoutGil([&]() -> absl::StatusOr<Tensor> {
    Call call(context, input.layout());
    STRIDER_ASSIGN_OR_RETURN(const ConstTensorView x, call.Take(input));
    if (post.residual) {
      STRIDER_ASSIGN_OR_RETURN(post.residual, call.Take(*post.residual));
    }
    return call.Result(
        DType::kFloat32, conv.OutputShape(x.shape()),
        [&](const TensorView& y) { return conv.Run(context, x, y, post); });
  }));
}

nb::object ConvolveInt8(const QuantizedConv2d& conv, Context& context,
                        const Array& array, QParams params,
                        const std::optional<Array>& residual,
                        QParams residual_params, QParams output_params,
                        bool relu) {
  const ConstTensorView input = ViewOf(array);
  const std::optional<ConstTensorView> term = ViewOf(residual);
  return ToNumpy(WithoutGil([&]() -> absl::StatusOr<Tensor> {
    Call call(context, input.layout());
    STRIDER_ASSIGN_OR_RETURN(const ConstTensorView x, call.Take(input));
    QuantizedPostOps post = {.relu = relu};
    if (term) {
      STRIDER_ASSIGN_OR_RETURN(const ConstTensorView there, call.Take(*term));
      post.residual = {there, residual_params};
    }
    return call.Result(
        x.dtype(), conv.OutputShape(x.shape()), [&](const TensorView& y) {
          return conv.Run(context, {x, params}, {y, output_params}, post);
        });
  }));
}

void BindOptions(nb::module_& module) {
  nb::class_<ConvOptions>(module, "ConvOptions")
      .def(nb::new_([](Pair stride, Pair padding, bool same, Pair dilation,
                       int64_t groups, const std::string& precision) {
        return new ConvOptions{
            .stride = {stride[0], stride[1]},
            .padding =
                same ? Padding::Same() : Padding::Of(padding[0], padding[1]),
            .dilation = {dilation[0], dilation[1]},
            .groups = groups,
            .precision = PrecisionNamed(precision)};
      }));
  nb::class_<QParams>(module, "QParams").def(nb::init<float, int32_t>());
  nb::class_<Quantization>(module, "Quantization")
      .def(nb::init<std::vector<QParams>, std::optional<int>>(), "params"_a,
           "axis"_a.none());
}

}  // namespace

void BindOperators(nb::module_& module) {
  BindOptions(module);
  nb::class_<Conv2d>(module, "Conv2d")
      .def_static(
          "create",
          [](const ConvOptions& options, const Array& weights,
             const std::optional<Array>& bias) {
            return WithoutGil(
                [&, values = ViewOf(weights), row = ViewOf(bias)] {
                  return Conv2d::Create(options, values, row);
                });
          },
          "options"_a, "weights"_a, "bias"_a.none())
      .def("run", Convolve, "context"_a, "input"_a, "residual"_a.none(),
           "low"_a, "high"_a);
  nb::class_<QuantizedConv2d>(module, "QuantizedConv2d")
      .def_static(
          "create",
          [](const ConvOptions& options, const Array& weights,
             const Quantization& quantization,
             const std::optional<Array>& bias) {
            return WithoutGil(
                [&, values = ViewOf(weights), row = ViewOf(bias)] {
                  return QuantizedConv2d::Create(options, values, quantization,
                                                 row);
                });
          },
          "options"_a, "weights"_a, "quantization"_a, "bias"_a.none())
      .def("run", ConvolveInt8, "context"_a, "input"_a, "params"_a,
           "residual"_a.none(), "residual_params"_a, "output_params"_a,
           "relu"_a);
  module.def("quantize_tensor", [](Context& context, const Array& array,
                                   const std::string& dtype,
                                   const Quantization& quantization) {
    const auto work = [&, view = ViewOf(array), type = DTypeNamed(dtype)] {
      return Quantize(context, view, type, quantization);
    };
    return ToNumpy(WithoutGil(work).values);
  });
  module.def("dequantize_tensor", [](Context& context, const Array& array,
                                     const Quantization& quantization) {
    return ToNumpy(WithoutGil([&, view = ViewOf(array)] {
      return Call(context, view.layout())
          .Result(DType::kFloat32, view.shape(), [&](const TensorView& to) {
            return Dequantize(context, view, quantization, to);
          });
    }));
  });
}

}  // namespace strider::python
