// The `cuda` cases of //benchmarks:observers. Only --config=cuda links this.

#ifndef STRIDER_BENCHMARKS_GPU_OBSERVERS_H_
#define STRIDER_BENCHMARKS_GPU_OBSERVERS_H_

#include "absl/status/status.h"
#include "benchmark/benchmark.h"
#include "strider/observers/observer.h"

namespace strider {

// An iteration observes `batch`, which is first copied to the GPU, and is timed
// with device events. Fails unless the result is the CPU's.
absl::Status TimeOnGpu(benchmark::State& state, Context& gpu, ObserverKind kind,
                       QScheme qscheme, const ConstTensorView& batch);

}  // namespace strider

#endif  // STRIDER_BENCHMARKS_GPU_OBSERVERS_H_
