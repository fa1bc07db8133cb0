#include "strider/model/cuda/lowering.h"

namespace strider::model {

absl::StatusOr<std::vector<KernelMaker>> LowerToGpu(
    const Analysis& /*analysis*/, const Program& /*program*/) {
  return LinkedBackendNamed(BackendName(Backend::kCuda)).status();
}

Layout GpuImageLayout(const Context& /*context*/, Precision /*precision*/) {
  return Layout::kChannelsLast;
}

}  // namespace strider::model
