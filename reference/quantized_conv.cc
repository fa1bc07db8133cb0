#include "strider/reference/quantized_conv.h"

#include <cmath>
#include <cstdlib>
#include <iterator>

#include "absl/strings/str_format.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"

namespace strider::reference {
namespace {

bool IsByte(DType dtype) {
  return dtype == DType::kUInt8 || dtype == DType::kInt8;
}

absl::StatusOr<Geometry> GeometryOf(const QuantizedConv& conv,
                                    const ConstTensorView& output,
                                    bool reals = false) {
  if (!IsByte(conv.input.dtype()) ||
      !(reals ? output.dtype() == DType::kFloat32 : IsByte(output.dtype())) ||
      conv.weights.dtype() != DType::kInt8 ||
      (conv.bias && conv.bias->dtype() != DType::kFloat32) ||
      (conv.residual && !IsByte(conv.residual->dtype()))) {
    return Invalid(
        "activations must be uint8 or int8, weights int8 and the bias float32");
  }
  STRIDER_ASSIGN_OR_RETURN(
      const Geometry geometry,
      Geometry::Create(conv.options, conv.input, conv.weights, conv.bias,
                       conv.residual, output.shape()));
  if (std::ssize(conv.quantization.params) !=
      (conv.quantization.axis ? conv.weights.shape()[geometry.weight_axis()]
                              : 1)) {
    return Invalid(
        "the weights need one scale, or one for each output channel");
  }
  return geometry;
}

int ValueAt(const ConstTensorView& tensor, const Index& at) {
  const int64_t offset = Offsets(tensor).Of(at);
  if (tensor.dtype() == DType::kUInt8) return tensor.data<uint8_t>()[offset];
  return tensor.data<int8_t>()[offset];
}

// Padding holds the input's zero point, so it adds nothing.
template <typename T>
int64_t Sum(const QuantizedConv& conv, const Geometry& geometry,
            const Index& at, int64_t weight_zero) {
  const T* input = conv.input.data<T>();
  const int8_t* weights = conv.weights.data<int8_t>();
  const int64_t input_zero = conv.input_params.zero_point;
  int64_t sum = 0;
  geometry.ForEachProduct(at, [&](int64_t x, int64_t w) {
    sum += (input[x] - input_zero) * (weights[w] - weight_zero);
  });
  return sum;
}

struct Terms {
  float sum;
  float p;
  float bias;
};

Terms TermsAt(const QuantizedConv& conv, const Geometry& geometry,
              const Index& at) {
  const QParams& weight =
      conv.quantization
          .params[conv.quantization.axis ? geometry.WeightChannel(at.channel)
                                         : 0];
  const auto sum = static_cast<float>(
      conv.input.dtype() == DType::kUInt8
          ? Sum<uint8_t>(conv, geometry, at, weight.zero_point)
          : Sum<int8_t>(conv, geometry, at, weight.zero_point));
  const float p = conv.input_params.scale * weight.scale;
  const float bias = conv.bias ? conv.bias->data<float>()[at.channel] : 0.0F;
  return {sum, p, bias};
}

int Evaluate(const QuantizedConv& conv, const Geometry& geometry,
             const Index& at, DType output_type) {
  const auto [sum, p, bias] = TermsAt(conv, geometry, at);
  const auto [sy, zy] = conv.output_params;

  float v = 0;
  if (conv.residual) {
    const auto [sa, za] = conv.residual_params;
    const auto a = static_cast<float>(ValueAt(*conv.residual, at) - za);
    v = (sum * p + bias + sa * a) / sy;
  } else {
    v = (sum + bias / p) * (p / sy);
  }
  const int qmin = output_type == DType::kUInt8 ? 0 : -128;
  const double y = static_cast<double>(std::nearbyint(v)) + zy;
  return static_cast<int>(
      std::fmin(std::fmax(y, conv.relu ? zy : qmin), qmin + 255));
}

}  // namespace

absl::Status Compute(const QuantizedConv& conv, const TensorView& output) {
  STRIDER_ASSIGN_OR_RETURN(const Geometry geometry, GeometryOf(conv, output));
  const Offsets offsets(output);
  // Either type's values have the same low byte.
  auto* bytes = static_cast<uint8_t*>(output.raw_data());
  ForEachIndex(output.shape(), {}, [&](const Index& at) {
    bytes[offsets.Of(at)] =
        static_cast<uint8_t>(Evaluate(conv, geometry, at, output.dtype()));
  });
  return absl::OkStatus();
}

absl::Status ComputeReals(const QuantizedConv& conv, const TensorView& output) {
  STRIDER_ASSIGN_OR_RETURN(const Geometry geometry,
                           GeometryOf(conv, output, /*reals=*/true));
  const Offsets offsets(output);
  ForEachIndex(output.shape(), {}, [&](const Index& at) {
    const auto [sum, p, bias] = TermsAt(conv, geometry, at);
    output.data<float>()[offsets.Of(at)] = sum * p + bias;
  });
  return absl::OkStatus();
}

std::string Mismatches::ToString() const {
  if (ok()) return absl::StrFormat("all %d outputs are exact", compared);
  return absl::StrFormat("%d of %d outputs differ; output %s is %d for %d",
                         count, compared, index.ToString(), actual, expected);
}

absl::StatusOr<Mismatches> Compare(const QuantizedConv& conv,
                                   const ConstTensorView& output,
                                   const Sample& sample) {
  STRIDER_ASSIGN_OR_RETURN(const Geometry geometry, GeometryOf(conv, output));
  Mismatches result;
  ForEachIndex(output.shape(), sample, [&](const Index& at) {
    const int expected = Evaluate(conv, geometry, at, output.dtype());
    const int actual = ValueAt(output, at);
    const int steps = std::abs(actual - expected);
    ++result.compared;
    if (steps != 0) ++result.count;
    if (steps > result.worst_steps) {
      result = {result.compared, result.count, steps, at, actual, expected};
    }
  });
  return result;
}

}  // namespace strider::reference
