// QuantizedConv2d on a GPU, through cuDNN.

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <utility>
#include <vector>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/ops/cuda/cudnn_conv.h"
#include "strider/ops/cuda/per_gpu.h"
#include "strider/ops/packing_cache.h"
#include "strider/quant/conv_backend.h"
#include "strider/quant/cuda/kernels.h"
#include "strider/quant/qparams_checks.h"

namespace strider::cuda {
namespace {

using internal::ConvFilter;
using internal::Int8ConvRun;
using internal::Int8Weights;
using internal::PackingCache;
using internal::QuantizedMin;

// Of one step of the output. It leaves room for the roundings that follow.
constexpr double kMaxSumError = 0.125;

// cuDNN's int8 wants each group's channels in fours.
ConvFilter StagedFilter(ConvFilter filter, DType dtype) {
  const int64_t multiple = dtype == DType::kInt8 ? 4 : 1;
  filter.group_inputs = RoundUp(filter.group_inputs, multiple);
  filter.group_outputs = RoundUp(filter.group_outputs, multiple);
  return filter;
}

// The weights less their zero points, channels-last.
template <typename T>
absl::StatusOr<Buffer> UploadWeights(Gpu& gpu, const Int8Weights& weights,
                                     const ConvFilter& staged) {
  const ConvFilter& filter = weights.filter;
  const auto centered = weights.Centered();
  std::vector<T> values(staged.out_channels() * staged.depth());
  for (int64_t c = 0; c < filter.out_channels(); ++c) {
    const int64_t row = c / filter.group_outputs * staged.group_outputs +
                        c % filter.group_outputs;
    for (int64_t tap = 0; tap < filter.taps(); ++tap) {
      T* to = &values[row * staged.depth() + tap * staged.group_inputs];
      for (int64_t i = 0; i < filter.group_inputs; ++i) {
        to[i] = static_cast<T>(centered(c, tap * filter.group_inputs + i));
      }
    }
  }
  return gpu.Upload(values.data(), values.size() * sizeof(T));
}

// The most that float32 can cost any channel's sum, times its weights' scale.
// cuDNN's int8 rounds only the finished sum, and its float32 each addition.
double ScaledSumError(const Int8Weights& weights, DType dtype) {
  constexpr int64_t kExact = 1 << 24;
  const auto centered = weights.Centered();
  const int64_t depth = weights.filter.depth();
  const int64_t roundings = dtype == DType::kInt8 ? 1 : depth;
  double worst = 0;
  for (int64_t c = 0; c < weights.filter.out_channels(); ++c) {
    int64_t largest = 0;
    for (int64_t i = 0; i < depth; ++i) {
      largest += int64_t{128} * std::abs(centered(c, i));
    }
    if (largest <= kExact) continue;
    worst = std::max(worst, static_cast<double>(largest) / kExact * roundings *
                                weights.params(c).scale);
  }
  return worst;
}

class CudaInt8Conv : public internal::Int8Conv {
 public:
  explicit CudaInt8Conv(const Int8Weights& weights) : weights_(weights) {}

  absl::Status Prepare(const Context& context,
                       const Shape& input) const override {
    if (input[0] == 0) return absl::OkStatus();
    return PlanFor(Gpu::Of(context), input).status();
  }

  absl::StatusOr<std::string> KernelName(
      const Context& context, const QuantizedInput& input) const override {
    const Shape& shape = input.values.shape();
    if (shape[0] == 0) return "empty/cudnn";
    STRIDER_ASSIGN_OR_RETURN(const Plan* plan,
                             PlanFor(Gpu::Of(context), shape));
    return plan->conv.Name();
  }

  absl::Status Run(Context& context, const Int8ConvRun& run) const override {
    if (run.kernel_name != nullptr) {
      STRIDER_ASSIGN_OR_RETURN(*run.kernel_name,
                               KernelName(context, run.input));
    }
    const Shape& shape = run.input.values.shape();
    if (shape[0] == 0) return absl::OkStatus();
    Gpu& gpu = Gpu::Of(context);
    STRIDER_ASSIGN_OR_RETURN(const Plan* plan, PlanFor(gpu, shape));
    const double error = plan->uploaded->scaled_sum_error *
                         run.input.params.scale / run.output.params.scale;
    if (error > kMaxSumError) {
      return Unsupported(
          "backend cuda cannot keep this convolution within 1: cuDNN rounds "
          "its sums to float32, which could cost ",
          error, " steps of the output but may cost ", kMaxSumError);
    }
    const CudnnProblem& problem = plan->conv.problem();
    STRIDER_ASSIGN_OR_RETURN(Tensor staged,
                             context.Allocate(problem.dtype, problem.input));
    STRIDER_ASSIGN_OR_RETURN(
        Tensor sums,
        context.Allocate(DType::kFloat32, plan->conv.output_shape()));
    STRIDER_RETURN_IF_ERROR(
        problem.dtype == DType::kInt8
            ? Stage(gpu, problem, run.input, staged.data<int8_t>())
            : Stage(gpu, problem, run.input, staged.data<float>()));
    STRIDER_RETURN_IF_ERROR(
        plan->conv.Run(gpu, staged.view().raw_data(), sums.data<float>()));
    return Requantize(gpu, *plan, sums.data<float>(), run);
  }

 private:
  struct Uploaded {
    Buffer weights;
    Buffer channels;  // ChannelConstants.
    double scaled_sum_error;
  };
  struct Plan {
    CudnnConv conv;
    const Uploaded* uploaded;
  };
  struct Resident {
    PackingCache<DType, Uploaded> uploads;
    // By batch, height and width.
    PackingCache<std::tuple<int64_t, int64_t, int64_t>, Plan> plans;
  };

