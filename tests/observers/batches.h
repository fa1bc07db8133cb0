// Seeded data and contexts for the observers' tests.

#ifndef STRIDER_TESTS_OBSERVERS_BATCHES_H_
#define STRIDER_TESTS_OBSERVERS_BATCHES_H_

#include <string>
#include <vector>

#include "strider/observers/observer.h"

namespace strider::test {

struct Batch {
  ConstTensorView view() const { return {values.data(), shape, layout}; }

  std::vector<float> values;
  Shape shape = {std::ssize(values)};
  Layout layout = Layout::kContiguous;
};

// The four batches that tools/make_observer_golden.py draws, from "uniform",
// "normal", "heavy", "one_sided", "negative" or "constant".
std::vector<Batch> DrawBatches(const std::string& distribution,
                               const Shape& shape, int seed = 1);

// One for each instruction set with each of several thread counts.
std::vector<Context>& AllContexts();

// A new observer that has seen `batches`. Any error fails the test.
Observer Observed(ObserverKind kind, const ObserverOptions& options,
                  const std::vector<Batch>& batches,
                  Context& context = AllContexts().back());

}  // namespace strider::test

#endif  // STRIDER_TESTS_OBSERVERS_BATCHES_H_
