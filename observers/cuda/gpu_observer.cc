#include "strider/observers/cuda/gpu_observer.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "strider/core/cuda/gpu.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"
#include "strider/observers/catalog.h"
#include "strider/observers/channel_geometry.h"
#include "strider/observers/cuda/kernels.h"
#include "strider/profiler/scope.h"

namespace strider {
namespace {

using cuda::Gpu;
using cuda::kBlockThreads;
using cuda::Tally;

constexpr int64_t kTallyBytes = sizeof(Tally);
constexpr int64_t kWarp = 32;

// Fewer would cost a block more in reducing than in reading.
constexpr int64_t kPacketsPerThread = 4;

// As many channels side by side as make a warp read whole stretches of memory.
int LanesFor(int64_t channels, int64_t inner) {
  const int64_t wanted = std::min(channels, CeilDiv(kWarp, inner));
  return static_cast<int>(std::bit_ceil(static_cast<uint64_t>(wanted)));
}

template <int kWidth>
absl::StatusOr<Buffer> Scan(Gpu& gpu, const float* values,
                            const ChannelGeometry& geometry) {
  using Kernel = cuda::ScanKernel<kWidth>;
  const int64_t inner = geometry.inner / kWidth;
  const int lanes = LanesFor(geometry.channels, inner);
  const int64_t tiles = CeilDiv(geometry.channels, lanes);
  STRIDER_ASSIGN_OR_RETURN(const int64_t full_grid, gpu.FullGrid<Kernel>());
  const int64_t parts =
      std::min(std::max<int64_t>(full_grid / tiles, 1),
               CeilDiv(geometry.outer * inner,
                       kPacketsPerThread * (kBlockThreads / lanes)));
  STRIDER_ASSIGN_OR_RETURN(
      Buffer partials, gpu.Allocate(parts * geometry.channels * kTallyBytes));
  STRIDER_RETURN_IF_ERROR(gpu.Launch(
      Kernel{.batch = reinterpret_cast<const typename Kernel::Packet*>(values),
             .outer = geometry.outer,
             .channels = geometry.channels,
             .inner = inner,
             .lanes = lanes,
             .parts = parts,
             .partials = partials.data<Tally>()},
      tiles * parts));
  return partials;
}

bool FormsFours(const float* values, const ChannelGeometry& geometry) {
  return geometry.inner % 4 == 0 &&
         reinterpret_cast<uintptr_t>(values) % (4 * sizeof(float)) == 0;
}

}  // namespace

absl::StatusOr<GpuObserver> GpuObserver::Create(const Context& context,
                                                const Observer& start) {
  if (context.backend() != Backend::kCuda) {
    return Invalid("the context's backend is ", BackendName(context.backend()),
                   " but must be cuda");
  }
  const KindEntry& kind = *Find(kObserverKinds, start.state().kind);
  if (kind.histogram) {
    return Unsupported("the ", kind.name,
                       " observer runs only on the CPU; a GPU has the four "
                       "min/max observers");
  }
  Gpu& gpu = Gpu::Of(context);
  GpuObserver observer(gpu, start.state());
  std::vector<Tally> tallies;
  for (const ValueRange& range : start.state().ranges) {
    tallies.push_back({{range.min, range.max}, 0, 0});
  }
  STRIDER_ASSIGN_OR_RETURN(
      observer.tallies_,
      gpu.Upload(tallies.data(), std::ssize(tallies) * kTallyBytes));
  return observer;
}

absl::Status GpuObserver::Observe(const ConstTensorView& batch) {
  profiler::Scope scope("observe", profiler::Category::kOperator);
  scope.AddInput(batch);
  Gpu& gpu = static_cast<Gpu&>(*gpu_);
  STRIDER_RETURN_IF_ERROR(
      CheckView("the batch", batch, DType::kFloat32, gpu.device()));
  if (batch.shape().num_elements() == 0) return absl::OkStatus();
  const int64_t known_channels = tallies_.size() / kTallyBytes;
  STRIDER_ASSIGN_OR_RETURN(
      const ChannelGeometry geometry,
      ChannelGeometry::Of(batch, start_.kind, start_.options, known_channels));
  const int64_t channels = geometry.channels;

  Buffer first;
  if (known_channels == 0) {
    STRIDER_ASSIGN_OR_RETURN(first, gpu.Allocate(channels * kTallyBytes));
  }
  const auto* values = batch.data<float>();
  STRIDER_ASSIGN_OR_RETURN(const Buffer partials,
                           FormsFours(values, geometry)
                               ? Scan<4>(gpu, values, geometry)
                               : Scan<1>(gpu, values, geometry));
  const int lanes = LanesFor(channels, 1);
  STRIDER_RETURN_IF_ERROR(gpu.Launch(
      cuda::FoldKernel{
          .partials = partials.data<Tally>(),
          .parts = partials.size() / kTallyBytes / channels,
          .channels = channels,
          .lanes = lanes,
          .is_first = known_channels == 0,
          .moving_average = Find(kObserverKinds, start_.kind)->moving_average,
          .weight = start_.options.averaging_constant,
          .state = (known_channels == 0 ? first : tallies_).data<Tally>()},
      CeilDiv(channels, lanes)));
  if (known_channels == 0) tallies_ = std::move(first);
  values_ += batch.shape().num_elements();
  return absl::OkStatus();
}

absl::StatusOr<Observer> GpuObserver::Fetch() const {
  std::vector<Tally> tallies(tallies_.size() / kTallyBytes);
  if (!tallies.empty()) {
    STRIDER_RETURN_IF_ERROR(gpu_->Copy(tallies_.data(), gpu_->device(),
                                       tallies.data(), Device::Cpu(),
                                       tallies_.size()));
  }
  ObserverState state = start_;
  state.ranges.clear();
  state.counts.finite += values_;
  for (const Tally& tally : tallies) {
    state.ranges.push_back({tally.range.min, tally.range.max});
    state.counts.finite -= tally.nan + tally.inf;
    state.counts.nan += tally.nan;
    state.counts.inf += tally.inf;
  }
  return Observer::FromState(std::move(state));
}

}  // namespace strider
