// Where the channels of a batch lie in its memory.

#ifndef STRIDER_OBSERVERS_CHANNEL_GEOMETRY_H_
#define STRIDER_OBSERVERS_CHANNEL_GEOMETRY_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strider/core/errors.h"
#include "strider/core/tensor.h"
#include "strider/observers/catalog.h"

namespace strider {

// Any axis of a dense tensor, in either layout, is the middle one of a
// row-major array of these three positive dimensions.
struct ChannelGeometry {
  // Of a batch that is not empty; per tensor, it is all one channel. Earlier
  // batches had `known_channels`, which is 0 if there were none.
  static absl::StatusOr<ChannelGeometry> Of(const ConstTensorView& batch,
                                            ObserverKind kind,
                                            const ObserverOptions& options,
                                            int64_t known_channels) {
    const Shape& shape = batch.shape();
    if (!Find(kObserverKinds, kind)->per_channel) {
      return ChannelGeometry{1, 1, shape.num_elements()};
    }
    const int ch_axis = options.ch_axis;
    if (ch_axis < -shape.rank() || ch_axis >= shape.rank()) {
      return Invalid("ch_axis is ", ch_axis, " but a batch of shape ", shape,
                     " has ", shape.rank(), " axes");
    }
    const int axis = ch_axis < 0 ? ch_axis + shape.rank() : ch_axis;
    if (known_channels != 0 && shape[axis] != known_channels) {
      return Invalid("a batch of shape ", shape, " has ", shape[axis],
                     " channels on axis ", ch_axis, " but must have ",
                     known_channels, " like the earlier ones");
    }
    const int64_t inner = shape.Stride(axis, batch.layout());
    return ChannelGeometry{shape.num_elements() / (shape[axis] * inner),
                           shape[axis], inner};
  }

  int64_t outer;
  int64_t channels;
  int64_t inner;
};

}  // namespace strider

#endif  // STRIDER_OBSERVERS_CHANNEL_GEOMETRY_H_
