// Gives steps their kernels on the CPU. Convolutions run on the backend of the
// context, which may be XNNPACK.

#ifndef STRIDER_MODEL_CPU_LOWERING_H_
#define STRIDER_MODEL_CPU_LOWERING_H_

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/model/cpu/kernel.h"
#include "strider/model/cpu/weight_store.h"

namespace strider::model {

// Loads and packs any weights that `store` lacks. `inputs` has the types of the
// step's.
absl::StatusOr<Kernel> LowerToCpu(const Step& step,
                                  absl::Span<const TensorType> inputs,
                                  const Context& context, WeightStore& store);

}  // namespace strider::model

#endif  // STRIDER_MODEL_CPU_LOWERING_H_
