// Strider's own operators, through their public interface.

#ifndef STRIDER_BENCHMARKS_CONVOLUTION_NATIVE_H_
#define STRIDER_BENCHMARKS_CONVOLUTION_NATIVE_H_

#include "strider/benchmarks/convolution/backend.h"

namespace strider::bench {

Contenders CreateNative(Problem& problem, Context& context);

}  // namespace strider::bench

#endif  // STRIDER_BENCHMARKS_CONVOLUTION_NATIVE_H_
