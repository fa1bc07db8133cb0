// oneDNN at its best, as a peer. Only --config=onednn builds it.

#ifndef STRIDER_BENCHMARKS_CONVOLUTION_ONEDNN_H_
#define STRIDER_BENCHMARKS_CONVOLUTION_ONEDNN_H_

#include "strider/benchmarks/convolution/backend.h"

namespace strider::bench {

Contenders CreateOneDnn(Problem& problem, Context& context);

}  // namespace strider::bench

#endif  // STRIDER_BENCHMARKS_CONVOLUTION_ONEDNN_H_
