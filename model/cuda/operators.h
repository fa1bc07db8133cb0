// The model operators that a GPU has, all for float32.

#ifndef STRIDER_MODEL_CUDA_OPERATORS_H_
#define STRIDER_MODEL_CUDA_OPERATORS_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/model/operators/binding.h"
#include "strider/model/operators/call.h"

namespace strider::model {

using KernelMaker = decltype(Binding::prepare);

struct GpuOperator {
  std::string_view name;
  // The CPU's operator has accepted the call, and made `binding` of it.
  // Unimplemented names a form of the operator that the GPU lacks.
  absl::StatusOr<KernelMaker> (*lower)(Call& call, const Binding& binding);
  // The operators that the passes may have fused into it.
  absl::Span<const std::string_view> absorbs;
};

// Null if there is none.
const GpuOperator* FindGpuOperator(std::string_view name);

KernelMaker UnaryOnGpu(const nn::UnaryFunction& function);

// Into the output's layout.
KernelMaker CopyOnGpu();

}  // namespace strider::model

#endif  // STRIDER_MODEL_CUDA_OPERATORS_H_
