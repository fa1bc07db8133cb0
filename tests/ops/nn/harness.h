// Runs an operator in every way that it can run, against float64 values that
// know nothing of layouts.

#ifndef STRIDER_TESTS_OPS_NN_HARNESS_H_
#define STRIDER_TESTS_OPS_NN_HARNESS_H_

#include <cstdint>
#include <functional>
#include <limits>
#include <random>
#include <vector>

#include "strider/ops/nn/nn.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::test::nn_ops {

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

using Index = std::vector<int64_t>;

// Row-major values.
struct Array {
  // Calls `value` for each index, in order.
  static Array Of(const Index& dims,
                  const std::function<double(const Index&)>& value);

  // The index may have more axes, and is broadcast.
  double At(const Index& index) const;

  Index dims;
  std::vector<double> values;
};

class Random {
 public:
  explicit Random(uint32_t seed) : engine_(seed) {}

  int64_t Int(int64_t min, int64_t max) {
    return min + static_cast<int64_t>(engine_() % (max - min + 1));
  }
  // Small sizes, but for one that may span several vectors.
  Index Dims(int64_t rank);
  // Values that float32 holds exactly.
  Array Values(const Index& dims, double min = -2, double max = 2);

 private:
  std::mt19937 engine_;
};

// `count`, or fewer under an emulator.
int Trials(int count);

// A context of one thread, for tests of errors.
Context& PlainContext();

using Inputs = std::vector<ConstTensorView>;
using Operator =
    std::function<absl::Status(Context&, const Inputs&, const TensorView&)>;

struct Expectation {
  double absolute = 0;  // An output may be off by the sum of the two.
  double relative = 0;
  bool in_place = false;  // Also run with the first input as the output.
  DType dtype = DType::kFloat32;
};

// Tries each instruction set, several mixes of layouts and one and three
// threads, which must agree to the bit. The output is poisoned first, and each
// tensor ends at a guard page in one run and starts at one in the other.
testing::AssertionResult Computes(const Operator& op,
                                  const std::vector<Array>& inputs,
                                  const Array& expected,
                                  const Expectation& expectation = {});

}  // namespace strider::test::nn_ops

#endif  // STRIDER_TESTS_OPS_NN_HARNESS_H_
