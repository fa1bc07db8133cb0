#include "strider/ops/cuda/descriptors.h"

#include <array>
#include <limits>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"

namespace strider::cuda {
namespace {

using internal::ConvFilter;
using internal::FilterAxis;

template <typename Handle, typename Owner>
absl::Status Make(cudnnStatus_t (*create)(Handle*), Owner& owner) {
  Handle handle = nullptr;
  STRIDER_RETURN_IF_ERROR(StatusOf(create(&handle), "cudnnCreateDescriptor"));
  owner.reset(handle);
  return absl::OkStatus();
}

absl::StatusOr<std::array<int, 4>> DimsOf(const Shape& shape) {
  if (!shape.ByteSize(DType::kFloat32).ok() ||
      shape.num_elements() > std::numeric_limits<int>::max()) {
    return Unsupported(
        "a tensor has shape ", shape,
        " but must have fewer than 2^31 elements for backend cuda");
  }
  return std::array{static_cast<int>(shape[0]), static_cast<int>(shape[1]),
                    static_cast<int>(shape[2]), static_cast<int>(shape[3])};
}

cudnnDataType_t TypeOf(DType dtype) {
  return dtype == DType::kInt8 ? CUDNN_DATA_INT8 : CUDNN_DATA_FLOAT;
}

cudnnTensorFormat_t FormatOf(Layout layout) {
  return layout == Layout::kChannelsLast ? CUDNN_TENSOR_NHWC
                                         : CUDNN_TENSOR_NCHW;
}

absl::Status DescribeTensor(const Shape& shape, DType dtype, Layout layout,
                            ConvDescriptors::Tensor& tensor) {
  STRIDER_ASSIGN_OR_RETURN(const auto dims, DimsOf(shape));
  STRIDER_RETURN_IF_ERROR(Make(cudnnCreateTensorDescriptor, tensor));
  return STRIDER_CUDA(cudnnSetTensor4dDescriptor, tensor.get(),
                      FormatOf(layout), TypeOf(dtype), dims[0], dims[1],
                      dims[2], dims[3]);
}

absl::Status DescribeActivation(cudnnActivationMode_t mode,
                                ConvDescriptors::Activation& activation) {
  STRIDER_RETURN_IF_ERROR(Make(cudnnCreateActivationDescriptor, activation));
  return STRIDER_CUDA(cudnnSetActivationDescriptor, activation.get(), mode,
                      CUDNN_PROPAGATE_NAN, 0);
}

absl::Status DescribeFilter(const CudnnProblem& problem, ConvDescriptors& to) {
  const ConvFilter& filter = problem.filter;
  STRIDER_ASSIGN_OR_RETURN(const auto dims, DimsOf(filter.weight_shape()));
  STRIDER_RETURN_IF_ERROR(Make(cudnnCreateFilterDescriptor, to.weights));
  STRIDER_RETURN_IF_ERROR(STRIDER_CUDA(
      cudnnSetFilter4dDescriptor, to.weights.get(), TypeOf(problem.dtype),
      FormatOf(problem.layout), dims[0], dims[1], dims[2], dims[3]));

  // ConvFilter has checked that each of these fits.
  const auto narrow = [](int64_t value) { return static_cast<int>(value); };
  const bool int8 = problem.dtype == DType::kInt8;
  STRIDER_RETURN_IF_ERROR(Make(cudnnCreateConvolutionDescriptor, to.conv));
  STRIDER_RETURN_IF_ERROR(STRIDER_CUDA(
      cudnnSetConvolution2dDescriptor, to.conv.get(),
      narrow(filter.y.pad_before), narrow(filter.x.pad_before),
      narrow(filter.y.stride), narrow(filter.x.stride),
      narrow(filter.y.dilation), narrow(filter.x.dilation),
      CUDNN_CROSS_CORRELATION, int8 ? CUDNN_DATA_INT32 : CUDNN_DATA_FLOAT));
  STRIDER_RETURN_IF_ERROR(STRIDER_CUDA(cudnnSetConvolutionGroupCount,
                                       to.conv.get(), narrow(filter.groups)));
  // Only the looser ALLOW_CONVERSION would also take floats as float16.
  return STRIDER_CUDA(
      cudnnSetConvolutionMathType, to.conv.get(),
      int8 || problem.allow_tf32 ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH);
}

// A status's category says too little: "not supported" has missing libraries
// too, and "bad parameter" both mistakes and settings that cuDNN merely lacks.
absl::StatusCode CodeOf(cudnnStatus_t status) {
  switch (status) {
    case CUDNN_STATUS_BAD_PARAM:
    case CUDNN_STATUS_NOT_SUPPORTED:
    case CUDNN_STATUS_NOT_SUPPORTED_GRAPH_PATTERN:
    case CUDNN_STATUS_NOT_SUPPORTED_SHAPE:
    case CUDNN_STATUS_NOT_SUPPORTED_DATA_TYPE:
    case CUDNN_STATUS_NOT_SUPPORTED_LAYOUT:
    case CUDNN_STATUS_NOT_SUPPORTED_SHARED_MEMORY_INSUFFICIENT:
    case CUDNN_STATUS_NOT_SUPPORTED_PADDING:
    case CUDNN_STATUS_NOT_SUPPORTED_BAD_LAUNCH_PARAM:
      return absl::StatusCode::kUnimplemented;
    case CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH:
    case CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER:
    case CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDART:
    case CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH:
    case CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING:
    case CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE:
      return absl::StatusCode::kUnavailable;
    case CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED:
    case CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED:
      return absl::StatusCode::kResourceExhausted;
    default:
      return absl::StatusCode::kInternal;
  }
}

absl::Status CheckOutputShape(const ConvDescriptors& descriptors) {
  std::array<int, 4> dims{};
  STRIDER_RETURN_IF_ERROR(STRIDER_CUDA(
      cudnnGetConvolution2dForwardOutputDim, descriptors.conv.get(),
      descriptors.input.get(), descriptors.weights.get(), dims.data(), &dims[1],
      &dims[2], &dims[3]));
  const Shape theirs = {dims[0], dims[1], dims[2], dims[3]};
  if (theirs == descriptors.output_shape) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("cuDNN would write an output of ",
                                          theirs.ToString(), ", not ",
                                          descriptors.output_shape.ToString()));
}

}  // namespace

