// The one check of whether a run fits the machine.

#ifndef STRIDER_MODEL_CPU_MEMORY_CHECK_H_
#define STRIDER_MODEL_CPU_MEMORY_CHECK_H_

#include "absl/status/statusor.h"
#include "strider/core/tensor.h"

namespace strider::model {

// A system that overcommits would grant more, and then kill the process.
absl::Status CheckFits(double bytes);

// A contiguous tensor, if it fits beside all that Strider holds already.
absl::StatusOr<Tensor> AllocateIfItFits(DType dtype, const Shape& shape);

}  // namespace strider::model

#endif  // STRIDER_MODEL_CPU_MEMORY_CHECK_H_