  absl::StatusOr<Uploaded> Upload(Gpu& gpu, DType dtype) const {
    const ConvFilter staged = StagedFilter(weights_.filter, dtype);
    Uploaded uploaded = {.scaled_sum_error = ScaledSumError(weights_, dtype)};
    STRIDER_ASSIGN_OR_RETURN(uploaded.weights,
                             dtype == DType::kInt8
                                 ? UploadWeights<int8_t>(gpu, weights_, staged)
                                 : UploadWeights<float>(gpu, weights_, staged));
    std::vector<ChannelConstants> channels(weights_.filter.out_channels());
    for (size_t c = 0; c < channels.size(); ++c) {
      channels[c] = {weights_.scales.data<float>()[c],
                     weights_.bias.data<float>()[c],
                     weights_.sums.data<int32_t>()[c]};
    }
    STRIDER_ASSIGN_OR_RETURN(
        uploaded.channels,
        gpu.Upload(channels.data(), channels.size() * sizeof(channels[0])));
    return uploaded;
  }

  absl::StatusOr<Plan> MakePlan(Gpu& gpu, Shape input, DType dtype) const {
    STRIDER_ASSIGN_OR_RETURN(const Uploaded* uploaded,
                             resident_.On(gpu).uploads.Get(
                                 dtype, [&] { return Upload(gpu, dtype); }));
    const ConvFilter staged = StagedFilter(weights_.filter, dtype);
    input[1] = staged.in_channels();
    // The padding is the zero point, and cuDNN's would be 0.
    const CudnnProblem problem =
        CudnnProblem{.filter = staged, .input = input, .dtype = dtype}
            .WithPaddingInInput();
    STRIDER_ASSIGN_OR_RETURN(
        CudnnConv conv, CudnnConv::Create(gpu, problem, ConvAlgorithm::kDirect,
                                          uploaded->weights.data()));
    return Plan{std::move(conv), uploaded};
  }

  // What cuDNN's int8 cannot do runs on the same integers held in floats.
  absl::StatusOr<const Plan*> PlanFor(Gpu& gpu, const Shape& input) const {
    if (weights_.algorithm != ConvAlgorithm::kAuto &&
        weights_.algorithm != ConvAlgorithm::kDirect) {
      return Unsupported(
          "algorithm must be auto or direct for int8 on backend cuda, which "
          "has no exact Winograd or Strassen");
    }
    return resident_.On(gpu).plans.Get({input[0], input[2], input[3]}, [&] {
      if (weights_.centered_fit_int8) {
        absl::StatusOr<Plan> plan = MakePlan(gpu, input, DType::kInt8);
        if (!absl::IsUnimplemented(plan.status())) return plan;
      }
      return MakePlan(gpu, input, DType::kFloat32);
    });
  }

  template <typename T>
  absl::Status Stage(Gpu& gpu, const CudnnProblem& problem,
                     const QuantizedInput& input, T* staged) const {
    const ConvFilter& filter = weights_.filter;
    const StageKernel<T> kernel = {
        .input = static_cast<const uint8_t*>(input.values.raw_data()),
        .strides = StridesOf(input.values),
        .least = QuantizedMin(input.values.dtype()),
        .zero_point = input.params.zero_point,
        .height = input.values.shape()[2],
        .width = input.values.shape()[3],
        .top = filter.y.pad_before,
        .left = filter.x.pad_before,
        .groups = filter.groups,
        .group_size = filter.group_inputs,
        .staged = staged,
        .staged_height = problem.input[2],
        .staged_width = problem.input[3],
        .staged_group_size = problem.filter.group_inputs,
        .count = problem.input.num_elements()};
    return gpu.LaunchForEach(kernel, kernel.count);
  }

  absl::Status Requantize(Gpu& gpu, const Plan& plan, const float* sums,
                          const Int8ConvRun& run) const {
    const auto& [output, params] = run.output;
    const int32_t least = QuantizedMin(output.dtype()) - params.zero_point;
    RequantizeKernel kernel = {
        .sums = sums,
        .staged_group_size = plan.conv.problem().filter.group_outputs,
        .staged_zero_point = run.input.params.zero_point -
                             QuantizedMin(run.input.values.dtype()) - 128,
        .channels = plan.uploaded->channels.data<ChannelConstants>(),
        .input_scale = run.input.params.scale,
        .output = static_cast<uint8_t*>(output.raw_data()),
        .strides = StridesOf(output),
        .height = output.shape()[2],
        .width = output.shape()[3],
        .groups = weights_.filter.groups,
        .group_size = weights_.filter.group_outputs,
        .count = output.shape().num_elements(),
        .output_scale = params.scale,
        .output_zero_point = params.zero_point,
        .low = static_cast<float>(run.post.relu ? 0 : least),
        .high = static_cast<float>(least + 255)};
    if (const std::optional<QuantizedInput>& residual = run.post.residual) {
      kernel.residual =
          static_cast<const uint8_t*>(residual->values.raw_data());
      kernel.residual_scale = residual->params.scale;
      kernel.residual_zero_point = residual->params.zero_point;
      kernel.residual_least = QuantizedMin(residual->values.dtype());
    }
    return gpu.LaunchForEach(kernel, kernel.count);
  }

  const Int8Weights& weights_;
  mutable PerGpu<Resident> resident_;
};

}  // namespace
}  // namespace strider::cuda

namespace strider::internal {

absl::StatusOr<std::unique_ptr<Int8Conv>> MakeCudaInt8Conv(
    const Int8Weights& weights) {
  return std::make_unique<cuda::CudaInt8Conv>(weights);
}

}  // namespace strider::internal