absl::Status StatusOf(cudnnStatus_t status, const char* function) {
  if (status == CUDNN_STATUS_SUCCESS) return absl::OkStatus();
  char reason[512] = {};
  cudnnGetLastErrorString(reason, sizeof(reason));
  const std::vector<absl::string_view> lines =
      absl::StrSplit(reason, '\n', absl::SkipWhitespace());
  return {CodeOf(status),
          absl::StrCat(function, " failed: ", cudnnGetErrorString(status),
                       lines.empty() ? "" : ": ", absl::StrJoin(lines, "; "))};
}

CudnnProblem CudnnProblem::WithPaddingInInput() const {
  CudnnProblem padded = *this;
  const auto take = [](FilterAxis& axis) {
    return std::exchange(axis.pad_before, 0) + std::exchange(axis.pad_after, 0);
  };
  padded.input[2] += take(padded.filter.y);
  padded.input[3] += take(padded.filter.x);
  return padded;
}

absl::StatusOr<ConvDescriptors> ConvDescriptors::Create(
    const CudnnProblem& problem) {
  ConvDescriptors made;
  const Layout layout = problem.layout;
  STRIDER_RETURN_IF_ERROR(
      DescribeTensor(problem.input, problem.dtype, layout, made.input));
  STRIDER_ASSIGN_OR_RETURN(made.output_shape,
                           problem.filter.OutputShape(problem.input));
  STRIDER_RETURN_IF_ERROR(
      DescribeTensor(made.output_shape, DType::kFloat32, layout, made.output));
  STRIDER_RETURN_IF_ERROR(DescribeTensor({1, made.output_shape[1], 1, 1},
                                         DType::kFloat32, layout, made.bias));
  STRIDER_RETURN_IF_ERROR(DescribeFilter(problem, made));
  STRIDER_RETURN_IF_ERROR(
      DescribeActivation(CUDNN_ACTIVATION_IDENTITY, made.identity));
  STRIDER_RETURN_IF_ERROR(DescribeActivation(CUDNN_ACTIVATION_RELU, made.relu));
  STRIDER_RETURN_IF_ERROR(CheckOutputShape(made));
  return made;
}

}  // namespace strider::cuda
