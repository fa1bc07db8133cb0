#include "strider/model/operators/plain_functions.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <type_traits>
#include <vector>

#include "strider/model/graph/errors.h"
#include "strider/model/operators/table.h"

namespace strider::model {
namespace {

using Integer = int64_t;
using Checked = std::optional<Integer>;  // Absent if there is no such integer.

template <typename Formula, typename T>
auto Apply(T a, const T* b, const T* c) {
  if constexpr (std::is_invocable_v<Formula, T>) {
    return Formula{}(a);
  } else if constexpr (std::is_invocable_v<Formula, T, T>) {
    return Formula{}(a, *b);
  } else {
    return Formula{}(a, *b, *c);
  }
}

template <typename Formula, typename T>
bool Loop(T* a, const T* b, const T* c, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const std::optional<T> result = Apply<Formula>(a[i], b + i, c + i);
    if (!result) return false;
    a[i] = *result;
  }
  return true;
}

// A formula that is nullptr is not defined for that kind of number.
template <typename Real, typename OfIntegers>
constexpr PlainFunction Row(const char* name, int inputs, Real /*real*/,
                            OfIntegers /*integer*/) {
  PlainFunction row = {name, inputs};
  if constexpr (!std::is_null_pointer_v<Real>) row.real = Loop<Real, double>;
  if constexpr (!std::is_null_pointer_v<OfIntegers>) {
    row.integer = Loop<OfIntegers, Integer>;
  }
  return row;
}

template <typename Formula>
constexpr PlainFunction Test(const char* name, int inputs, Formula formula) {
  PlainFunction row = Row(name, inputs, formula, formula);
  row.gives_bool = true;
  return row;
}

Checked Product(Integer a, Integer b) {
  return __builtin_mul_overflow(a, b, &a) ? Checked() : a;
}

Checked Power(Integer base, Integer exponent) {
  if (base == 1 || base == -1) return exponent % 2 == 0 ? 1 : base;
  if (exponent < 0) return base == 0 ? Checked() : 0;
  Checked power = 1;
  for (; exponent > 0 && power && *power != 0; --exponent) {
    power = Product(*power, base);
  }
  return power;
}

// With the sign of the dividend.
Checked Remainder(Integer a, Integer b) {
  if (b == 0) return std::nullopt;
  return b == -1 ? 0 : a % b;
}

// From that, the one with the sign of the divisor.
template <typename T>
T Floored(T remainder, T b) {
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b
                                                      : remainder;
}

constexpr auto kSelect = [](auto when, auto a, auto b) {
  return when != 0 ? a : b;
};

// Those of which floats have tuned kernels, and so other rows in the table.
// clang-format off
constexpr PlainFunction kOfIntegers[] = {
    Row("Abs", 1, nullptr, [](Integer a) { return Product(a, a < 0 ? -1 : 1); }),
    Row("Add", 2, nullptr, [](Integer a, Integer b) { return __builtin_add_overflow(a, b, &a) ? Checked() : a; }),
    Row("Div", 2, nullptr, [](Integer a, Integer b) { return b == 0 ? Checked() : b == -1 ? Product(a, b) : a / b; }),
    Row("Max", 2, nullptr, [](Integer a, Integer b) { return std::max(a, b); }),
    Row("Min", 2, nullptr, [](Integer a, Integer b) { return std::min(a, b); }),
    Row("Mul", 2, nullptr, [](Integer a, Integer b) { return Product(a, b); }),
    Row("Neg", 1, nullptr, [](Integer a) { return Product(a, -1); }),
    Row("PRelu", 2, nullptr, [](Integer a, Integer b) { return Product(a, a < 0 ? b : 1); }),
    Row("Pow", 2, [](double a, double b) { return std::pow(a, b); }, [](Integer a, Integer b) { return Power(a, b); }),
    Row("Relu", 1, nullptr, [](Integer a) { return a > 0 ? a : 0; }),
    Row("Sign", 1, nullptr, [](Integer a) { return std::clamp<Integer>(a, -1, 1); }),
    Row("Sub", 2, nullptr, [](Integer a, Integer b) { return __builtin_sub_overflow(a, b, &a) ? Checked() : a; }),
    // Mod with `fmod`.
    Row("Fmod", 2, [](double a, double b) { return std::fmod(a, b); }, [](Integer a, Integer b) { return Remainder(a, b); }),
};

constexpr PlainFunction kOperators[] = {
    Test("Equal", 2, std::equal_to<>()),
    Test("Greater", 2, std::greater<>()),
    Test("GreaterOrEqual", 2, std::greater_equal<>()),
    Test("Less", 2, std::less<>()),
    Test("LessOrEqual", 2, std::less_equal<>()),
    Test("And", 2, std::logical_and<>()),
    Test("Or", 2, std::logical_or<>()),
    Test("Xor", 2, std::not_equal_to<>()),
    Test("Not", 1, std::logical_not<>()),
    Test("IsNaN", 1, [](double a) { return std::isnan(a); }),
    Row("Where", 3, kSelect, kSelect),
    Row("Mod", 2,
        [](double a, double b) { const double r = Floored(std::fmod(a, b), b); return r == 0 ? std::copysign(r, b) : r; },
        [](Integer a, Integer b) { return b == 0 ? Checked() : Floored(*Remainder(a, b), b); }),
    Row("BitwiseAnd", 2, nullptr, std::bit_and<>()),
    Row("BitwiseOr", 2, nullptr, std::bit_or<>()),
    Row("BitwiseXor", 2, nullptr, std::bit_xor<>()),
    Row("BitwiseNot", 1, nullptr, std::bit_not<>()),
    Row("Tan", 1, [](double a) { return std::tan(a); }, nullptr),
    Row("Asin", 1, [](double a) { return std::asin(a); }, nullptr),
    Row("Acos", 1, [](double a) { return std::acos(a); }, nullptr),
    Row("Atan", 1, [](double a) { return std::atan(a); }, nullptr),
    Row("Sinh", 1, [](double a) { return std::sinh(a); }, nullptr),
    Row("Cosh", 1, [](double a) { return std::cosh(a); }, nullptr),
    Row("Asinh", 1, [](double a) { return std::asinh(a); }, nullptr),
    Row("Acosh", 1, [](double a) { return std::acosh(a); }, nullptr),
    Row("Atanh", 1, [](double a) { return std::atanh(a); }, nullptr),
    Row("Log1p", 1, [](double a) { return std::log1p(a); }, nullptr),
    Row("Expm1", 1, [](double a) { return std::expm1(a); }, nullptr),
};
// clang-format on

const PlainFunction* Find(std::string_view name) {
  using Table = absl::Span<const PlainFunction>;
  for (const Table table : {Table(kOfIntegers), Table(kOperators)}) {
    for (const PlainFunction& row : table) {
      if (row.name == name) return &row;
    }
  }
  return nullptr;
}

absl::StatusOr<Step> BindPlain(Call& call) {
  const bool selects = call.op() == "Where";
  STRIDER_RETURN_IF_ERROR(CheckOneType(call, selects ? 1 : 0));
  if (selects && call.dtype(0) != DType::kBool) {
    return Invalid("the condition is ", call.dtype(0), " but must be bool");
  }
  if (call.op() == "Mod" && call.Flag("fmod")) return PlainStep("Fmod", call);
  return PlainStep(call.op(), call);
}

}  // namespace

