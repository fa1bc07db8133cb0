// What the passes, the planner and the quantizer may do with a step. Each
// operator has one row in traits.cc, and they keep no lists of their own.

#ifndef STRIDER_MODEL_PROGRAM_TRAITS_H_
#define STRIDER_MODEL_PROGRAM_TRAITS_H_

#include <optional>

#include "strider/core/view_checks.h"
#include "strider/model/program/program.h"

namespace strider::model {

// The stages of an Epilogue that a kernel has.
struct Stages {
  bool bias = false;
  bool function = false;
  bool residual = false;
  bool clamp = false;
};

// An operator that only picks elements can work on their integers.
enum class Scale {
  kOwn,     // It computes new values.
  kKept,    // Its input's, and a scale chosen for the result suits the input.
  kSubset,  // Its input's, of whose range it may see only a part.
  kJoined,  // That of several inputs, which have to share it.
};

struct Traits {
  const char* name;
  // The outputs' best layout. By default that of the inputs.
  std::optional<Layout> layout;
  // How many of the leading inputs the first output may overwrite, if they are
  // alike. It may always overwrite a residual.
  int in_place = 0;
  Stages epilogue;
  Scale scale = Scale::kOwn;
  // The first of the inputs that its kernel takes only in row-major order.
  std::optional<int> row_major_from;
};

Traits TraitsOf(const Step& step);

// The layout in which the bytes of the step's first input are its output, if
// there is one. Then the step is a view, and nothing has to run.
std::optional<Layout> ViewLayout(const Step& step, const Shape& input,
                                 Layout layout);

// Whether the step is a product that the int8 kernels can take.
bool SuitsInt8Product(const Step& step);

// Whether it is a product whose int8 kernel has the factors of an Epilogue.
bool TakesFactors(const Step& step);

// The operator that does the work of `step` on 8-bit integers and rounds once,
// if there is one and the step is no product.
std::optional<Op> Int8FormOf(const Step& step,
                             absl::Span<const ValueInfo> values);

// Whether it gives no NaN or infinity for a finite value. Only such a function
// may be in an epilogue that rounds to integers.
bool StaysFinite(nn::UnaryOp op);

// Whether the clamp of a step that requantizes excludes any integer.
bool ClampNarrows(const Step& step);

inline bool IsByte(DType dtype) {
  return dtype == DType::kUInt8 || dtype == DType::kInt8;
}

inline bool IsRowOf(int64_t features, const Shape& shape) {
  return shape == Shape{features} || shape == Shape{1, features};
}

}  // namespace strider::model

#endif  // STRIDER_MODEL_PROGRAM_TRAITS_H_
