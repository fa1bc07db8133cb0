// Debian builds Google Benchmark with its assertions, so that it warns "Library
// was built as DEBUG", which reads as if it meant the code that is timed.

#ifndef STRIDER_BENCHMARKS_BUILD_NOTE_H_
#define STRIDER_BENCHMARKS_BUILD_NOTE_H_

#include "benchmark/benchmark.h"

namespace strider::bench {

// Call it before the benchmarks run. It prints just above that warning.
inline void ExplainDebugWarning() {
  benchmark::AddCustomContext("warning",
                              "'built as DEBUG' is about the system's Google "
                              "Benchmark, which keeps its assertions, and "
                              "not about Strider's code that it times");
}

}  // namespace strider::bench

#endif  // STRIDER_BENCHMARKS_BUILD_NOTE_H_
