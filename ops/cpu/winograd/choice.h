// Whether Winograd's algorithm suits a layer, and in which size.

#ifndef STRIDER_OPS_CPU_WINOGRAD_CHOICE_H_
#define STRIDER_OPS_CPU_WINOGRAD_CHOICE_H_

#include <cstdint>

#include "absl/status/status.h"
#include "strider/core/shape.h"
#include "strider/ops/conv_geometry.h"
#include "strider/ops/conv_options.h"

namespace strider::internal {

// An error that gives the reason if the algorithm cannot compute the filter.
absl::Status CheckWinograd(const ConvFilter& filter);

// Whether the choice for this filter can depend on the input's shape.
bool MayUseWinograd(const ConvFilter& filter, ConvAlgorithm algorithm);

// The side of a square of outputs, 2 or 4, or 0 for direct convolution:
// whichever `algorithm` allows that is estimated to take the fewest cycles.
int ChooseWinogradSide(const ConvFilter& filter, ConvAlgorithm algorithm,
                       const Shape& output, int lanes);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_WINOGRAD_CHOICE_H_
