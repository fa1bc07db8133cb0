#include "strider/ops/cuda/cudnn_conv.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <mutex>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"

namespace strider::cuda {
namespace {

// An algorithm that wants more is passed over.
constexpr size_t kMaxWorkspace = size_t{1} << 30;

constexpr float kOne = 1;
constexpr float kZero = 0;

struct Algorithm {
  cudnnConvolutionFwdAlgo_t id;
  const char* name;
  ConvAlgorithm family;
};

// Not the FFTs, which would spread one NaN or huge value over a whole image.
constexpr Algorithm kAlgorithms[] = {
    {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, "implicit_precomp_gemm",
     ConvAlgorithm::kDirect},
    {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, "implicit_gemm",
     ConvAlgorithm::kDirect},
    {CUDNN_CONVOLUTION_FWD_ALGO_GEMM, "gemm", ConvAlgorithm::kDirect},
    {CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD, "winograd", ConvAlgorithm::kWinograd},
    {CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED, "winograd_nonfused",
     ConvAlgorithm::kWinograd},
};

// A context's handle, which one thread at a time may use, and the workspace
// that all its convolutions share, since they run one after another.
class Session {
 public:
  using Work = absl::FunctionRef<absl::Status(cudnnHandle_t, void* workspace)>;

  ~Session() {
    if (handle_ == nullptr) return;
    // cuDNN frees what the handle holds on the current device.
    ReportCleanup(OnDevice(device_, [&] {
      handle_.reset();
      return absl::OkStatus();
    }));
  }

  static absl::Status Use(Gpu& gpu, size_t workspace_bytes, Work work) {
    auto& session = gpu.Shared<Session>();
    const std::lock_guard lock(session.mutex_);
    return gpu.Use([&]() -> absl::Status {
      STRIDER_RETURN_IF_ERROR(
          session.Provide(gpu, static_cast<int64_t>(workspace_bytes)));
      return work(session.handle_.get(), session.workspace_.data());
    });
  }

 private:
  using Handle = Owned<cudnnHandle_t, cudnnDestroy>;

  absl::Status Provide(Gpu& gpu, int64_t workspace_bytes) {
    if (handle_ == nullptr) {
      cudnnHandle_t created = nullptr;
      STRIDER_RETURN_IF_ERROR(STRIDER_CUDA(cudnnCreate, &created));
      Handle handle(created);
      STRIDER_RETURN_IF_ERROR(
          STRIDER_CUDA(cudnnSetStream, created, gpu.stream()));
      handle_ = std::move(handle);
      device_ = gpu.device().gpu;
    }
    if (workspace_.size() < workspace_bytes) {
      workspace_ = Buffer();  // Never hold the old and the new at once.
      STRIDER_ASSIGN_OR_RETURN(workspace_, gpu.Allocate(workspace_bytes));
    }
    return absl::OkStatus();
  }

