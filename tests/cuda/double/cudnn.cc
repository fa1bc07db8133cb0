// The calls of the double's cuDNN that take a handle.

#include <cudnn.h>

#include <cmath>
#include <cstdio>
#include <cstring>
#include <utility>

#include "strider/tests/cuda/double/convolution.h"
#include "strider/tests/cuda/double/machine.h"

struct cudnnContext {  // NOLINT(readability-identifier-naming)
  int device;
  cudaStream_t stream = nullptr;
};

namespace {

using strider::test::Activity;
using strider::test::DescribedConv;
using strider::test::DescribedTensor;
using strider::test::Machine;
using Fusion = strider::test::MachineSettings::Fusion;

constexpr auto kPrecomputed = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;

thread_local const char* last_error = "";

cudnnStatus_t Bad(const char* rule) {
  Machine::Get().Violate(rule);
  return CUDNN_STATUS_BAD_PARAM;
}

bool Supports(const DescribedConv& conv, cudnnConvolutionFwdAlgo_t algorithm) {
  constexpr std::array kOnes = {1, 1};
  const auto [outputs, inputs, height, width] = conv.w.dims;
  const auto& settings = Machine::Get().settings;
  if (!conv.channels_last && !settings.has_planes) return false;
  if (conv.x.type == CUDNN_DATA_INT8) {
    return settings.has_int8 && algorithm == kPrecomputed &&
           conv.channels_last && conv.dilation == kOnes && inputs % 4 == 0 &&
           outputs / conv.groups % 4 == 0;
  }
  const bool dense = conv.dilation == kOnes && conv.stride == kOnes;
  switch (algorithm) {
    case CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM:
      return true;
    case kPrecomputed:
      return conv.dilation == kOnes;
    case CUDNN_CONVOLUTION_FWD_ALGO_FFT:
      return dense;
    case CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED:
      return dense && height == width && (width == 3 || width == 5);
    default:
      return false;
  }
}

size_t WorkspaceBytes(const DescribedConv& conv,
                      cudnnConvolutionFwdAlgo_t algorithm) {
  if (algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM) return 0;
  return (algorithm == kPrecomputed ? 100 : 1000) + conv.y.bytes() / 3;
}

// What the two calls that convolve have in common.
struct Call {
  cudnnHandle_t handle;
  std::optional<DescribedConv> conv;
  cudnnConvolutionFwdAlgo_t algorithm;
  const void* x;
  const void* w;
  void* y;
  void* workspace;
  size_t workspace_bytes;

  std::byte* Resolve(const void* address, size_t bytes) const {
    if (reinterpret_cast<uintptr_t>(address) % 16 != 0) {
      Bad("a tensor is not aligned to 16 bytes");
      return nullptr;
    }
    return Machine::Get().Resolve(address, bytes, handle->device);
  }

  // `finish(offset, channel, sum, old output)` gives each output.
  cudnnStatus_t Enqueue(
      const char* name,
      const std::function<float(int64_t, int, float, float)>& finish) const {
    Machine& machine = Machine::Get();
    if (!machine.CheckStream(handle->stream)) return CUDNN_STATUS_BAD_PARAM;
    if (!conv) return Bad("the descriptors do not fit each other");
    if (const int status = machine.settings.convolution_status) {
      last_error = "as the test\nhas asked\n";
      return static_cast<cudnnStatus_t>(status);
    }
    if (!Supports(*conv, algorithm)) return CUDNN_STATUS_NOT_SUPPORTED;
    machine.last.channels_last = conv->channels_last;
    machine.last.math = conv->math;
    if (algorithm == CUDNN_CONVOLUTION_FWD_ALGO_FFT ||
        (algorithm == CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED &&
         conv->w.dims[3] == 5)) {
      return Bad("the algorithm is too inexact for Conv2d");
    }
    const size_t needed = WorkspaceBytes(*conv, algorithm);
    if (workspace_bytes < needed) return Bad("the workspace is too short");
    std::byte* scratch =
        needed > 0 ? Resolve(workspace, workspace_bytes) : nullptr;
    const std::byte* input = Resolve(x, conv->x.bytes());
    const std::byte* weights = Resolve(w, conv->w.bytes());
    auto* output = reinterpret_cast<float*>(Resolve(y, conv->y.bytes()));
    if (!input || !weights || !output || (needed > 0 && !scratch)) {
      return CUDNN_STATUS_BAD_PARAM;
    }
    if (x == y) return Bad("the input is the output");
    machine.Enqueue(handle->stream, {Activity::Kind::kDriverKernel, name, 1},
                    [=, conv = *conv] {
                      if (needed > 0) std::memset(scratch, 0xEE, needed);
                      conv.Compute(
                          input, weights, [&](int64_t at, int k, float sum) {
                            output[at] = finish(at, k, sum, output[at]);
                          });
                    });
    return CUDNN_STATUS_SUCCESS;
  }
};

float Scalar(const void* address) {
  return *static_cast<const float*>(address);
}

}  // namespace

#define BEGIN_CALL()                         \
  Machine& machine = Machine::Get();         \
  const std::lock_guard lock(machine.mutex); \
  if (machine.Fails(__func__)) return CUDNN_STATUS_EXECUTION_FAILED

// NOLINTBEGIN(readability-*): the names are cuDNN's.

