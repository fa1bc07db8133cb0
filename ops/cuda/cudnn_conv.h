// One convolution of one shape on cuDNN, with the algorithm that runs it. What
// cuDNN supports varies with the GPU and the version, so nothing is assumed:
// each way of calling it is first tried on scratch memory.

#ifndef STRIDER_OPS_CUDA_CUDNN_CONV_H_
#define STRIDER_OPS_CUDA_CUDNN_CONV_H_

#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "strider/core/cuda/gpu.h"
#include "strider/ops/conv_options.h"
#include "strider/ops/cuda/descriptors.h"

namespace strider::cuda {

// Thread-safe. Every pointer is to the device, and aligned to kAlignment.
class CudnnConv {
 public:
  static constexpr uintptr_t kAlignment = 16;

  struct Epilogue {
    const float* bias;
    const float* residual;  // May be null, or the output.
    bool relu;
  };

  enum class Residual { kNone, kInOutput, kApart };

  // Takes the first algorithm that works, in the order of cuDNN's heuristics.
  // Unimplemented if none does. `weights` must outlive the result.
  static absl::StatusOr<CudnnConv> Create(Gpu& gpu, const CudnnProblem& problem,
                                          ConvAlgorithm allowed,
                                          const void* weights);

  const CudnnProblem& problem() const { return problem_; }
  const Shape& output_shape() const { return descriptors_.output_shape; }
  // Such as "implicit_gemm/cudnn".
  std::string Name() const;

  // Whether RunFused() is supported and computes just what Conv2d promises.
  // It waits for the device, so keep the answer.
  absl::StatusOr<bool> CanFuse(Gpu& gpu, bool relu, Residual residual) const;

  // These two only queue their work. After a refusal, nothing is written.
  absl::Status Run(Gpu& gpu, const void* input, float* output) const;
  absl::Status RunFused(Gpu& gpu, const void* input, const Epilogue& epilogue,
                        float* output) const;

 private:
  struct Scratch {
    Buffer zeros;  // An input.
    Buffer output;
  };

  CudnnConv(CudnnProblem problem, ConvDescriptors descriptors,
            const void* weights)
      : problem_(std::move(problem)),
        descriptors_(std::move(descriptors)),
        weights_(weights) {}

  absl::StatusOr<Scratch> AllocateScratch(Gpu& gpu) const;
  absl::Status Try(Gpu& gpu, cudnnConvolutionFwdAlgo_t algorithm,
                   Scratch& scratch);

  CudnnProblem problem_;
  ConvDescriptors descriptors_;
  const void* weights_;
  cudnnConvolutionFwdAlgo_t algorithm_{};
  size_t workspace_bytes_ = 0;
};

}  // namespace strider::cuda

#endif  // STRIDER_OPS_CUDA_CUDNN_CONV_H_
