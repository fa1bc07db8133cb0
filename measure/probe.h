// Two short loops that show what state a shared machine is in just now.

#ifndef STRIDER_MEASURE_PROBE_H_
#define STRIDER_MEASURE_PROBE_H_

#include <optional>

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/measure/stopwatch.h"

namespace strider {

class Probe {
 public:
  // In bytes a second, of all the threads.
  struct Speeds {
    // Of the nearest cache. It follows the clock, and suffers from a neighbour
    // on the same core much as kernels do, which multiply-adds alone do not.
    double reading = 0;
    // Of data that another thread has just written; 0 with one thread. It falls
    // to a third when threads land on cores that share no cache.
    double exchange = 0;
  };

  // `context` must outlive it.
  explicit Probe(Context& context) : context_(context) {}

  // Takes about 0.2 ms. Within a millisecond it repeats its answer, so that the
  // shortest work between two calls seldom finds its caches disturbed.
  absl::StatusOr<Speeds> Sample();

 private:
  absl::StatusOr<double> TimeReading();
  absl::StatusOr<double> TimeExchange();

  Context& context_;
  Buffer memory_;
  std::optional<Speeds> last_;
  Stopwatch since_last_;
};

}  // namespace strider

#endif  // STRIDER_MEASURE_PROBE_H_
