#include "strider/model/cuda/lowering.h"

namespace strider::model {

absl::Status LowerToGpu(const Analysis& /*analysis*/, size_t /*first_copy*/,
                        Program& /*program*/) {
  return LinkedBackendNamed(BackendName(Backend::kCuda)).status();
}

}  // namespace strider::model
