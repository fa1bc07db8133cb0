#include "strider/core/cuda/entry.h"
#include "strider/ops/cuda/map_kernel.h"
#include "strider/ops/cuda/pool_kernel.h"

namespace strider::cuda {

template const void* EntryOf<MapKernel>();
template const void* EntryOf<PoolKernel>();

}  // namespace strider::cuda
