#include "strider/quant/quantize.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "strider/core/arithmetic.h"
#include "strider/core/errors.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"
#include "strider/profiler/scope.h"
#include "strider/quant/cpu/kernels.h"
#include "strider/quant/qparams_checks.h"

namespace strider {
namespace {

using internal::QuantizeArgs;
using internal::QuantizeKernels;

constexpr int64_t kTaskElements = int64_t{1} << 17;

// A channel's run of neighbouring elements is worth a kernel call from this
// length on. Shorter ones share a call, with parameters for each element.
constexpr int64_t kMinRun = 128;

enum class Conversion { kByReciprocal, kByDivision, kBack };

// One direction of conversion, on tensors that have been checked.
class Mapping {
 public:
  Mapping(const ConstTensorView& input, const TensorView& output,
          const Quantization& quantization, Conversion conversion,
          const QuantizeKernels& kernels)
      : input_(input),
        output_(output),
        params_(quantization.params),
        quantizes_(conversion != Conversion::kBack),
        by_reciprocal_(conversion == Conversion::kByReciprocal),
        kernel_(by_reciprocal_ ? kernels.quantize
                : quantizes_   ? kernels.quantize_by_division
                               : kernels.dequantize),
        elements_(input.shape().num_elements()),
        run_(params_.size() == 1
                 ? elements_
                 : input.shape().Stride(
                       internal::ChannelAxis(quantization, input.shape()),
                       input.layout())) {}

  absl::Status Run(Context& context) const {
    if (elements_ == 0) return absl::OkStatus();
    const int64_t table = TableSize();
    return context.ParallelFor(
        {.name = quantizes_ ? "quantize blocks" : "dequantize blocks",
         .tasks = CeilDiv(elements_, kTaskElements),
         .scratch_bytes = table * int64_t{sizeof(float) + sizeof(int32_t)}},
        [&](int64_t task, std::byte* scratch) {
          const int64_t begin = task * kTaskElements;
          const int64_t end = std::min(elements_, begin + kTaskElements);
          if (table == 0) return MapRuns(begin, end);
          MapWithTable(begin, end, std::min(table, end - begin), scratch);
        });
  }

 private:
  int64_t channels() const { return static_cast<int64_t>(params_.size()); }

  float Factor(const QParams& params) const {
    return by_reciprocal_ ? 1 / params.scale : params.scale;
  }

  // Whole periods of the channels, so that one table serves the whole task.
  int64_t TableSize() const {
    if (run_ >= kMinRun || channels() == 1) return 0;
    return std::min(kTaskElements, RoundUp(4 * kMinRun, channels() * run_));
  }

  void MapRuns(int64_t begin, int64_t end) const {
    for (int64_t run = begin / run_; begin < end; ++run) {
      const QParams& params = params_[run % channels()];
      const float factor = Factor(params);
      const int64_t stop = std::min(end, (run + 1) * run_);
      Map(begin, stop, &factor, &params.zero_point, /*per_element=*/false);
      begin = stop;
    }
  }

  void MapWithTable(int64_t begin, int64_t end, int64_t size,
                    std::byte* scratch) const {
    auto* factors = reinterpret_cast<float*>(scratch);
    auto* zero_points = reinterpret_cast<int32_t*>(factors + size);
    int64_t channel = begin / run_ % channels();
    for (int64_t i = 0, left = run_ - begin % run_; i < size; ++i) {
      factors[i] = Factor(params_[channel]);
      zero_points[i] = params_[channel].zero_point;
      if (--left > 0) continue;
      left = run_;
      if (++channel == channels()) channel = 0;
    }
    for (; begin < end; begin += size) {
      Map(begin, std::min(end, begin + size), factors, zero_points,
          /*per_element=*/true);
    }
  }

  void Map(int64_t begin, int64_t end, const float* factors,
           const int32_t* zero_points, bool per_element) const {
    kernel_({.from = static_cast<const std::byte*>(input_.raw_data()) +
                     begin * SizeOf(input_.dtype()),
             .to = static_cast<std::byte*>(output_.raw_data()) +
                   begin * SizeOf(output_.dtype()),
             .count = end - begin,
             .factors = factors,
             .zero_points = zero_points,
             .per_element = per_element,
             .min = internal::QuantizedMin(quantizes_ ? output_.dtype()
                                                      : input_.dtype())});
  }

  const ConstTensorView& input_;
  const TensorView& output_;
  const std::vector<QParams>& params_;
  const bool quantizes_;
  const bool by_reciprocal_;
  void (*const kernel_)(const QuantizeArgs&);
  const int64_t elements_;
  const int64_t run_;  // Neighbouring elements that belong to one channel.
};

absl::Status Convert(Context& context, const ConstTensorView& input,
                     const TensorView& output, const Quantization& quantization,
                     Conversion conversion) {
  STRIDER_RETURN_IF_ERROR(
      CheckSameArrangement("output", output, "input", input));
  STRIDER_RETURN_IF_ERROR(CheckDisjoint("input", input, "output", output));
  profiler::Scope scope(
      input.dtype() == DType::kFloat32 ? "quantize" : "dequantize",
      profiler::Category::kOperator);
  scope.AddInput(input);
  return Mapping(input, output, quantization, conversion,
                 KernelsFor<QuantizeKernels>(context.isa()))
      .Run(context);
}

}  // namespace

absl::Status Quantize(Context& context, const ConstTensorView& input,
                      const TensorView& output,
                      const Quantization& quantization) {
  STRIDER_RETURN_IF_ERROR(CheckView("input", input, DType::kFloat32));
  STRIDER_RETURN_IF_ERROR(
      internal::CheckQuantized("output", output, quantization));
  for (const QParams& params : quantization.params) {
    if (std::isinf(1 / params.scale)) {
      return Invalid("output scale is ", params.scale,
                     " but must have a finite reciprocal");
    }
  }
  return Convert(context, input, output, quantization,
                 Conversion::kByReciprocal);
}

absl::Status QuantizeLinear(Context& context, const ConstTensorView& input,
                            const TensorView& output,
                            const Quantization& quantization) {
  STRIDER_RETURN_IF_ERROR(CheckView("input", input, DType::kFloat32));
  STRIDER_RETURN_IF_ERROR(
      internal::CheckQuantized("output", output, quantization));
  return Convert(context, input, output, quantization, Conversion::kByDivision);
}

absl::Status Dequantize(Context& context, const ConstTensorView& input,
                        const Quantization& quantization,
                        const TensorView& output) {
  STRIDER_RETURN_IF_ERROR(
      internal::CheckQuantized("input", input, quantization));
  STRIDER_RETURN_IF_ERROR(CheckView("output", output, DType::kFloat32));
  return Convert(context, input, output, quantization, Conversion::kBack);
}

absl::StatusOr<QuantizedTensor> Quantize(Context& context,
                                         const ConstTensorView& input,
                                         DType dtype,
                                         Quantization quantization) {
  STRIDER_ASSIGN_OR_RETURN(
      Tensor values, Tensor::Allocate(dtype, input.shape(), input.layout()));
  STRIDER_RETURN_IF_ERROR(Quantize(context, input, values, quantization));
  return QuantizedTensor{std::move(values), std::move(quantization)};
}

absl::StatusOr<Tensor> Dequantize(Context& context,
                                  const QuantizedTensor& input) {
  const Tensor& values = input.values;
  STRIDER_ASSIGN_OR_RETURN(
      Tensor output,
      Tensor::Allocate(DType::kFloat32, values.shape(), values.layout()));
  STRIDER_RETURN_IF_ERROR(
      Dequantize(context, values, input.quantization, output));
  return output;
}

}  // namespace strider
