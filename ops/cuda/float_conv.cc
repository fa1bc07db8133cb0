// Conv2d on a GPU, through cuDNN.

#include <optional>
#include <tuple>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"
#include "strider/ops/conv_backend.h"
#include "strider/ops/cuda/cudnn_conv.h"
#include "strider/ops/cuda/float_math.h"
#include "strider/ops/cuda/map.h"
#include "strider/ops/cuda/per_gpu.h"
#include "strider/ops/packing_cache.h"

namespace strider::cuda {
namespace {

using internal::FilterAxis;
using internal::FloatConvRun;
using internal::FloatWeights;
using internal::PackingCache;

// Some of cuDNN's kernels cannot have a window that is all padding.
bool CudnnPads(const FilterAxis& axis) {
  return axis.pad_before == axis.pad_after && axis.pad_before < axis.span();
}

// Whether cuDNN can take the view as it is, for a tensor in `layout`.
bool Suits(const ConstTensorView& view, Layout layout) {
  const ConstTensorView wanted(view.raw_data(), view.dtype(), view.shape(),
                               layout, view.device());
  return reinterpret_cast<uintptr_t>(view.raw_data()) % CudnnConv::kAlignment ==
             0 &&
         CheckSameArrangement("view", view, "wanted", wanted).ok();
}

class CudaFloatConv : public internal::FloatConv {
 public:
  explicit CudaFloatConv(const FloatWeights& weights) : weights_(weights) {}

  absl::Status Prepare(const Context& context,
                       const Shape& input) const override {
    return KernelName(context, input).status();
  }

  absl::StatusOr<std::string> KernelName(const Context& context,
                                         const Shape& input) const override {
    if (input[0] == 0) return kNothingToRun;
    STRIDER_ASSIGN_OR_RETURN(const Plan* plan,
                             PlanFor(Gpu::Of(context), input));
    return plan->conv.Name();
  }

  absl::Status Run(Context& context, const FloatConvRun& run) const override {
    if (run.input.shape()[0] == 0) {
      if (run.kernel_name != nullptr) *run.kernel_name = kNothingToRun;
      return absl::OkStatus();
    }
    Gpu& gpu = Gpu::Of(context);
    STRIDER_ASSIGN_OR_RETURN(const Plan* plan, PlanFor(gpu, run.input.shape()));
    if (run.kernel_name != nullptr) *run.kernel_name = plan->conv.Name();
    STRIDER_ASSIGN_OR_RETURN(const bool fused, Fuses(gpu, *plan, run));
    STRIDER_ASSIGN_OR_RETURN(const std::optional<Tensor> staged,
                             Stage(context, plan->conv.problem(), run.input));
    const float* input =
        staged ? staged->data<float>() : run.input.data<float>();
    if (fused) {
      const PostOps& post = run.post;
      absl::Status status = plan->conv.RunFused(
          gpu, input,
          {plan->bias, post.residual ? post.residual->data<float>() : nullptr,
           post.activation.min == 0},
          run.output.data<float>());
      // No probe can vouch for these very pointers.
      if (!absl::IsUnimplemented(status)) return status;
    }
    return RunUnfused(context, *plan, input, run);
  }

 private:
  static constexpr char kNothingToRun[] = "empty/cudnn";

  struct Uploaded {
    Buffer weights;
    Buffer bias;
  };
  struct Plan {
    CudnnConv conv;
    const float* bias;
  };
  struct Resident {
    PackingCache<Layout, Uploaded> uploads;
    // By batch, height and width.
    PackingCache<std::tuple<int64_t, int64_t, int64_t>, Plan> plans;
    // By whether there is a ReLU, too.
    PackingCache<std::tuple<const Plan*, bool, CudnnConv::Residual>, bool>
        fusions;
  };

  absl::StatusOr<Uploaded> Upload(Gpu& gpu, Layout layout) const {
    STRIDER_ASSIGN_OR_RETURN(const Tensor values,
                             Tensor::CopyOf(weights_.values, layout));
    const int64_t size = SizeOf(DType::kFloat32);
    Uploaded uploaded;
    STRIDER_ASSIGN_OR_RETURN(
        uploaded.weights,
        gpu.Upload(values.data<float>(), values.shape().num_elements() * size));
    STRIDER_ASSIGN_OR_RETURN(
        uploaded.bias,
        gpu.Upload(weights_.bias.data(), values.shape()[0] * size));
    return uploaded;
  }

  absl::StatusOr<Plan> MakePlan(Gpu& gpu, const Shape& input,
                                Layout layout) const {
    STRIDER_ASSIGN_OR_RETURN(const Uploaded* uploaded,
                             resident_.On(gpu).uploads.Get(
                                 layout, [&] { return Upload(gpu, layout); }));
    CudnnProblem problem = {.filter = weights_.filter,
                            .input = input,
                            .layout = layout,
                            .allow_tf32 = AllowsTf32(gpu, weights_.precision)};
    if (!CudnnPads(problem.filter.y) || !CudnnPads(problem.filter.x)) {
      problem = problem.WithPaddingInInput();
    }
    STRIDER_ASSIGN_OR_RETURN(CudnnConv conv,
                             CudnnConv::Create(gpu, problem, weights_.algorithm,
                                               uploaded->weights.data()));
    return Plan{std::move(conv), uploaded->bias.data<float>()};
  }

