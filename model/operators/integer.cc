// The operators of shape computations. They nearly always fold into constants
// of a few elements, so their kernels are plain loops.

#include "strider/model/operators/integer.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/table.h"
#include "strider/ops/nn/movement.h"

namespace strider::model {
namespace {

using nn::BinaryOp;

// The element of `view` that broadcasts to `index` of a contiguous `shape`.
template <typename T>
T ElementFor(const ConstTensorView& view, const Shape& shape, int64_t index) {
  const Shape& own = view.shape();
  int64_t offset = 0;
  for (int i = own.rank() - 1, j = shape.rank() - 1; i >= 0; --i, --j) {
    if (own[i] > 1) offset += index % shape[j] * own.Stride(i, view.layout());
    index /= shape[j];
  }
  return view.data<T>()[offset];
}

// False if T cannot hold the result.
template <typename T>
bool Compute(BinaryOp op, T a, T b, T& result) {
  if (op == BinaryOp::kAdd) return !__builtin_add_overflow(a, b, &result);
  if (op == BinaryOp::kSub) return !__builtin_sub_overflow(a, b, &result);
  if (op == BinaryOp::kMul) return !__builtin_mul_overflow(a, b, &result);
  if (b == 0 || (b == -1 && a == std::numeric_limits<T>::min())) return false;
  result = a / b;
  return true;
}

template <typename T>
absl::Status RunArithmetic(BinaryOp op, const KernelArgs& args) {
  const Shape& shape = args.out[0].shape();
  for (int64_t i = 0; i < shape.num_elements(); ++i) {
    const T a = ElementFor<T>(args.in[0], shape, i);
    const T b = ElementFor<T>(args.in[1], shape, i);
    if (!Compute(op, a, b, args.out[0].data<T>()[i])) {
      return Invalid("integer overflow or division by zero, with ", a, " and ",
                     b);
    }
  }
  return absl::OkStatus();
}

template <typename From, typename To>
absl::Status RunCast(const KernelArgs& args) {
  const Shape& shape = args.out[0].shape();
  for (int64_t i = 0; i < shape.num_elements(); ++i) {
    const From value = ElementFor<From>(args.in[0], shape, i);
    if constexpr (std::is_same_v<From, float> && !std::is_same_v<To, float>) {
      constexpr auto kLeast =
          static_cast<float>(std::numeric_limits<To>::min());
      if (!(value >= kLeast && value < -kLeast)) {
        return Invalid("cannot cast ", value, " to an integer");
      }
    }
    args.out[0].data<To>()[i] = static_cast<To>(value);
  }
  return absl::OkStatus();
}

template <typename To>
absl::StatusOr<Binding> CastTo(const TensorType& input) {
  Binding binding = {
      .outputs = {{DTypeOf(static_cast<To*>(nullptr)), input.shape}},
      .layout = Layout::kContiguous};
  if (input.dtype == DType::kFloat32) binding.run = RunCast<float, To>;
  if (input.dtype == DType::kInt32) binding.run = RunCast<int32_t, To>;
  if (input.dtype == DType::kInt64) binding.run = RunCast<int64_t, To>;
  if (input.dtype == DType::kUInt8) binding.run = RunCast<uint8_t, To>;
  if (!binding.run) return Unsupported("from ", DTypeName(input.dtype));
  return binding;
}

Binding CastToItself(const TensorType& type) {
  return {.outputs = {type},
          .cost = {.bytes_read = 0, .bytes_written = 0},
          .run =
              [](const KernelArgs& args) {
                return nn::Copy(args.context, args.in[0], args.out[0]);
              },
          .relabel = [](Layout layout) { return layout; }};
}

absl::StatusOr<Binding> BindCast(Call& call) {
  call.Ignore("saturate");  // It concerns 8-bit floats.
  const int64_t to = call.Int("to", 0);
  // PyTorch's quantized models cast their bytes to the type that they have.
  if (to == OnnxCode(call.type(0).dtype)) return CastToItself(call.type(0));
  switch (to) {
    case OnnxCode(DType::kFloat32):
      return CastTo<float>(call.type(0));
    case OnnxCode(DType::kInt32):
      return CastTo<int32_t>(call.type(0));
    case OnnxCode(DType::kInt64):
      return CastTo<int64_t>(call.type(0));
    default:
      return Unsupported("to element type ", to);
  }
}

absl::StatusOr<Binding> BindShape(Call& call) {
  const absl::Span<const int64_t> dims = call.shape(0).dims();
  const int64_t rank = call.shape(0).rank();
  const auto position = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = position(call.Int("start", 0));
  const int64_t end = std::max(start, position(call.Int("end", rank)));
  STRIDER_ASSIGN_OR_RETURN(Tensor list,
                           Tensor::Allocate(DType::kInt64, {end - start}));
  std::copy(dims.begin() + start, dims.begin() + end, list.data<int64_t>());
  const ConstantPtr result = ConstantOf(std::move(list));
  return Binding{.outputs = {result->type}, .result = result};
}

absl::StatusOr<Binding> BindConstantOfShape(Call& call) {
  STRIDER_ASSIGN_OR_RETURN(const Integers dims, call.List("shape", 0));
  const ConstantPtr value = call.Get<ConstantPtr>("value").value_or(nullptr);
  if (value && value->type.shape.num_elements() != 1) {
    return Invalid("value is ", value->type.shape.ToString(), ", not a scalar");
  }
  return Binding{
      .outputs = {{value ? value->type.dtype : DType::kFloat32, Shape(dims)}},
      .run = [value](const KernelArgs& args) -> absl::Status {
        const float zero = 0;
        if (!value) return nn::Copy(args.context, {&zero, {}}, args.out[0]);
        STRIDER_ASSIGN_OR_RETURN(const Tensor element, value->Load());
        return nn::Copy(args.context, Reshaped(element.view(), {}),
                        args.out[0]);
      }};
}

template <typename T>
absl::StatusOr<Binding> RangeOf(const Call& call) {
  T bounds[3];
  for (int i = 0; i < 3; ++i) {
    STRIDER_ASSIGN_OR_RETURN(const Tensor scalar, call.constant(i)->Load());
    bounds[i] = *scalar.data<T>();
  }
  // Where long double is wider than double, it holds any int64_t.
  const long double start = bounds[0];
  const long double step = bounds[2];
  const long double count = std::ceil((bounds[1] - start) / step);
  if (step == 0 || !(count < 0x1p62)) {
    return Invalid("cannot count from ", bounds[0], " to ", bounds[1], " by ",
                   bounds[2]);
  }
  return Binding{.outputs = {{call.type(0).dtype,
                              {count > 0 ? static_cast<int64_t>(count) : 0}}},
                 .run = [=](const KernelArgs& args) {
                   int64_t i = 0;
                   for (T& value : args.out[0].elements<T>()) {
                     value = static_cast<T>(start + step * i++);
                   }
                   return absl::OkStatus();
                 }};
}

absl::StatusOr<Binding> BindRange(Call& call) {
  const DType dtype = call.type(0).dtype;
  for (int i = 0; i < 3; ++i) {
    if (call.type(i).dtype != dtype || call.shape(i).num_elements() != 1) {
      return Invalid("start, limit and delta must be scalars of one type");
    }
    if (!call.constant(i)) {
      return Unsupported("bounds that are not known before the run");
    }
  }
  if (dtype == DType::kInt64) return RangeOf<int64_t>(call);
  if (dtype == DType::kInt32) return RangeOf<int32_t>(call);
  if (dtype == DType::kFloat32) return RangeOf<float>(call);
  return Unsupported(DTypeName(dtype), " input");
}

constexpr Operator kOperators[] = {
    {.name = "Cast", .bind = BindCast, .float_inputs = 0},
    {.name = "ConstantOfShape", .bind = BindConstantOfShape, .float_inputs = 0},
    {.name = "Range",
     .bind = BindRange,
     .min_inputs = 3,
     .max_inputs = 3,
     .float_inputs = 0},
    {.name = "Shape", .bind = BindShape, .float_inputs = 0},
};

}  // namespace

absl::StatusOr<Binding> IntegerArithmetic(BinaryOp op,
                                          const TensorType& output) {
  const bool wide = output.dtype == DType::kInt64;
  if (op == BinaryOp::kPow || (!wide && output.dtype != DType::kInt32)) {
    return Unsupported(DTypeName(output.dtype), " input");
  }
  return Binding{
      .outputs = {output},
      .run = std::bind_front(
          wide ? RunArithmetic<int64_t> : RunArithmetic<int32_t>, op),
      .layout = Layout::kContiguous};
}

absl::Span<const Operator> IntegerOperators() { return kOperators; }

}  // namespace strider::model
