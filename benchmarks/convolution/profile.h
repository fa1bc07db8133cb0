// --profile: a trace of the layers that were just timed.

#ifndef STRIDER_BENCHMARKS_CONVOLUTION_PROFILE_H_
#define STRIDER_BENCHMARKS_CONVOLUTION_PROFILE_H_

#include <string>

#include "absl/status/statusor.h"
#include "strider/benchmarks/convolution/flags.h"
#include "strider/benchmarks/convolution/results.h"

namespace strider::bench {

// Writes the trace into the folder of `flags.profile`, and returns its summary.
// A step runs each layer once on each backend, with the kernel in `results`.
absl::StatusOr<std::string> Profile(const Flags& flags, const Results& results,
                                    Context& context);

}  // namespace strider::bench

#endif  // STRIDER_BENCHMARKS_CONVOLUTION_PROFILE_H_
