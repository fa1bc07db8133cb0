// Strider's operators on the XNNPACK backend, with the tensors that it likes.

#ifndef STRIDER_BENCHMARKS_CONVOLUTION_XNNPACK_H_
#define STRIDER_BENCHMARKS_CONVOLUTION_XNNPACK_H_

#include "strider/benchmarks/convolution/backend.h"

namespace strider::bench {

Contenders CreateXnnpack(Problem& problem, Context& context);

}  // namespace strider::bench

#endif  // STRIDER_BENCHMARKS_CONVOLUTION_XNNPACK_H_
