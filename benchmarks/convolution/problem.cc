#include "strider/benchmarks/convolution/problem.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iterator>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "strider/core/cpu.h"
#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"

namespace strider::bench {
namespace {

// SplitMix64. <random> would take longer to fill a batch than to convolve it.
class Random {
 public:
  uint64_t Bits() {
    uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
  }

  // From -1 to 1.
  float Uniform() {
    return static_cast<float>(static_cast<int32_t>(Bits())) * 0x1p-31F;
  }

  // Nearly normal, with a deviation of 1, and never 0: a sum of eight bytes.
  float Bell() {
    int sum = 0;
    const uint64_t bits = Bits();
    for (int i = 0; i < 64; i += 8) sum += static_cast<int>(bits >> i & 0xFF);
    return (static_cast<float>(sum) - 1020.5F) / 209;
  }

 private:
  uint64_t state_ = 0;
};

void FillActivations(Tensor& tensor, int bits, Random& random) {
  for (float& value : tensor.elements<float>()) value = random.Uniform();
  const uint64_t mask = 0x0101010101010101U * ((1U << bits) - 1);
  const absl::Span<uint8_t> bytes = tensor.elements<uint8_t>();
  for (size_t i = 0; i < bytes.size(); i += 8) {
    const uint64_t eight = random.Bits() & mask;
    std::memcpy(&bytes[i], &eight, std::min<size_t>(8, bytes.size() - i));
  }
}

// Scaled so that outputs are about as large as inputs. Int8 weights are these,
// quantized so that each channel's largest becomes ±127.
void FillWeights(Problem& problem, Random& random) {
  const Layer& layer = problem.layer;
  const Shape& shape = problem.weights.shape();
  const int axis = layer.transposed != 0 ? 1 : 0;
  const int64_t channels = shape[axis];
  // A channel's weights lie in runs of this length, between the others'.
  const int64_t run = shape.Stride(axis, Layout::kContiguous);
  const double products =
      layer.operations() / 2 /
      static_cast<double>(problem.output.shape().num_elements());
  const float deviation = 1 / std::sqrt(static_cast<float>(products));
  std::vector<float> filter(shape.num_elements() / channels);
  std::vector<QParams> params;
  for (int64_t k = 0; k < channels; ++k) {
    float largest = 0;
    for (float& value : filter) {
      value = random.Bell() * deviation;
      largest = std::max(largest, std::abs(value));
    }
    const float scale = largest / 127;
    for (int64_t i = 0; i < std::ssize(filter); i += run) {
      const float* from = filter.data() + i;
      const int64_t at = i * channels + k * run;
      if (!problem.settings.int8) {
        std::copy_n(from, run, problem.weights.data<float>() + at);
        continue;
      }
      std::transform(from, from + run, problem.weights.data<int8_t>() + at,
                     [&](float value) {
                       return static_cast<int8_t>(std::rint(value / scale));
                     });
    }
    if (problem.settings.int8) params.push_back({scale, 0});
  }
  problem.weight_quantization =
      Quantization::PerChannel(std::move(params), axis);
}

// Each allocation may succeed and the process still be killed for their sum.
absl::Status CheckFitsInMemory() {
  const int64_t installed = UsableMemoryBytes();
  if (AllocatedBytes() <= installed) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrFormat("the tensors need %d bytes, and this machine has %d",
                      AllocatedBytes(), installed));
}

}  // namespace

absl::StatusOr<Problem> Problem::Create(const Layer& layer,
                                        const Settings& given) {
  Settings settings = given;
  if (layer.contiguous) settings.layout = Layout::kContiguous;
  STRIDER_RETURN_IF_ERROR(layer.Validate());
  const auto activations = [&](const Shape& shape) {
    return Tensor::Allocate(settings.int8 ? DType::kUInt8 : DType::kFloat32,
                            shape, settings.layout);
  };
  STRIDER_ASSIGN_OR_RETURN(Tensor input, activations(layer.input_shape()));
  STRIDER_ASSIGN_OR_RETURN(Tensor output, activations(layer.output_shape()));
  STRIDER_ASSIGN_OR_RETURN(
      Tensor weights,
      Tensor::Allocate(settings.int8 ? DType::kInt8 : DType::kFloat32,
                       layer.weights_shape()));
  STRIDER_ASSIGN_OR_RETURN(Tensor bias,
                           Tensor::Allocate(DType::kFloat32, {layer.k}));
  Problem problem = {
      layer,           settings,         std::move(input), std::move(weights),
      std::move(bias), std::move(output)};
  if (settings.add) {
    STRIDER_ASSIGN_OR_RETURN(problem.residual,
                             activations(layer.output_shape()));
  }
  STRIDER_RETURN_IF_ERROR(CheckFitsInMemory());

  Random random;
  FillWeights(problem, random);
  for (float& b : problem.bias.elements<float>()) b = random.Uniform() / 4;
  FillActivations(problem.input, settings.activation_bits, random);
  if (problem.residual) FillActivations(*problem.residual, 8, random);
  // Inputs span 0 to 1, and outputs about -2 to 2.
  const int largest_input = (1 << settings.activation_bits) - 1;
  problem.input_params = {1 / static_cast<float>(largest_input), 0};
  problem.output_params = {4.0F / 255, settings.relu ? 0 : 128};
  problem.ResetOutput();
  return problem;
}

std::optional<ConstTensorView> Problem::Addend() const {
  if (!settings.add) return std::nullopt;
  return settings.in_place ? output.view() : residual->view();
}

void Problem::ResetOutput() {
  void* bytes = output.view().raw_data();
  if (settings.in_place) {
    std::memcpy(bytes, residual->view().raw_data(), BytesOf(output));
  } else {
    std::memset(bytes, 0xFF, BytesOf(output));  // NaN, or a rare 255.
  }
}

absl::StatusOr<Verdict> Problem::Check(const reference::Sample& sample) const {
  std::optional<ConstTensorView> addend;
  if (residual) addend = residual->view();
  if (settings.int8) {
    STRIDER_ASSIGN_OR_RETURN(const reference::Mismatches result,
                             Compare(AsInt8(addend), output, sample));
    return Verdict{static_cast<double>(result.worst_steps), result.ok(),
                   result.ToString()};
  }
  STRIDER_ASSIGN_OR_RETURN(const reference::Comparison result,
                           Compare(AsFloat(addend), output, sample));
  return Verdict{result.relative_l2,
                 settings.precision == Precision::kFast ? result.ok_for_fast()
                                                        : result.ok(),
                 result.ToString()};
}

reference::Conv Problem::AsFloat(
    const std::optional<ConstTensorView>& addend) const {
  reference::Conv conv = {layer.options(), input, weights, bias.view(), addend};
  if (settings.relu) conv.min = 0;
  return conv;
}

reference::QuantizedConv Problem::AsInt8(
    const std::optional<ConstTensorView>& addend) const {
  return {.options = layer.options(),
          .input = input,
          .input_params = input_params,
          .weights = weights,
          .quantization = weight_quantization,
          .bias = bias.view(),
          .residual = addend,
          .residual_params = output_params,
          .output_params = output_params,
          .relu = settings.relu};
}

}  // namespace strider::bench