void cudnnGetLastErrorString(char* message, size_t size) {
  std::snprintf(message, size, "%s", std::exchange(last_error, ""));
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  BEGIN_CALL();
  machine.Hold("cuDNN handle", 1);
  *handle = new cudnnContext{Machine::current_device};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  Machine& machine = Machine::Get();
  const std::lock_guard lock(machine.mutex);
  if (handle->device != Machine::current_device) {
    Bad("a handle was destroyed while another device was current");
  }
  machine.Hold("cuDNN handle", -1);
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  BEGIN_CALL();
  if (stream->device != handle->device) return Bad("another device's stream");
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

// As the real one may, it puts first what must not be used, and gives sizes and
// kinds of math that are not for the descriptor's.
cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(
    cudnnHandle_t, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w,
    cudnnConvolutionDescriptor_t descriptor, cudnnTensorDescriptor_t y,
    int wanted, int* count, cudnnConvolutionFwdAlgoPerf_t* results) {
  BEGIN_CALL();
  const auto conv = DescribedConv::Of(x, w, descriptor, y);
  if (!conv) return Bad("the descriptors do not fit each other");
  *count = 0;
  for (const auto algorithm :
       {CUDNN_CONVOLUTION_FWD_ALGO_FFT, CUDNN_CONVOLUTION_FWD_ALGO_GEMM,
        CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED, kPrecomputed,
        CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM}) {
    if (*count == wanted) break;
    const bool works = Supports(*conv, algorithm);
    results[(*count)++] = {
        .algo = algorithm,
        .status = works ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED,
        .mathType = CUDNN_TENSOR_OP_MATH};
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(
    cudnnHandle_t, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w,
    cudnnConvolutionDescriptor_t descriptor, cudnnTensorDescriptor_t y,
    cudnnConvolutionFwdAlgo_t algorithm, size_t* bytes) {
  BEGIN_CALL();
  const auto conv = DescribedConv::Of(x, w, descriptor, y);
  if (!conv) return Bad("the descriptors do not fit each other");
  if (!Supports(*conv, algorithm)) return CUDNN_STATUS_NOT_SUPPORTED_SHAPE;
  *bytes = WorkspaceBytes(*conv, algorithm);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnConvolutionForward(
    cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t x_desc,
    const void* x, cudnnFilterDescriptor_t w_desc, const void* w,
    cudnnConvolutionDescriptor_t conv, cudnnConvolutionFwdAlgo_t algorithm,
    void* workspace, size_t workspace_bytes, const void* beta,
    cudnnTensorDescriptor_t y_desc, void* y) {
  BEGIN_CALL();
  const Call call = {handle,    DescribedConv::Of(x_desc, w_desc, conv, y_desc),
                     algorithm, x,
                     w,         y,
                     workspace, workspace_bytes};
  return call.Enqueue("double_fprop", [a = Scalar(alpha), b = Scalar(beta)](
                                          int64_t, int, float sum, float old) {
    return b == 0 ? a * sum : a * sum + b * old;
  });
}

cudnnStatus_t cudnnConvolutionBiasActivationForward(
    cudnnHandle_t handle, const void* alpha1, cudnnTensorDescriptor_t x_desc,
    const void* x, cudnnFilterDescriptor_t w_desc, const void* w,
    cudnnConvolutionDescriptor_t conv, cudnnConvolutionFwdAlgo_t algorithm,
    void* workspace, size_t workspace_bytes, const void* alpha2,
    cudnnTensorDescriptor_t z_desc, const void* z,
    cudnnTensorDescriptor_t bias_desc, const void* bias,
    cudnnActivationDescriptor_t activation, cudnnTensorDescriptor_t y_desc,
    void* y) {
  BEGIN_CALL();
  const Fusion fusion = machine.settings.fusion;
  if (fusion == Fusion::kRefused) return CUDNN_STATUS_NOT_SUPPORTED;
  const Call call = {handle,    DescribedConv::Of(x_desc, w_desc, conv, y_desc),
                     algorithm, x,
                     w,         y,
                     workspace, workspace_bytes};
  const auto biases = DescribedTensor::Of(bias_desc);
  cudnnActivationMode_t mode{};
  cudnnNanPropagation_t nan{};
  double unused = 0;
  if (!call.conv || !biases || DescribedTensor::Of(z_desc) != call.conv->y ||
      biases->dims != std::array{1, call.conv->y.dims[1], 1, 1} ||
      cudnnGetActivationDescriptor(activation, &mode, &nan, &unused) !=
          CUDNN_STATUS_SUCCESS) {
    return Bad("the descriptors do not fit each other");
  }
  const bool relu = mode == CUDNN_ACTIVATION_RELU;
  if (!relu &&
      (mode != CUDNN_ACTIVATION_IDENTITY || algorithm != kPrecomputed)) {
    return Bad("the algorithm cannot fuse this activation");
  }
  const auto* addend = reinterpret_cast<float*>(call.Resolve(
      fusion == Fusion::kAddsOnlyTheOutput ? y : z, call.conv->y.bytes()));
  const auto* shift =
      reinterpret_cast<float*>(call.Resolve(bias, biases->bytes()));
  if (addend == nullptr || shift == nullptr) return CUDNN_STATUS_BAD_PARAM;
  const bool keeps_nan =
      nan == CUDNN_PROPAGATE_NAN && fusion != Fusion::kLosesNan;
  return call.Enqueue(
      "double_fused_fprop", [=, a = Scalar(alpha1), b = Scalar(alpha2)](
                                int64_t at, int k, float sum, float) {
        const bool adds = b != 0 || fusion == Fusion::kReadsUnscaledAddend;
        const float value = a * sum + (adds ? b * addend[at] : 0) + shift[k];
        if (!relu || (keeps_nan && std::isnan(value))) return value;
        return std::fmax(value, 0.0F);
      });
}

// NOLINTEND(readability-*)
