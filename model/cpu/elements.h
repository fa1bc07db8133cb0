// What lets a plain kernel be written once for elements of any type.

#ifndef STRIDER_MODEL_CPU_ELEMENTS_H_
#define STRIDER_MODEL_CPU_ELEMENTS_H_

#include <cstdint>
#include <type_traits>

#include "strider/core/tensor.h"

namespace strider::model {

// Calls `visit` with a zero of the type. A bool is a byte of 0 or 1.
template <typename Visitor>
auto WithType(DType dtype, Visitor visit) {
  if (dtype == DType::kFloat32) return visit(0.0F);
  if (dtype == DType::kInt32) return visit(int32_t{0});
  if (dtype == DType::kInt64) return visit(int64_t{0});
  return dtype == DType::kInt8 ? visit(int8_t{0}) : visit(uint8_t{0});
}

// The elements as WithType() names them.
template <typename T, typename Void>
auto* ElementsOf(const BasicTensorView<Void>& view) {
  using Element = std::conditional_t<std::is_const_v<Void>, const T, T>;
  return static_cast<Element*>(view.raw_data());
}

// In which to sum and multiply: floats lose nothing, and integers wrap round.
template <typename T>
using Accumulator =
    std::conditional_t<std::is_same_v<T, float>, double, uint64_t>;

// Element `i` in memory, which is exact in a long double.
inline long double NumberAt(const ConstTensorView& view, int64_t i) {
  return WithType(view.dtype(), [&]<typename T>(T /*zero*/) -> long double {
    return ElementsOf<T>(view)[i];
  });
}

// NaN in either gives NaN.
template <typename T>
T Larger(T a, T b) {
  return a > b || a != a ? a : b;  // NOLINT(misc-redundant-expression)
}
template <typename T>
T Smaller(T a, T b) {
  return a < b || a != a ? a : b;  // NOLINT(misc-redundant-expression)
}

}  // namespace strider::model

#endif  // STRIDER_MODEL_CPU_ELEMENTS_H_
