// Strider's operators on the first GPU, with their tensors already there.

#ifndef STRIDER_BENCHMARKS_CONVOLUTION_CUDA_H_
#define STRIDER_BENCHMARKS_CONVOLUTION_CUDA_H_

#include "strider/benchmarks/convolution/backend.h"

namespace strider::bench {

Contenders CreateCuda(Problem& problem, Context& context);

}  // namespace strider::bench

#endif  // STRIDER_BENCHMARKS_CONVOLUTION_CUDA_H_
