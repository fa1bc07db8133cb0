#include "strider/ops/nn/resize.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "strider/core/cuda/gpu.h"
#include "strider/core/status_macros.h"
#include "strider/model/cuda/lowering.h"
#include "strider/ops/cuda/resize_kernel.h"
#include "strider/ops/nn/cpu/resample.h"

namespace strider::model {

using cuda::ResizeKernel;

static_assert(kMaxRank <= ResizeKernel::kMaxRank);

absl::StatusOr<Kernel> LowerGpuResize(const Step& step, const Shape& input,
                                      const Context& context) {
  const Shape& output = step.output_types[0].shape;
  STRIDER_ASSIGN_OR_RETURN(
      const nn::Resize resize,
      nn::Resize::Create(step.As<op::Resize>()->options, input, output));
  const internal::ResizePlan& plan = resize.plan();
  const auto tables = std::make_shared<std::vector<Buffer>>();
  const auto upload =
      [&]<typename T>(const std::vector<T>& table) -> absl::StatusOr<const T*> {
    STRIDER_ASSIGN_OR_RETURN(
        tables->emplace_back(),
        cuda::Gpu::Of(context).Upload(table.data(), table.size() * sizeof(T)));
    return tables->back().data<T>();
  };
  ResizeKernel common = {.count = output.num_elements(),
                         .extrapolation_value = plan.extrapolation_value};
  for (const internal::AxisTaps& taps : plan.axes) {
    ResizeKernel::Axis& axis = common.axes[common.rank++];
    axis = {taps.output, taps.taps, taps.begin, taps.end};
    STRIDER_ASSIGN_OR_RETURN(axis.first, upload(taps.first));
    STRIDER_ASSIGN_OR_RETURN(axis.weights, upload(taps.weights));
  }
  const auto run = [common, tables](const KernelArgs& args) {
    const ConstTensorView& from = args.in[0];
    const TensorView& to = args.out[0];
    ResizeKernel kernel = common;
    kernel.input = from.data<float>();
    kernel.output = to.data<float>();
    for (int a = 0; a < kernel.rank; ++a) {
      kernel.axes[a].input_stride = from.shape().Stride(a, from.layout());
      kernel.axes[a].output_stride = to.shape().Stride(a, to.layout());
    }
    std::ranges::sort(absl::MakeSpan(kernel.axes, kernel.rank), {},
                      &ResizeKernel::Axis::output_stride);
    return cuda::Gpu::Of(args.context).LaunchForEach(kernel, kernel.count);
  };
  return Kernel{run, "resize/cuda"};
}

}  // namespace strider::model