absl::StatusOr<Shape> AlignedShape(Call& call) {
  const Shape& b = call.shape(1);
  if (call.opset() >= 7) return b;
  const bool broadcast = call.Flag("broadcast");
  const std::optional<int64_t> axis = call.Get<int64_t>("axis");
  if (!broadcast || !axis) return b;
  const int rank = call.shape(0).rank();
  STRIDER_ASSIGN_OR_RETURN(const int first, AxisIn(rank, *axis));
  Integers dims(b.dims().begin(), b.dims().end());
  dims.resize(std::max(b.rank(), rank - first), 1);
  return Shape(dims);
}

absl::StatusOr<Step> PlainStep(std::string_view name, Call& call) {
  const PlainFunction* function = Find(name);
  TensorType output = {call.dtype(call.inputs() == 3 ? 1 : 0)};
  if (function == nullptr ||
      (output.dtype == DType::kFloat32 ? !function->real
                                       : !function->integer)) {
    return Unsupported(output.dtype, " input");
  }
  if (call.inputs() == 2) {
    STRIDER_ASSIGN_OR_RETURN(const Shape second, AlignedShape(call));
    if (second != call.shape(1)) return Unsupported("broadcasting by 'axis'");
  }
  for (int i = 0; i < call.inputs(); ++i) {
    STRIDER_ASSIGN_OR_RETURN(output.shape,
                             nn::BroadcastShape(output.shape, call.shape(i)));
  }
  STRIDER_RETURN_IF_ERROR(output.shape.ByteSize(output.dtype).status());
  const int64_t flops =
      output.dtype == DType::kFloat32 ? output.shape.num_elements() : 0;
  if (function->gives_bool) output.dtype = DType::kBool;
  return Step{op::Map{function}, {output}, {.flops = flops}};
}

absl::Span<const Operator> PlainOperators() {
  static const auto* const operators = [] {
    auto* rows = new std::vector<Operator>;
    for (const PlainFunction& row : kOperators) {
      rows->push_back({row.name, BindPlain, row.inputs, row.inputs, 0, 0});
    }
    return rows;
  }();
  return *operators;
}

}  // namespace strider::model
