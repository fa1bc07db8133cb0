#include "strider/benchmarks/gpu_observers.h"

#include "strider/core/backend_state.h"
#include "strider/core/status_macros.h"
#include "strider/core/transfer.h"
#include "strider/core/view_checks.h"
#include "strider/observers/cuda/gpu_observer.h"

namespace strider {

absl::Status TimeOnGpu(benchmark::State& state, Context& gpu, ObserverKind kind,
                       QScheme qscheme, const ConstTensorView& batch) {
  // Between two waits, so that the host can run ahead as it would in use.
  constexpr int kBatches = 10;
  STRIDER_ASSIGN_OR_RETURN(Observer expected,
                           Observer::Create(kind, {.qscheme = qscheme}));
  STRIDER_ASSIGN_OR_RETURN(GpuObserver observer,
                           GpuObserver::Create(gpu, expected));
  STRIDER_ASSIGN_OR_RETURN(const Tensor placed, CopyToDevice(gpu, batch));
  STRIDER_RETURN_IF_ERROR(expected.Observe(gpu, batch));
  STRIDER_RETURN_IF_ERROR(observer.Observe(placed));
  STRIDER_ASSIGN_OR_RETURN(const Observer actual, observer.Fetch());
  if (actual.state() != expected.state()) {
    return absl::DataLossError("the GPU's observer does not match the CPU's");
  }

  const std::unique_ptr<internal::Timer> timer = gpu.backend_state().NewTimer();
  while (state.KeepRunningBatch(kBatches)) {
    STRIDER_RETURN_IF_ERROR(timer->Start(1));
    for (int i = 0; i < kBatches; ++i) {
      STRIDER_RETURN_IF_ERROR(observer.Observe(placed));
    }
    STRIDER_RETURN_IF_ERROR(timer->Lap());
    STRIDER_ASSIGN_OR_RETURN(const std::vector<double> ms,
                             timer->LapMilliseconds());
    state.SetIterationTime(ms[0] / 1000);
  }
  state.SetBytesProcessed(state.iterations() * BytesOf(batch));
  return absl::OkStatus();
}

}  // namespace strider
