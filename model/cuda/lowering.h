// Gives steps their kernels on a GPU, all for float32. Shapes, costs and the
// planner are the CPU's. Without the CUDA backend no context has a GPU,
// and no_lowering.cc stands in.

#ifndef STRIDER_MODEL_CUDA_LOWERING_H_
#define STRIDER_MODEL_CUDA_LOWERING_H_

#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/analysis/analysis.h"
#include "strider/model/cpu/kernel.h"

namespace strider::model {

// Takes any weights to the device. It refers to its program.
using KernelMaker = std::function<absl::StatusOr<Kernel>(const Context&)>;

// One for each step. Fails, naming them all, if the GPU lacks operators.
absl::StatusOr<std::vector<KernelMaker>> LowerToGpu(const Analysis& analysis,
                                                    const Program& program);

// The layout in which its convolutions need no copies.
Layout GpuImageLayout(const Context& context, Precision precision);

absl::Status CopyOnGpu(Context& context, const ConstTensorView& from,
                       const TensorView& to);

absl::StatusOr<Kernel> LowerGpuResize(const Step& step, const Shape& input,
                                      const Context& context);

// Its kernels for steps with constant weights. All run on Conv2d.
absl::StatusOr<Kernel> LowerGpuConvTranspose(const Step& step,
                                             const Shape& input,
                                             const Context& context);
absl::StatusOr<Kernel> LowerGpuConv(const Step& step, const Shape& input,
                                    const Context& context);
absl::StatusOr<Kernel> LowerGpuLinear(const Step& step, const Shape& input,
                                      const Context& context);

}  // namespace strider::model

#endif  // STRIDER_MODEL_CUDA_LOWERING_H_
