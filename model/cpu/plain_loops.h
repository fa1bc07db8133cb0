// The kernels that never take a measurable share of a network's time. Those of
// shape computations nearly always fold into constants of a few elements.

#ifndef STRIDER_MODEL_CPU_PLAIN_LOOPS_H_
#define STRIDER_MODEL_CPU_PLAIN_LOOPS_H_

#include "absl/status/status.h"
#include "strider/model/cpu/kernel.h"

namespace strider::model {

absl::Status Run(op::IntegerBinary op, const KernelArgs& args);
absl::Status Run(op::Cast op, const KernelArgs& args);
absl::Status Run(const op::Fill& op, const KernelArgs& args);
absl::Status Run(const op::Range& op, const KernelArgs& args);

// Layer norm's optional outputs, which serve training. It borrows the first
// output to put the input in row-major order.
absl::Status WriteLayerNormStatistics(const KernelArgs& args, float epsilon);

}  // namespace strider::model

#endif  // STRIDER_MODEL_CPU_PLAIN_LOOPS_H_