  // In the other layout, if cuDNN has nothing for its best.
  absl::StatusOr<const Plan*> PlanFor(Gpu& gpu, const Shape& input) const {
    const Layout layout = BestLayout(gpu, weights_.precision);
    return resident_.On(gpu).plans.Get({input[0], input[2], input[3]}, [&] {
      absl::StatusOr<Plan> plan = MakePlan(gpu, input, layout);
      if (!absl::IsUnimplemented(plan.status())) return plan;
      return MakePlan(gpu, input,
                      layout == Layout::kContiguous ? Layout::kChannelsLast
                                                    : Layout::kContiguous);
    });
  }

  bool HasEpilogue(const PostOps& post) const {
    return weights_.has_bias || post.residual ||
           post.activation.min != Activation().min ||
           post.activation.max != Activation().max;
  }

  absl::StatusOr<bool> Fuses(Gpu& gpu, const Plan& plan,
                             const FloatConvRun& run) const {
    const auto& [residual, clamp, extras] = run.post;
    const Layout layout = plan.conv.problem().layout;
    const bool relu = clamp.min == 0;
    if (!HasEpilogue(run.post) || clamp.max != Activation().max ||
        (!relu && clamp.min != Activation().min) ||
        !Suits(run.output, layout) || (residual && !Suits(*residual, layout))) {
      return false;
    }
    using enum CudnnConv::Residual;
    const CudnnConv::Residual place =
        !residual                                       ? kNone
        : residual->raw_data() == run.output.raw_data() ? kInOutput
                                                        : kApart;
    STRIDER_ASSIGN_OR_RETURN(
        const bool* fuses,
        resident_.On(gpu).fusions.Get({&plan, relu, place}, [&] {
          return plan.conv.CanFuse(gpu, relu, place);
        }));
    return *fuses;
  }

  // A copy of the input as cuDNN needs it, unless it already is so.
  absl::StatusOr<std::optional<Tensor>> Stage(
      const Context& context, const CudnnProblem& problem,
      const ConstTensorView& input) const {
    const bool pads = problem.input != input.shape();
    if (!pads && Suits(input, problem.layout)) return std::nullopt;
    Gpu& gpu = Gpu::Of(context);
    STRIDER_ASSIGN_OR_RETURN(
        Tensor staged,
        context.Allocate(DType::kFloat32, problem.input, problem.layout));
    Strided inside = staged.view();
    if (pads) {
      STRIDER_RETURN_IF_ERROR(
          gpu.Fill(staged.data<float>(), 0,
                   problem.input.num_elements() * SizeOf(DType::kFloat32)));
      inside =
          inside.Narrowed(2, weights_.filter.y.pad_before, input.shape()[2])
              .Narrowed(3, weights_.filter.x.pad_before, input.shape()[3]);
    }
    STRIDER_RETURN_IF_ERROR(Map(gpu, {}, {input}, inside));
    return staged;
  }

  // The plain convolution, and then one pass for all the rest.
  absl::Status RunUnfused(const Context& context, const Plan& plan,
                          const float* input, const FloatConvRun& run) const {
    Gpu& gpu = Gpu::Of(context);
    const auto& [residual, clamp, extras] = run.post;
    const Shape& shape = run.output.shape();
    const Layout layout = plan.conv.problem().layout;
    std::optional<Tensor> apart;
    if (!Suits(run.output, layout) ||
        (residual && residual->raw_data() == run.output.raw_data())) {
      STRIDER_ASSIGN_OR_RETURN(
          apart, context.Allocate(DType::kFloat32, shape, layout));
    }
    const TensorView sums = apart ? apart->view() : run.output;
    STRIDER_RETURN_IF_ERROR(plan.conv.Run(gpu, input, sums.data<float>()));
    if (!apart && !HasEpilogue(run.post)) return absl::OkStatus();
    const Strided bias = Strided::PerChannel(plan.bias, shape[1], shape.rank());
    const Formula formula = {.op = residual ? MapOp::kAddThree : MapOp::kAdd,
                             .min = clamp.min,
                             .max = clamp.max};
    return residual ? Map(gpu, formula, {sums, bias, *residual}, run.output)
                    : Map(gpu, formula, {sums, bias}, run.output);
  }

  const FloatWeights& weights_;
  mutable PerGpu<Resident> resident_;
};

}  // namespace
}  // namespace strider::cuda

namespace strider::internal {

absl::StatusOr<std::unique_ptr<FloatConv>> MakeCudaFloatConv(
    const FloatWeights& weights) {
  return std::make_unique<cuda::CudaFloatConv>(weights);
}

}  // namespace strider::internal
