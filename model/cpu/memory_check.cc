#include "strider/model/cpu/memory_check.h"

#include "absl/strings/str_format.h"
#include "strider/core/cpu.h"
#include "strider/core/status_macros.h"

namespace strider::model {

absl::Status CheckFits(double bytes) {
  const auto limit = static_cast<double>(UsableMemoryBytes());
  if (bytes <= limit) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrFormat(
      "the model needs at least %.1f GiB of memory at this input shape, but "
      "there are %.1f GiB",
      bytes / 0x1p30, limit / 0x1p30));
}

absl::StatusOr<Tensor> AllocateIfItFits(DType dtype, const Shape& shape) {
  STRIDER_ASSIGN_OR_RETURN(const int64_t bytes, shape.ByteSize(dtype));
  STRIDER_RETURN_IF_ERROR(CheckFits(1.0 * bytes + AllocatedBytes()));
  return Tensor::Allocate(dtype, shape);
}

}  // namespace strider::model
