#include "strider/core/cuda/entry.h"
#include "strider/observers/cuda/kernels.h"

namespace strider::cuda {

template const void* EntryOf<ScanKernel<1>>();
template const void* EntryOf<ScanKernel<4>>();
template const void* EntryOf<FoldKernel>();

}  // namespace strider::cuda
