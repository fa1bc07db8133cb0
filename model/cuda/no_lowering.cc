#include "strider/model/cuda/lowering.h"

namespace strider::model {

absl::StatusOr<std::vector<KernelMaker>> LowerToGpu(
    const Analysis& /*analysis*/, const Program& /*program*/) {
  return LinkedBackendNamed(BackendName(Backend::kCuda)).status();
}

}  // namespace strider::model
