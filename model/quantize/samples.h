// Inputs of a model, made one at a time so that any number fit in memory.

#ifndef STRIDER_MODEL_QUANTIZE_SAMPLES_H_
#define STRIDER_MODEL_QUANTIZE_SAMPLES_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/tensor.h"

namespace strider::model {

struct Samples {
  int64_t count = 0;
  // A tensor for each input of the model. Shapes may vary where the model's
  // axes are open. If all have a first axis of 1, they are stacked to any batch
  // size that the model fixes. It may be asked for the same index again.
  std::function<absl::StatusOr<std::vector<Tensor>>(int64_t index)> read;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_SAMPLES_H_
