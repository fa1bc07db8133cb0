#include "strider/ops/cpu/direct/depth.h"

#include <algorithm>
#include <numeric>

#include "strider/core/arithmetic.h"
#include "strider/core/memory.h"

namespace strider::internal {
namespace {

using enum GemmKernels::Family;

// The widest of any vector's, in whole lanes.
int64_t BandInputs(const ConvFilter& filter, const GemmKernels& kernels) {
  const int64_t outputs = filter.group_outputs;
  const int64_t last_phase =
      outputs - std::gcd<int64_t>(outputs, kernels.lanes);
  return std::min(filter.in_channels(),
                  RoundUp(InputsOf(filter, {last_phase, kernels.lanes}).size,
                          kLaneBytes / kernels.element_bytes));
}

// The multiple to which a tap's channels are padded. Integers need none, since
// a zero weight cancels whatever they meet.
int64_t ChannelUnit(const GemmKernels& kernels, int64_t inputs) {
  if (kernels.scaled && kernels.family == kAmx)
    return inputs > kernels.step_bytes / 2 ? kernels.step_bytes
                                           : kernels.step_bytes / 2;
  if (kernels.scaled)
    return kernels.turn_steps * kLaneBytes / kernels.element_bytes;
  if (kernels.planes > 1) return kLaneBytes / kernels.element_bytes;
  return kernels.element_bytes == sizeof(float)
             ? kernels.step_bytes / kLaneBytes
             : 1;
}

}  // namespace

Range InputsOf(const ConvFilter& filter, Range outputs) {
  const int64_t first = outputs.begin / filter.group_outputs;
  const int64_t end = CeilDiv(outputs.end(), filter.group_outputs);
  return {first * filter.group_inputs, (end - first) * filter.group_inputs};
}

Depth::Depth(const ConvFilter& filter, const GemmMethod& method) {
  const GemmKernels& kernels = *method.kernels;
  inputs = method.banded ? BandInputs(filter, kernels) : filter.group_inputs;
  element_bytes = kernels.element_bytes;
  if (filter.groups == 1 && filter.x.dilation == 1 && !kernels.scaled)
    run_taps = filter.x.kernel;
  runs = filter.taps() / run_taps;
  const int64_t unit = ChannelUnit(kernels, inputs);
  if (kernels.scaled || inputs % unit != 0) {
    block_elements =
        RoundUp(CeilDiv(inputs, CeilDiv(inputs, kMaxBlockDepth)), unit);
    blocks = CeilDiv(inputs, block_elements);
    block_bytes = block_elements * element_bytes;
  }
  if (kernels.scaled) {
    step_bytes = std::min<int64_t>(kernels.step_bytes, block_bytes);
    block_steps = block_bytes / step_bytes;
    trailer_steps = kernels.trailer_steps;
    // A tile's rows load fastest from whole cache lines.
    block_bytes = block_bytes * kernels.planes +
                  (kernels.family == kAmx ? Buffer::kAlignment
                                          : trailer_steps * kLaneBytes);
    run_bytes = blocks * block_bytes;
    run_steps = blocks * (block_steps + trailer_steps);
    return;
  }
  run_bytes = RoundUp(
      run_taps * (blocks != 0 ? blocks * block_bytes : inputs * element_bytes),
      kLaneBytes);
  run_steps = CeilDiv(run_bytes, kernels.step_bytes);
  step_bytes = kernels.family == kAmx
                   ? RoundUp(CeilDiv(run_bytes, run_steps), kLaneBytes)
                   : kernels.step_bytes;
}

std::vector<int32_t> Depth::Offsets() const {
  std::vector<int32_t> offsets(run_steps);
  for (int64_t step = 0; step < run_steps; ++step) {
    int64_t offset = std::min(step * step_bytes, run_bytes - step_bytes);
    if (block_steps != 0) {
      const int64_t period = block_steps + trailer_steps;
      // AMX's int16s are two planes of bytes.
      const int64_t values =
          block_elements * std::max<int64_t>(element_bytes, sizeof(int16_t));
      offset =
          step / period * block_bytes +
          (IsTrailer(step) ? values + (step % period - block_steps) * kLaneBytes
                           : step % period * step_bytes);
    }
    offsets[step] = static_cast<int32_t>(offset);
  }
  return offsets;
}

std::vector<int32_t> Depth::Sources() const {
  const int64_t per_step = step_bytes / element_bytes;
  const int64_t padded = blocks != 0 ? blocks * block_elements : inputs;
  const std::vector<int32_t> offsets = Offsets();
  std::vector<int32_t> sources(run_steps * per_step, -1);
  for (int64_t step = 0, next = 0; step < run_steps; ++step) {
    if (IsTrailer(step)) continue;
    const int64_t first =
        block_steps != 0 ? next : offsets[step] / element_bytes;
    for (; next < first + per_step; ++next) {
      if (next / padded >= run_taps || next % padded >= inputs) continue;
      sources[step * per_step + next - first] =
          static_cast<int32_t>(next / padded * inputs + next % padded);
    }
  }
  return sources;
}

}  // namespace strider::internal
