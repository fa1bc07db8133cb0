#include <cmath>
#include <limits>
#include <type_traits>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/model/cpu/kernels.h"

namespace strider::model {
namespace {

using nn::BinaryOp;

// Calls `visit` with a zero of the type.
template <typename Visitor>
absl::Status WithType(DType dtype, Visitor visit) {
  if (dtype == DType::kFloat32) return visit(0.0F);
  if (dtype == DType::kInt32) return visit(int32_t{0});
  if (dtype == DType::kInt64) return visit(int64_t{0});
  return dtype == DType::kUInt8 ? visit(uint8_t{0}) : visit(int8_t{0});
}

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
      using Limits = std::numeric_limits<To>;
      if (!(value >= Limits::min() &&
            value < std::ldexp(1.0F, Limits::digits))) {
        return Invalid("cannot cast ", value, " to an integer");
      }
    }
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 is a number here.
    args.out[0].data<To>()[i] = static_cast<To>(value);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Run(op::IntegerBinary op, const KernelArgs& args) {
  return args.out[0].dtype() == DType::kInt64
             ? RunArithmetic<int64_t>(op.op, args)
             : RunArithmetic<int32_t>(op.op, args);
}

absl::Status Run(op::Cast /*op*/, const KernelArgs& args) {
  return WithType(args.in[0].dtype(), [&](auto from) {
    return WithType(args.out[0].dtype(), [&](auto to) {
      return RunCast<decltype(from), decltype(to)>(args);
    });
  });
}

absl::Status Run(const op::Fill& op, const KernelArgs& args) {
  const float zero = 0;
  if (!op.value) return nn::Copy(args.context, {&zero, {}}, args.out[0]);
  STRIDER_ASSIGN_OR_RETURN(const Tensor element, op.value->Load());
  return nn::Copy(args.context, Reshaped(element.view(), {}), args.out[0]);
}

absl::Status Run(const op::Range& op, const KernelArgs& args) {
  return WithType(args.out[0].dtype(), [&]<typename T>(T /*zero*/) {
    for (int64_t i = 0; T & value : args.out[0].elements<T>()) {
      value = static_cast<T>(op.start + op.step * i++);
    }
    return absl::OkStatus();
  });
}

absl::Status WriteLayerNormStatistics(const KernelArgs& args, float epsilon) {
  STRIDER_RETURN_IF_ERROR(nn::Copy(args.context, args.in[0], args.out[0]));
  const absl::Span<const float> values = args.out[0].elements<float>();
  const int64_t lines = args.out[1].shape().num_elements();
  for (int64_t i = 0; i < lines; ++i) {
    const int64_t length = values.size() / lines;
    const absl::Span<const float> line = values.subspan(i * length, length);
    double sum = 0;
    double squares = 0;
    for (const float value : line) sum += value;
    const double mean = sum / length;
    for (const float value : line) squares += (value - mean) * (value - mean);
    args.out[1].data<float>()[i] = mean;
    if (args.out.size() > 2) {
      args.out[2].data<float>()[i] = 1 / std::sqrt(squares / length + epsilon);
    }
  }
  return absl::OkStatus();
}

}  // namespace strider::model
