#include "strider/ops/cpu/gemm/kernel.h"

#include <algorithm>

namespace strider::internal {

void RunMatMul(const MatMulKernels& kernels, const KernelArgs& args) {
  KernelArgs call = args;
  call.ahead.start = args.weights;  // Even to prefetch null costs a page walk.
  for (int64_t done = 0; done < args.channels; done += call.channels) {
    const int64_t left = args.channels - done;
    const MatMulKernel* kernel = kernels.widest_first;
    while (args.rows > kernel->max_rows ||
           left <= (kernel->panels - 1) * kMatMulPanelWidth)
      ++kernel;
    call.weights = args.weights + done / kMatMulPanelWidth * args.strip_step;
    call.first_channel = args.first_channel + done;
    call.channels = std::min(left, kernel->panels * kMatMulPanelWidth);
    call.destination = args.destination;
    call.destination.output += done * sizeof(float);
    if (call.destination.residual != nullptr)
      call.destination.residual += done * sizeof(float);
    kernel->run(call);
  }
}

}  // namespace strider::internal
