#include "strider/core/cuda/entry.h"
#include "strider/quant/cuda/kernels.h"

namespace strider::cuda {

template const void* EntryOf<StageKernel<int8_t>>();
template const void* EntryOf<StageKernel<float>>();
template const void* EntryOf<RequantizeKernel>();

}  // namespace strider::cuda
