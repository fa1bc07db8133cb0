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
  // A tensor for each input of the model, with a first axis of 1 and the same
  // shape in every sample. It may be asked for the same index again.
  std::function<absl::StatusOr<std::vector<Tensor>>(int64_t index)> read;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_SAMPLES_H_
