#include "strider/core/cuda/entry.h"
#include "strider/ops/cuda/col2im_kernel.h"
#include "strider/ops/cuda/map_kernel.h"
#include "strider/ops/cuda/pool_kernel.h"
#include "strider/ops/cuda/resize_kernel.h"
#include "strider/ops/cuda/softmax_kernel.h"

namespace strider::cuda {

template const void* EntryOf<Col2ImKernel>();
template const void* EntryOf<MapKernel>();
template const void* EntryOf<PoolKernel>();
template const void* EntryOf<ResizeKernel>();
template const void* EntryOf<SoftmaxKernel>();

}  // namespace strider::cuda
