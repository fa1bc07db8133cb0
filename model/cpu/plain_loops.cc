// The plain kernels that belong to no family.

#include <cmath>

#include "strider/core/status_macros.h"
#include "strider/model/cpu/elements.h"
#include "strider/model/cpu/kernels.h"

namespace strider::model {

// Of {batch, M, K} and {batch, K, N}.
absl::Status Run(op::IntegerMatMul /*op*/, const KernelArgs& args) {
  const Shape& shape = args.out[0].shape();
  const int64_t depth = args.in[0].shape()[2];
  const int64_t width = shape[2];
  const auto multiply = [&]<typename T>(T /*zero*/) {
    for (int64_t row = 0; row < shape[0] * shape[1]; ++row) {
      const T* a = args.in[0].data<T>() + row * depth;
      const T* b = args.in[1].data<T>() + row / shape[1] * depth * width;
      for (int64_t n = 0; n < width; ++n) {
        uint64_t sum = 0;
        for (int64_t k = 0; k < depth; ++k) {
          sum += static_cast<uint64_t>(a[k]) * b[k * width + n];
        }
        args.out[0].data<T>()[row * width + n] = static_cast<T>(sum);
      }
    }
    return absl::OkStatus();
  };
  return args.out[0].dtype() == DType::kInt64 ? multiply(int64_t{0})
                                              : multiply(int32_t{0});
}

absl::Status Run(const op::Fill& op, const KernelArgs& args) {
  const float zero = 0;
  if (!op.value) return nn::Copy(args.context, {&zero, {}}, args.out[0]);
  STRIDER_ASSIGN_OR_RETURN(const Tensor element, op.value->Load());
  return nn::Copy(args.context, Reshaped(element.view(), {}), args.out[0]);
}

absl::Status Run(const op::Range& op, const KernelArgs& args) {
  return WithType(args.out[0].dtype(), [&]<typename T>(T /*zero*/) {
    for (int64_t i = 0; T & value : args.out[0].elements<T>()) {
      value = static_cast<T>(op.start + op.step * i++);
    }
    return absl::OkStatus();
  });
}

void DequantizeInt32(const ConstTensorView& input,
                     const Quantization& quantization,
                     const TensorView& output) {
  const Shape& shape = input.shape();
  const int64_t run =
      quantization.axis ? shape.Stride(*quantization.axis, input.layout()) : 1;
  for (int64_t i = 0; i < shape.num_elements(); ++i) {
    const auto [scale, zero_point] =
        quantization.params[i / run % quantization.params.size()];
    const int64_t steps = int64_t{input.data<int32_t>()[i]} - zero_point;
    output.data<float>()[i] = static_cast<float>(steps) * scale;
  }
}

absl::Status WriteLayerNormStatistics(const KernelArgs& args, float epsilon) {
  STRIDER_RETURN_IF_ERROR(nn::Copy(args.context, args.in[0], args.out[0]));
  const absl::Span<const float> values = args.out[0].elements<float>();
  const int64_t lines = args.out[1].shape().num_elements();
  for (int64_t i = 0; i < lines; ++i) {
    const int64_t length = values.size() / lines;
    const absl::Span<const float> line = values.subspan(i * length, length);
    double sum = 0;
    double squares = 0;
    for (const float value : line) sum += value;
    const double mean = sum / length;
    for (const float value : line) squares += (value - mean) * (value - mean);
    args.out[1].data<float>()[i] = mean;
    if (args.out.size() > 2) {
      args.out[2].data<float>()[i] = 1 / std::sqrt(squares / length + epsilon);
    }
  }
  return absl::OkStatus();
}

}  // namespace strider::model
