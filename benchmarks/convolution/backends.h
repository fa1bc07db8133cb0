// The table of backends.

#ifndef STRIDER_BENCHMARKS_CONVOLUTION_BACKENDS_H_
#define STRIDER_BENCHMARKS_CONVOLUTION_BACKENDS_H_

#include <vector>

#include "strider/benchmarks/convolution/backend.h"

namespace strider::bench {

// All of them, linked or not.
std::vector<Backend> AllBackends();

}  // namespace strider::bench

#endif  // STRIDER_BENCHMARKS_CONVOLUTION_BACKENDS_H_
