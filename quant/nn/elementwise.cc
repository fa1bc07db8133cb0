#include <algorithm>
#include <cmath>
#include <numeric>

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
// A gate walks its task by columns, so the task should fit the first cache.
constexpr int64_t kGateTaskElements = int64_t{1} << 14;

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

SumArgs ArgsFor(const QuantizedInput& a, const QuantizedInput* b,
                const QuantizedOutput& output, const Activation& clamp) {
  const auto steps_to = [&](float real) {
    return Nearest(real, output.values.dtype(), output.params) -
           output.params.zero_point;
  };
  return {.a = static_cast<const uint8_t*>(a.values.raw_data()),
          .b = b != nullptr ? static_cast<const uint8_t*>(b->values.raw_data())
                            : nullptr,
          .output = static_cast<uint8_t*>(output.values.raw_data()),
          .count = output.values.shape().num_elements(),
          .a_coding = CodingFor(a),
          .b_coding = b != nullptr ? CodingFor(*b) : Coding{},
          .output_coding = CodingFor(output),
          .low = steps_to(clamp.min),
          .high = steps_to(clamp.max)};
}

// At most `count` of the elements, from `first`.
SumArgs PartOf(SumArgs args, int64_t first, int64_t count) {
  args.a += first;
  if (args.b != nullptr) args.b += first;
  args.output += first;
  args.count = std::min(count, args.count - first);
  return args;
}

absl::Status CheckFirstTerm(const QuantizedInput& a,
                            const QuantizedOutput& output,
                            const Activation& clamp) {
  STRIDER_RETURN_IF_ERROR(
      CheckQuantized("output", output.values, output.params));
  STRIDER_RETURN_IF_ERROR(CheckTerm(a, output.values));
  return internal::CheckActivation(clamp);
}

// `b` may be null.
absl::Status Combine(Context& context, const char* name,
                     void (*kernel)(const SumArgs&), const QuantizedInput& a,
                     const QuantizedInput* b, const QuantizedOutput& output,
                     const Activation& clamp) {
  STRIDER_RETURN_IF_ERROR(CheckFirstTerm(a, output, clamp));
  if (b != nullptr) STRIDER_RETURN_IF_ERROR(CheckTerm(*b, output.values));
  profiler::Scope scope(name, profiler::Category::kOperator);
  scope.AddInput(a.values);
  if (b != nullptr) scope.AddInput(b->values);
  const SumArgs all = ArgsFor(a, b, output, clamp);
  return context.ParallelFor(
      {.name = name, .tasks = CeilDiv(all.count, kTaskElements)},
      [&](int64_t task, std::byte* /*scratch*/) {
        kernel(PartOf(all, task * kTaskElements, kTaskElements));
      });
}

// The gate's values are repeated for a run of pixels that fill whole vectors.
absl::Status Gate(Context& context, const char* name, const QuantizedInput& a,
                  const QuantizedInput& gate, const QuantizedOutput& output,
                  const Activation& clamp) {
  STRIDER_RETURN_IF_ERROR(CheckFirstTerm(a, output, clamp));
  STRIDER_RETURN_IF_ERROR(CheckQuantized("gate", gate.values, gate.params));
  const Shape& shape = output.values.shape();
  if (shape.rank() != 4 || output.values.layout() != Layout::kChannelsLast ||
      gate.values.shape() != Shape{shape[0], shape[1], 1, 1}) {
    return Invalid(
        "cannot multiply ", shape, " by ", gate.values.shape(),
        ", which must be equal or a gate for each channels-last channel");
  }
  STRIDER_RETURN_IF_ERROR(
      CheckDisjoint("gate", gate.values, "output", output.values));
  profiler::Scope scope(name, profiler::Category::kOperator);
  scope.AddInput(a.values);
  scope.AddInput(gate.values);
  if (shape.num_elements() == 0) return absl::OkStatus();
  const SumArgs all = ArgsFor(a, &gate, output, clamp);
  const int64_t channels = shape[1];
  const int64_t image = all.count / shape[0];
  const int64_t run = std::min(image, std::lcm(channels, kGateRunMultiple));
  const int64_t task_elements = RoundUp(kGateTaskElements, run);
  const int64_t tasks = CeilDiv(image, task_elements);
  const auto& kernels = KernelsFor<Kernels>(context.isa());
  return context.ParallelFor(
      {.name = name, .tasks = shape[0] * tasks, .scratch_bytes = run},
      [&](int64_t task, std::byte* scratch) {
        auto* gates = reinterpret_cast<uint8_t*>(scratch);
        for (int64_t done = 0; done < run; done += channels)
          std::copy_n(all.b + task / tasks * channels, channels, gates + done);
        SumArgs part = all;
        part.b = nullptr;
        part = PartOf(PartOf(part, task / tasks * image, image),
                      task % tasks * task_elements, task_elements);
        const int64_t runs = run % kGateRunMultiple == 0 ? part.count / run : 0;
        SumArgs rest = PartOf(part, runs * run, run);
        part.b = rest.b = gates;
        part.count = run;
        if (runs > 0) kernels.gate(part, runs);
        kernels.product(rest);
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
  return Combine(context, "quantized::add",
                 KernelsFor<Kernels>(context.isa()).sum, a, &b, output, clamp);
}

absl::Status Multiply(Context& context, const QuantizedInput& a,
                      const QuantizedInput& b, const QuantizedOutput& output,
                      const Activation& clamp) {
  constexpr const char* kName = "quantized::mul";
  if (a.values.shape() != b.values.shape())
    return Gate(context, kName, a, b, output, clamp);
  return Combine(context, kName, KernelsFor<Kernels>(context.isa()).product, a,
                 &b, output, clamp);
}

absl::Status LookUp(Context& context, const Table& table,
                    const ConstTensorView& input, const TensorView& output) {
  constexpr const char* kName = "quantized::look_up";
  STRIDER_RETURN_IF_ERROR(CheckFirstTerm({input, {}}, {output, {}}, {}));
  profiler::Scope scope(kName, profiler::Category::kOperator);
  scope.AddInput(input);
  const SumArgs all = ArgsFor({input, {}}, nullptr, {output, {}}, {});
  const auto kernel = KernelsFor<Kernels>(context.isa()).look_up;
  return context.ParallelFor(
      {.name = kName, .tasks = CeilDiv(all.count, kTaskElements)},
      [&](int64_t task, std::byte* /*scratch*/) {
        const SumArgs part = PartOf(all, task * kTaskElements, kTaskElements);
        kernel(table.data(), part.a, part.output, part.count);
      });
}

absl::Status Requantize(Context& context, const QuantizedInput& input,
                        const QuantizedOutput& output,
                        const Activation& clamp) {
  return Combine(context, "quantized::requantize",
                 KernelsFor<Kernels>(context.isa()).sum, input, nullptr, output,
                 clamp);
}

}  // namespace strider::int8
