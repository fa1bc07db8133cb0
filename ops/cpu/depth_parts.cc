#include "strider/ops/cpu/depth_parts.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "strider/core/arithmetic.h"
#include "strider/core/status_macros.h"
#include "strider/ops/cpu/direct/conv.h"
#include "strider/ops/cpu/direct/cost.h"
#include "strider/ops/cpu/float_packing.h"
#include "strider/ops/cpu/tensor_maps.h"

namespace strider::internal {
namespace {

constexpr int64_t kMostInputs = 768;
constexpr int64_t kStepInputs = 32;

// The part that starts at that input channel.
ConvFilter PartAt(ConvFilter filter, int64_t first) {
  const int64_t inputs = filter.group_inputs;
  filter.group_inputs = std::min(
      inputs - first,
      RoundUp(CeilDiv(inputs, CeilDiv(inputs, kMostInputs)), kStepInputs));
  return filter;
}

}  // namespace

double DepthParts::Cycles(const ConvFilter& filter, const Shape& output,
                          const GemmMethod& method) {
  if (filter.taps() > 1 || filter.groups > 1 ||
      filter.group_inputs <= kMostInputs)
    return std::numeric_limits<double>::infinity();
  const ConvFilter part = PartAt(filter, 0);
  return DirectCycles(part, output, method) *
         static_cast<double>(CeilDiv(filter.group_inputs, part.group_inputs));
}

absl::StatusOr<DepthParts> DepthParts::Pack(const ConvFilter& filter,
                                            const GemmMethod& method,
                                            const float* weights) {
  DepthParts parts;
  for (int64_t first = 0; first < filter.group_inputs;) {
    const ConvFilter part = PartAt(filter, first);
    STRIDER_ASSIGN_OR_RETURN(
        Buffer own,
        Buffer::Allocate(part.out_channels() * part.depth() * sizeof(float)));
    for (int64_t c = 0; c < part.out_channels(); ++c)
      std::copy_n(weights + c * filter.depth() + first, part.depth(),
                  own.data<float>() + c * part.depth());
    STRIDER_ASSIGN_OR_RETURN(PackedFilter packed,
                             PackFloats(part, method, own.data<float>()));
    parts.packed.push_back(std::move(packed));
    first += part.group_inputs;
  }
  return parts;
}

absl::Status RunConv(Context& context, const ConvArgs& args,
                     const DepthParts& parts) {
  if (args.empty()) return absl::OkStatus();
  const int64_t channel_step =
      Volume(args.input, args.pitches.input).channel_step;
  const Pitches pitches = {
      std::max(args.pitches.input, args.filter.group_inputs),
      args.pitches.output};
  int64_t first = 0;
  for (const PackedFilter& packed : parts.packed) {
    const ConvFilter filter = PartAt(args.filter, first);
    Shape shape = args.input.shape();
    shape[1] = filter.group_inputs;
    const ConstTensorView input(
        static_cast<const std::byte*>(args.input.raw_data()) +
            first * channel_step,
        args.input.dtype(), shape, args.input.layout());
    // The first adds the bias and the residual, and the last does all the rest.
    EpilogueArgs epilogue =
        &packed == &parts.packed.back() ? *args.epilogue : EpilogueArgs{};
    epilogue.bias = first == 0 ? args.epilogue->bias : nullptr;
    if (epilogue.before_residual.apply != nullptr)
      epilogue.after_residual = std::exchange(epilogue.before_residual, {});
    STRIDER_RETURN_IF_ERROR(
        RunConv(context,
                {filter, args.conversion, &epilogue, input, args.output,
                 first == 0 ? args.residual : args.output.raw_data(), pitches},
                packed));
    first += filter.group_inputs;
  }
  return absl::OkStatus();
}

}  // namespace strider::internal
