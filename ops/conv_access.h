// What Strider's models may do to a convolution beyond its public methods.

#ifndef STRIDER_OPS_CONV_ACCESS_H_
#define STRIDER_OPS_CONV_ACCESS_H_

#include <functional>

#include "absl/status/statusor.h"
#include "strider/ops/convolution.h"

namespace strider::internal {

struct ConvAccess {
  // Gives the weights that Create() was given.
  using Reload = std::function<absl::StatusOr<Tensor>()>;

  // Frees the copy of the weights that is kept for packing them in other ways,
  // if it is a planar convolution. From then on it calls `reload`, and runs
  // only on the native backend. No other thread may be using it.
  static void ReleaseWeights(const Conv2d& conv, Reload reload);
  static void ReleaseWeights(const Convolution& conv, Reload reload);
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CONV_ACCESS_H_
