// The kernels of the steps that compute on 8-bit integers.

#ifndef STRIDER_MODEL_CPU_INT8_H_
#define STRIDER_MODEL_CPU_INT8_H_

#include "absl/status/statusor.h"
#include "strider/model/cpu/kernel.h"

namespace strider::model {

// A Conv that requantizes, or a Linear that may.
absl::StatusOr<Kernel> LowerInt8Product(const Step& step, TensorType input,
                                        const Context& context);

absl::Status Run(op::Requantize op, const KernelArgs& args);
absl::Status Run(op::Int8Add op, const KernelArgs& args);
absl::Status Run(const op::Int8Average& op, const KernelArgs& args);

}  // namespace strider::model

#endif  // STRIDER_MODEL_CPU_INT8_H_
