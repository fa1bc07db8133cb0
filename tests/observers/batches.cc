#include "strider/tests/observers/batches.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "gtest/gtest.h"
#include "strider/tests/support/guarded_tensor.h"

namespace strider::test {
namespace {

double Draw(const std::string& distribution, std::mt19937& random) {
  const auto next = [&] {
    return static_cast<double>(random() >> 8) * 0x1p-24;
  };
  const double uniform = next();
  double normal = -6;
  for (int i = 0; i < 12; ++i) normal += next();
  if (distribution == "uniform") return 4 * uniform - 1;
  if (distribution == "normal") return normal;
  if (distribution == "heavy") return normal / std::sqrt(1 - uniform);
  if (distribution == "one_sided") return std::max(normal, 0.0);
  if (distribution == "negative") return -1 - uniform;
  EXPECT_EQ(distribution, "constant");
  return 1.5;
}

}  // namespace

std::vector<Batch> DrawBatches(const std::string& distribution,
                               const Shape& shape, int seed) {
  std::mt19937 random(seed);
  std::vector<Batch> batches;
  for (const double gain : {1.0, 1.5, 0.5, 2.25}) {
    std::vector<float> values(shape.num_elements());
    const double factor = distribution == "constant" ? 1 : gain;
    for (float& value : values) {
      value = static_cast<float>(Draw(distribution, random) * factor);
    }
    batches.push_back({std::move(values), shape});
  }
  return batches;
}

std::vector<Context>& AllContexts() {
  static std::vector<Context> contexts = [] {
    std::vector<Context> all;
    for (const Isa isa : SupportedIsas()) {
      for (const int threads : {1, 2, 5}) {
        all.push_back(
            Context::Create({.threads = threads, .isa = isa}).value());
      }
    }
    return all;
  }();
  return contexts;
}

Observer Observed(ObserverKind kind, const ObserverOptions& options,
                  const std::vector<Batch>& batches, Context& context) {
  Observer observer = Observer::Create(kind, options).value();
  const GuardStarts guard(context.threads() == 2);
  for (const Batch& batch : batches) {
    const GuardedTensor guarded(batch.view(), batch.layout);
    EXPECT_EQ(observer.Observe(context, guarded.view()), absl::OkStatus());
  }
  return observer;
}

}  // namespace strider::test
