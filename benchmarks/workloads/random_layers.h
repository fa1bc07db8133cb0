// Plausible layers that nobody has tuned for, to find slow shapes with.

#ifndef STRIDER_BENCHMARKS_WORKLOADS_RANDOM_LAYERS_H_
#define STRIDER_BENCHMARKS_WORKLOADS_RANDOM_LAYERS_H_

#include <cstdint>
#include <vector>

#include "strider/benchmarks/workloads/layer.h"

namespace strider::bench {

// A hundred valid layers with different names, the same for a seed on any
// machine. Each takes from microseconds to a few milliseconds.
std::vector<Layer> RandomLayers(uint64_t seed);

}  // namespace strider::bench

#endif  // STRIDER_BENCHMARKS_WORKLOADS_RANDOM_LAYERS_H_
