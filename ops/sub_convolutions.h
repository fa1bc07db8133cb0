// Any convolution, as ordinary ones that the native kernels run, whatever the
// element type.
//
// Along an axis of a transposed convolution, the outputs that are a stride
// apart form a phase. They all meet the same taps, so a phase is an ordinary
// convolution at stride 1 with those taps reversed, and no zero is inserted or
// multiplied. Neighbouring phases that read the same inputs run as one
// convolution with more output channels: 2x2 at stride 2 is one 1x1.

#ifndef STRIDER_OPS_SUB_CONVOLUTIONS_H_
#define STRIDER_OPS_SUB_CONVOLUTIONS_H_

#include <array>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv_geometry.h"
#include "strider/ops/convolution_geometry.h"

namespace strider::internal {

// Its output channel c is the whole's c % out_channels(), in the next phase
// each time round; see FilterAxis.
struct SubConvolution {
  ConvFilter filter;
  ConvAlgorithm algorithm;
  // By axis, which of the whole's taps each of its own is: [phase][tap]. Empty
  // if no tap reaches these phases, which then hold only the bias.
  std::array<std::vector<int64_t>, 3> taps;
};

// Between them they write each output once. The first multiplies most.
std::vector<SubConvolution> SubConvolutionsOf(const ConvolutionGeometry& whole);

// From the whole's weights, which are checked and are float32 or int8. They
// come as {output channel, index in channels-last order}.
absl::StatusOr<Tensor> WeightsOf(const SubConvolution& part,
                                 const ConvolutionGeometry& whole,
                                 const ConstTensorView& weights);

}  // namespace strider::internal

#endif  // STRIDER_OPS_SUB_CONVOLUTIONS_H_
