#include <algorithm>
#include <cmath>

#include "strider/core/arithmetic.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"
#include "strider/ops/nn/cpu/checks.h"
#include "strider/profiler/scope.h"
#include "strider/quant/nn/kernels.h"
#include "strider/quant/nn/nn.h"
#include "strider/quant/qparams_checks.h"

namespace strider::int8 {
namespace {

using internal::CheckQuantized;
using internal::QuantizedMin;

constexpr int64_t kTaskElements = int64_t{1} << 15;

template <typename Quantized>
Coding CodingFor(const Quantized& tensor) {
  return CodingOf(tensor.params.scale, tensor.params.zero_point,
                  QuantizedMin(tensor.values.dtype()));
}

absl::Status CheckTerm(const QuantizedInput& term, const TensorView& output) {
  STRIDER_RETURN_IF_ERROR(CheckQuantized("input", term.values, term.params));
  STRIDER_RETURN_IF_ERROR(
      CheckSameArrangement("output", output, "input", term.values));
  if (term.values.raw_data() == output.raw_data()) return absl::OkStatus();
  return CheckDisjoint("input", term.values, "output", output);
}

// `b` may be null.
absl::Status Sum(Context& context, const char* name, const QuantizedInput& a,
                 const QuantizedInput* b, const QuantizedOutput& output,
                 const Activation& clamp) {
  const TensorView& values = output.values;
  STRIDER_RETURN_IF_ERROR(CheckQuantized("output", values, output.params));
  STRIDER_RETURN_IF_ERROR(CheckTerm(a, values));
  if (b != nullptr) STRIDER_RETURN_IF_ERROR(CheckTerm(*b, values));
  STRIDER_RETURN_IF_ERROR(internal::CheckActivation(clamp));
  profiler::Scope scope(name, profiler::Category::kOperator);
  scope.AddInput(a.values);
  if (b != nullptr) scope.AddInput(b->values);

  const auto steps_to = [&](float real) {
    return Nearest(real, values.dtype(), output.params) -
           output.params.zero_point;
  };
  const int64_t count = values.shape().num_elements();
  const auto kernel = KernelsFor<Kernels>(context.isa()).sum;
  return context.ParallelFor(
      {.name = name, .tasks = CeilDiv(count, kTaskElements)},
      [&](int64_t task, std::byte* /*scratch*/) {
        const int64_t first = task * kTaskElements;
        const auto bytes_of = [&](const QuantizedInput& term) {
          return static_cast<const uint8_t*>(term.values.raw_data()) + first;
        };
        kernel({.a = bytes_of(a),
                .b = b != nullptr ? bytes_of(*b) : nullptr,
                .output = static_cast<uint8_t*>(values.raw_data()) + first,
                .count = std::min(kTaskElements, count - first),
                .a_coding = CodingFor(a),
                .b_coding = b != nullptr ? CodingFor(*b) : Coding{},
                .output_coding = CodingFor(output),
                .low = steps_to(clamp.min),
                .high = steps_to(clamp.max)});
      });
}

}  // namespace

int32_t Nearest(float real, DType dtype, const QParams& params) {
  const float steps = real / params.scale;
  if (std::isnan(steps)) return params.zero_point;
  const auto low = static_cast<float>(QuantizedMin(dtype) - params.zero_point);
  return static_cast<int32_t>(std::rint(std::clamp(steps, low, low + 255))) +
         params.zero_point;
}

absl::Status Add(Context& context, const QuantizedInput& a,
                 const QuantizedInput& b, const QuantizedOutput& output,
                 const Activation& clamp) {
  return Sum(context, "quantized::add", a, &b, output, clamp);
}

absl::Status Requantize(Context& context, const QuantizedInput& input,
                        const QuantizedOutput& output,
                        const Activation& clamp) {
  return Sum(context, "quantized::requantize", input, nullptr, output, clamp);
}

}  // namespace strider::int8
