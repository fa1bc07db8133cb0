// Float convolution by its definition, in float64, to check the kernels with.
//
//   absl::StatusOr<reference::Comparison> result = reference::Compare(
//       {.options = options, .input = x, .weights = w, .min = 0}, output);
//   EXPECT_TRUE(result->ok()) << result->ToString();
//
// geometry.h has OutputShape() and Sample; quantized_conv.h has int8.

#ifndef STRIDER_REFERENCE_CONV_H_
#define STRIDER_REFERENCE_CONV_H_

#include <limits>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "strider/core/tensor.h"
#include "strider/reference/geometry.h"

namespace strider::reference {

// clamp(convolution(input) + bias + residual, min, max), where NaN stays NaN.
// Each tensor is float32 and may have either layout.
struct Conv {
  Options options;
  ConstTensorView input;
  ConstTensorView weights;
  std::optional<ConstTensorView> bias;
  std::optional<ConstTensorView> residual;
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();
};

struct Element {
  double value;
  double magnitude;  // Σ|x·w| + |bias| + |residual|: the scale of its rounding.
};

absl::StatusOr<Element> ElementAt(const Conv& conv, const Index& at);

// Writes every element, rounded to float32. `output` may be the residual.
absl::Status Compute(const Conv& conv, const TensorView& output);

// Where either side is NaN or infinite and the other is not the same, both
// errors are infinite.
struct Comparison {
  static constexpr double kRelativeL2Bound = 1e-5;
  static constexpr double kElementBound = 1e-4;

  bool ok() const {
    return relative_l2 <= kRelativeL2Bound && worst_element <= kElementBound;
  }
  // For Precision::kFast.
  bool ok_for_fast() const {
    return relative_l2 <= 1e-3 && worst_element <= 1e-3;
  }
  std::string ToString() const;

  double relative_l2 = 0;
  // The largest error over the largest magnitude compared in its channel.
  double worst_element = 0;
  // That element.
  Index index = {};
  double actual = 0;
  double expected = 0;
};

// Fails only if the shapes or types do not fit. After an in-place add,
// `conv.residual` must be a copy from before it.
absl::StatusOr<Comparison> Compare(const Conv& conv,
                                   const ConstTensorView& output,
                                   const Sample& sample = {});

}  // namespace strider::reference

#endif  // STRIDER_REFERENCE_CONV_H_