  std::mutex mutex_;
  int device_ = 0;
  Handle handle_;
  Buffer workspace_;
};

bool Allows(ConvAlgorithm allowed, const internal::ConvFilter& filter,
            ConvAlgorithm family) {
  if (allowed != ConvAlgorithm::kAuto) return family == allowed;
  // cuDNN has a Winograd for 5x5 too, which is far less accurate.
  return family == ConvAlgorithm::kDirect ||
         (filter.y.kernel == 3 && filter.x.kernel == 3);
}

// Best first. Unlike timing them, this gives the same bits on every run.
absl::StatusOr<std::vector<Algorithm>> Rank(Gpu& gpu,
                                            const ConvDescriptors& conv) {
  // An algorithm may be listed once for each kind of math.
  std::vector<cudnnConvolutionFwdAlgoPerf_t> advice(
      size_t{2} * CUDNN_CONVOLUTION_FWD_ALGO_COUNT);
  int count = 0;
  absl::Status status =
      Session::Use(gpu, 0, [&](cudnnHandle_t handle, void* /*workspace*/) {
        return STRIDER_CUDA(
            cudnnGetConvolutionForwardAlgorithm_v7, handle, conv.input.get(),
            conv.weights.get(), conv.conv.get(), conv.output.get(),
            static_cast<int>(advice.size()), &count, advice.data());
      });
  if (!status.ok() && !absl::IsUnimplemented(status)) return status;
  advice.resize(status.ok() ? count : 0);
  const auto place = [&](const Algorithm& algorithm) {
    return std::find_if(advice.begin(), advice.end(), [&](const auto& entry) {
      return entry.algo == algorithm.id && entry.status == CUDNN_STATUS_SUCCESS;
    });
  };
  std::vector ranked(std::begin(kAlgorithms), std::end(kAlgorithms));
  // Of those that cuDNN does not advise, the one that can fuse comes first.
  const auto rank = [&](const Algorithm& algorithm) {
    return std::tuple(
        place(algorithm),
        algorithm.id != CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM,
        algorithm.id);
  };
  std::sort(ranked.begin(), ranked.end(),
            [&](const Algorithm& a, const Algorithm& b) {
              return rank(a) < rank(b);
            });
  return ranked;
}

// The float that a fill with `byte` makes.
constexpr float Filled(uint8_t byte) {
  return std::bit_cast<float>(byte * 0x01010101U);
}

}  // namespace

absl::StatusOr<CudnnConv> CudnnConv::Create(Gpu& gpu,
                                            const CudnnProblem& problem,
                                            ConvAlgorithm allowed,
                                            const void* weights) {
  STRIDER_ASSIGN_OR_RETURN(ConvDescriptors descriptors,
                           ConvDescriptors::Create(problem));
  CudnnConv conv(problem, std::move(descriptors), weights);
  STRIDER_ASSIGN_OR_RETURN(const std::vector<Algorithm> ranked,
                           Rank(gpu, conv.descriptors_));
  STRIDER_ASSIGN_OR_RETURN(Scratch scratch, conv.AllocateScratch(gpu));
  absl::Status refusal;
  for (const Algorithm& algorithm : ranked) {
    if (!Allows(allowed, problem.filter, algorithm.family)) continue;
    absl::Status status = conv.Try(gpu, algorithm.id, scratch);
    if (status.ok()) return conv;
    if (absl::IsResourceExhausted(status)) {
      refusal = status;
    } else if (absl::IsUnimplemented(status)) {
      refusal.Update(status);
    } else {
      return status;
    }
  }
  if (absl::IsResourceExhausted(refusal)) return refusal;
  return Unsupported("backend cuda finds in cuDNN no ",
                     allowed == ConvAlgorithm::kAuto
                         ? ""
                         : absl::StrCat(internal::NameOf(allowed), " "),
                     "algorithm for weights of ", problem.filter.weight_shape(),
                     " on an input of ", problem.input,
                     refusal.ok() ? "" : ": ", refusal.message());
}

absl::StatusOr<CudnnConv::Scratch> CudnnConv::AllocateScratch(Gpu& gpu) const {
  Scratch scratch;
  STRIDER_ASSIGN_OR_RETURN(
      scratch.zeros,
      gpu.Allocate(problem_.input.num_elements() * SizeOf(problem_.dtype)));
  STRIDER_ASSIGN_OR_RETURN(
      scratch.output,
      gpu.Allocate(output_shape().num_elements() * SizeOf(DType::kFloat32)));
  STRIDER_RETURN_IF_ERROR(
      gpu.Fill(scratch.zeros.data(), 0, scratch.zeros.size()));
  return scratch;
}

absl::Status CudnnConv::Try(Gpu& gpu, cudnnConvolutionFwdAlgo_t algorithm,
                            Scratch& scratch) {
  algorithm_ = algorithm;
  // The heuristics' figure may be for another kind of math than ours.
  STRIDER_RETURN_IF_ERROR(
      Session::Use(gpu, 0, [&](cudnnHandle_t handle, void* /*workspace*/) {
        return STRIDER_CUDA(cudnnGetConvolutionForwardWorkspaceSize, handle,
                            descriptors_.input.get(),
                            descriptors_.weights.get(), descriptors_.conv.get(),
                            descriptors_.output.get(), algorithm_,
                            &workspace_bytes_);
      }));
  if (workspace_bytes_ > kMaxWorkspace) {
    return Unsupported("too large a workspace");
  }
  return Run(gpu, scratch.zeros.data(), scratch.output.data<float>());
}

std::string CudnnConv::Name() const {
  const Algorithm* algorithm =
      std::find_if(std::begin(kAlgorithms), std::end(kAlgorithms),
                   [&](const Algorithm& row) { return row.id == algorithm_; });
  return absl::StrCat(algorithm->name,
                      problem_.dtype == DType::kInt8 ? "_i8"
                      : problem_.allow_tf32          ? "_tf32"
                                                     : "",
                      "/cudnn");
}

absl::StatusOr<bool> CudnnConv::CanFuse(Gpu& gpu, bool relu,
                                        Residual residual) const {
  // cuDNN documents the identity for this algorithm alone.
  if (!relu && algorithm_ != CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM) {
    return false;
  }
  constexpr uint8_t kNan = 0xFF;
  constexpr uint8_t kPositive = 0x40;
  constexpr uint8_t kNegative = 0xC0;  // The larger of the two.
  const bool adds = residual != Residual::kNone;
  STRIDER_ASSIGN_OR_RETURN(Scratch scratch, AllocateScratch(gpu));
  STRIDER_ASSIGN_OR_RETURN(
      Buffer bias, gpu.Allocate(output_shape()[1] * SizeOf(DType::kFloat32)));
  Buffer apart;
  if (residual == Residual::kApart) {
    STRIDER_ASSIGN_OR_RETURN(apart, gpu.Allocate(scratch.output.size()));
  }
  auto* output = scratch.output.data<float>();
  float* addend =
      residual == Residual::kInOutput ? output : apart.data<float>();
  // A ReLU that is a plain maximum would turn the NaN into 0.
  for (const uint8_t byte : {kPositive, kNegative, kNan}) {
    STRIDER_RETURN_IF_ERROR(gpu.Fill(bias.data(), byte, bias.size()));
    // The output's garbage must not be read.
    STRIDER_RETURN_IF_ERROR(gpu.Fill(output, kNan, scratch.output.size()));
    if (adds)
      STRIDER_RETURN_IF_ERROR(
          gpu.Fill(addend, kPositive, scratch.output.size()));
    const absl::Status status =
        RunFused(gpu, scratch.zeros.data(),
                 {bias.data<float>(), adds ? addend : nullptr, relu}, output);
    if (absl::IsUnimplemented(status)) return false;
    STRIDER_RETURN_IF_ERROR(status);
    float first = 0;
    STRIDER_RETURN_IF_ERROR(
        gpu.Copy(output, gpu.device(), &first, Device::Cpu(), sizeof(first)));
    const float sum = Filled(byte) + (adds ? Filled(kPositive) : 0);
    if (std::isnan(sum) ? !std::isnan(first)
                        : first != (relu ? std::max(sum, 0.0F) : sum))
      return false;
  }
  return true;
}

absl::Status CudnnConv::Run(Gpu& gpu, const void* input, float* output) const {
  const ConvDescriptors& d = descriptors_;
  return Session::Use(
      gpu, workspace_bytes_, [&](cudnnHandle_t handle, void* workspace) {
        return STRIDER_CUDA(cudnnConvolutionForward, handle, &kOne,
                            d.input.get(), input, d.weights.get(), weights_,
                            d.conv.get(), algorithm_, workspace,
                            workspace_bytes_, &kZero, d.output.get(), output);
      });
}

absl::Status CudnnConv::RunFused(Gpu& gpu, const void* input,
                                 const Epilogue& epilogue,
                                 float* output) const {
  const ConvDescriptors& d = descriptors_;
  const bool adds = epilogue.residual != nullptr;
  return Session::Use(
      gpu, workspace_bytes_, [&](cudnnHandle_t handle, void* workspace) {
        return STRIDER_CUDA(
            cudnnConvolutionBiasActivationForward, handle, &kOne, d.input.get(),
            input, d.weights.get(), weights_, d.conv.get(), algorithm_,
            workspace, workspace_bytes_, adds ? &kOne : &kZero, d.output.get(),
            adds ? epilogue.residual : output, d.bias.get(), epilogue.bias,
            epilogue.relu ? d.relu.get() : d.identity.get(), d.output.get(),
            output);
      });
}

}  // namespace strider::cuda
