// Descriptors need no GPU, so they stay the real cuDNN's, which checks them.
// These only count them, and let a call fail.

#include <cudnn.h>
#include <dlfcn.h>

#include "strider/tests/cuda/double/machine.h"

namespace {

using strider::test::Machine;

// `held` is the change in the number of descriptors.
template <typename... Arguments>
cudnnStatus_t Forward(const char* function, int held, Arguments... arguments) {
  Machine& machine = Machine::Get();
  const std::lock_guard lock(machine.mutex);
  if (held >= 0 && machine.Fails(function)) return CUDNN_STATUS_INTERNAL_ERROR;
  const cudnnStatus_t status =
      reinterpret_cast<cudnnStatus_t (*)(Arguments...)>(
          dlsym(RTLD_NEXT, function))(arguments...);
  if (status == CUDNN_STATUS_SUCCESS) {
    machine.Hold("descriptor", held);
  } else {
    machine.Violate(std::string("the real cuDNN refused ") + function);
  }
  return status;
}

}  // namespace

// NOLINTBEGIN(readability-*, bugprone-macro-parentheses): names are cuDNN's.

#define COUNT_DESCRIPTORS(Kind)                                               \
  cudnnStatus_t cudnnCreate##Kind##Descriptor(cudnn##Kind##Descriptor_t* d) { \
    return Forward(__func__, 1, d);                                           \
  }                                                                           \
  cudnnStatus_t cudnnDestroy##Kind##Descriptor(cudnn##Kind##Descriptor_t d) { \
    return Forward(__func__, -1, d);                                          \
  }

COUNT_DESCRIPTORS(Tensor)
COUNT_DESCRIPTORS(Filter)
COUNT_DESCRIPTORS(Convolution)
COUNT_DESCRIPTORS(Activation)

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t d,
                                         cudnnTensorFormat_t format,
                                         cudnnDataType_t type, int n, int c,
                                         int h, int w) {
  return Forward(__func__, 0, d, format, type, n, c, h, w);
}

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t d,
                                         cudnnDataType_t type,
                                         cudnnTensorFormat_t format, int k,
                                         int c, int h, int w) {
  return Forward(__func__, 0, d, type, format, k, c, h, w);
}

cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t d,
                                              int pad_h, int pad_w, int u,
                                              int v, int dilation_h,
                                              int dilation_w,
                                              cudnnConvolutionMode_t mode,
                                              cudnnDataType_t type) {
  return Forward(__func__, 0, d, pad_h, pad_w, u, v, dilation_h, dilation_w,
                 mode, type);
}

cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t d,
                                            int groups) {
  return Forward(__func__, 0, d, groups);
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t d,
                                          cudnnMathType_t math) {
  return Forward(__func__, 0, d, math);
}

cudnnStatus_t cudnnSetActivationDescriptor(cudnnActivationDescriptor_t d,
                                           cudnnActivationMode_t mode,
                                           cudnnNanPropagation_t nan,
                                           double coefficient) {
  return Forward(__func__, 0, d, mode, nan, coefficient);
}

cudnnStatus_t cudnnGetConvolution2dForwardOutputDim(
    cudnnConvolutionDescriptor_t d, cudnnTensorDescriptor_t x,
    cudnnFilterDescriptor_t filter, int* n, int* c, int* h, int* w) {
  return Forward(__func__, 0, d, x, filter, n, c, h, w);
}

// NOLINTEND(readability-*, bugprone-macro-parentheses)
