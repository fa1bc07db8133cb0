// Weights, transformed and packed for one scheme.

#ifndef STRIDER_OPS_CPU_FAST_CONV_FILTER_H_
#define STRIDER_OPS_CPU_FAST_CONV_FILTER_H_

#include <array>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strider/core/arithmetic.h"
#include "strider/core/context.h"
#include "strider/core/memory.h"
#include "strider/ops/conv_geometry.h"
#include "strider/ops/cpu/conv_args.h"
#include "strider/ops/cpu/fast_conv/kernels.h"
#include "strider/ops/cpu/gemm/kernel.h"

namespace strider::internal {

// The sizes of the product at each position, for each group. In 3-D its inputs
// are those of each tap along the depth in turn, in whole vectors.
struct ProductShape {
  ProductShape(const ConvFilter& filter, const Scheme& scheme,
               const FastConvKernels& kernels)
      : inputs(filter.group_inputs / scheme.parts()),
        outputs(filter.group_outputs / scheme.parts()),
        lanes(kernels.lanes),
        input_lanes(kernels.integer ? 2 * lanes : lanes),
        slice_vectors(CeilDiv(inputs, input_lanes)),
        input_vectors(filter.z.kernel * slice_vectors),
        output_vectors(CeilDiv(outputs, lanes)),
        vector_bytes(lanes * kLaneBytes),
        vector_weight_bytes(scheme.weight_positions() * input_vectors * lanes *
                            vector_bytes) {}

  // Of a vector of outputs, counted through all the groups.
  int64_t FirstChannel(int64_t vector) const {
    return vector / output_vectors * outputs + vector % output_vectors * lanes;
  }

  int64_t inputs;  // Of one slice.
  int64_t outputs;
  int64_t lanes;
  int64_t input_lanes;
  int64_t slice_vectors;
  int64_t input_vectors;
  int64_t output_vectors;
  int64_t vector_bytes;
  int64_t vector_weight_bytes;  // For one vector of outputs, at all positions.
};

struct FastConvFilter {
  // `weights` are channels-last. SchemeChoice has allowed the scheme.
  static absl::StatusOr<FastConvFilter> Pack(const ConvFilter& filter,
                                             const Scheme& scheme,
                                             const FastConvKernels& kernels,
                                             const float* weights);
  // The weights less their channel's zero point must pass IntegerFormFits().
  static absl::StatusOr<FastConvFilter> Pack(const ConvFilter& filter,
                                             const Scheme& scheme,
                                             const FastConvKernels& kernels,
                                             const int8_t* weights,
                                             const int32_t* zero_points);

  const Scheme* scheme;  // One of kSchemes.
  const FastConvKernels* kernels;
  ProductShape shape;
  int64_t summed_vectors;  // As in BatchedGemmArgs.
  Buffer weights;          // For each group, as in BatchedGemmArgs.
  std::array<uint8_t, kMaxTileSize> weight_positions;

  float weight_scale = 1;  // For float Winograd: see float_accuracy.h.
  // For float Strassen: the Balance, by which inputs and sums are multiplied.
  Buffer input_scales;
  Buffer output_scales;
};

// Whether the scheme is exact for weights within `max_weight` of their zero
// point whose sums are within `max_sum` of zero.
bool IntegerFormFits(const Scheme& scheme, int64_t max_weight, int64_t max_sum);

// Runs a convolution by the filter's scheme.
// Of the conversion, only the flip and the padding are used.
absl::Status RunConv(Context& context, const ConvArgs& args,
                     const FastConvFilter& packed);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_FAST_CONV_FILTER_H_
