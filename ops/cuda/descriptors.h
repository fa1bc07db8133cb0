// A convolution in cuDNN's terms. None of this needs a GPU.

#ifndef STRIDER_OPS_CUDA_DESCRIPTORS_H_
#define STRIDER_OPS_CUDA_DESCRIPTORS_H_

#include <cudnn.h>

#include <memory>
#include <type_traits>

#include "absl/status/statusor.h"
#include "strider/core/cuda/runtime.h"
#include "strider/core/shape.h"
#include "strider/ops/conv_geometry.h"

namespace strider::cuda {

// For STRIDER_CUDA(), with cuDNN's own account of the failure. Unimplemented
// means that it declines this problem or algorithm, and may take another.
// Unavailable means that the machine or the installation lacks something.
absl::Status StatusOf(cudnnStatus_t status, const char* function);

template <typename Handle, cudnnStatus_t (*kDestroy)(Handle)>
struct CudnnDeleter {
  void operator()(Handle handle) const {
    ReportCleanup(StatusOf(kDestroy(handle), "cudnnDestroy"));
  }
};

template <typename Handle, cudnnStatus_t (*kDestroy)(Handle)>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>,
                              CudnnDeleter<Handle, kDestroy>>;

struct CudnnProblem {
  // The same convolution without padding, of an input that holds it instead.
  CudnnProblem WithPaddingInInput() const;

  internal::ConvFilter filter;  // cuDNN pads opposite sides alike.
  Shape input;
  Layout layout = Layout::kChannelsLast;  // Of every tensor, weights included.
  DType dtype = DType::kFloat32;  // Or int8. The output is always float32.
  bool allow_tf32 = false;
};

struct ConvDescriptors {
  using Tensor = Owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor>;
  using Activation =
      Owned<cudnnActivationDescriptor_t, cudnnDestroyActivationDescriptor>;

  // Fails unless cuDNN arrives at the same output shape as Strider.
  static absl::StatusOr<ConvDescriptors> Create(const CudnnProblem& problem);

  Shape output_shape;
  Tensor input;
  Tensor output;
  Tensor bias;
  Owned<cudnnFilterDescriptor_t, cudnnDestroyFilterDescriptor> weights;
  Owned<cudnnConvolutionDescriptor_t, cudnnDestroyConvolutionDescriptor> conv;
  Activation identity;
  Activation relu;
};

}  // namespace strider::cuda

#endif  // STRIDER_OPS_CUDA_DESCRIPTORS_H_
