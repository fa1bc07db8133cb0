// For .cu files: compiles the kernels of kernel.h for the GPU. Within
// strider::cuda, write for each:
//
//   template const void* EntryOf<MapKernel>();

#ifndef STRIDER_CORE_CUDA_ENTRY_H_
#define STRIDER_CORE_CUDA_ENTRY_H_

#include "strider/core/cuda/kernel.h"

namespace strider::cuda {

struct GpuBlock {
  __device__ int64_t index() const { return blockIdx.x; }
  __device__ int64_t count() const { return gridDim.x; }

  template <typename T>
  __device__ T Load(const T* address) const {
    return *address;
  }
  template <typename T>
  __device__ void Store(T* address, const T& value) const {
    *address = value;
  }

  template <typename T>
  __device__ T& Shared() const {
    __shared__ T shared;
    return shared;
  }

  template <typename Work>
  __device__ void EachThread(Work work) const {
    work(static_cast<int>(threadIdx.x));
    __syncthreads();
  }
};

// Without __grid_constant__, each thread would copy the arguments' arrays.
template <typename Kernel>
__global__ void __launch_bounds__(kBlockThreads)
    Run(const __grid_constant__ Kernel kernel) {
  GpuBlock block;
  kernel.Run(block);
}

template <typename Kernel>
const void* EntryOf() {
  return reinterpret_cast<const void*>(&Run<Kernel>);
}

}  // namespace strider::cuda

#endif  // STRIDER_CORE_CUDA_ENTRY_H_
