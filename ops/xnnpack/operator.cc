#include "strider/ops/xnnpack/operator.h"

#include <xnnpack.h>

#include <type_traits>

#include "absl/strings/str_cat.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"

// XNNPACK has no version number. This flag came in August 2023, just after
// `setup` was split in two and `qc8` was renamed.
#ifdef XNN_FLAG_TRANSIENT_INDIRECTION_BUFFER
#define STRIDER_XNN_RESHAPES 1
#define STRIDER_XNN_SIGNED(verb) xnn_##verb##_convolution2d_nhwc_qs8_qc8w
#else
#define STRIDER_XNN_RESHAPES 0
#define STRIDER_XNN_SIGNED(verb) xnn_##verb##_convolution2d_nhwc_qc8
#endif
#define STRIDER_XNN_UNSIGNED(verb) xnn_##verb##_convolution2d_nhwc_qu8
#define STRIDER_XNN_FLOAT(verb) xnn_##verb##_convolution2d_nhwc_f32

namespace strider::internal::xnnpack {
namespace {

static_assert(kOverread >= XNN_EXTRA_BYTES);

absl::Status Check(xnn_status status, const char* action) {
  if (status == xnn_status_success) return absl::OkStatus();
  const std::string failure = absl::StrCat("backend xnnpack cannot ", action);
  switch (status) {
    case xnn_status_out_of_memory:
      return absl::ResourceExhaustedError(failure + ": out of memory");
    case xnn_status_unsupported_hardware:
      return Unsupported(failure + " on this processor");
    default:
      return absl::InternalError(
          absl::StrCat(failure, ": status ", static_cast<int>(status)));
  }
}

// Before the result, versions take from none to two optional caches.
template <typename Function, typename... Args>
xnn_status CallWithoutCaches(Function create, xnn_operator_t* op,
                             Args... args) {
  static_assert(sizeof...(Args) < 32, "XNNPACK's API has changed");
  if constexpr (std::is_invocable_v<Function, Args..., xnn_operator_t*>) {
    return create(args..., op);
  } else {
    return CallWithoutCaches(create, op, args..., nullptr);
  }
}

#if STRIDER_XNN_RESHAPES
#define STRIDER_XNN_SETUP(names) names(reshape), names(setup)

template <typename T, typename Reshape, typename Setup>
absl::Status SetUp(Reshape reshape, Setup setup, xnn_operator_t op,
                   const Images& images, pthreadpool_t pool,
                   Buffer& workspace) {
  size_t bytes = 0;
  const auto call = [&](auto... alignment) {
    return reshape(op, images.count, images.height, images.width, &bytes,
                   alignment..., nullptr, nullptr, pool);
  };
  // Versions before May 2025 also ask for an alignment, which a Buffer has.
  if constexpr (std::is_invocable_v<Reshape, xnn_operator_t, size_t, size_t,
                                    size_t, size_t*, size_t*, size_t*,
                                    pthreadpool_t>) {
    STRIDER_RETURN_IF_ERROR(Check(call(), "take this shape"));
  } else {
    size_t alignment = 0;
    STRIDER_RETURN_IF_ERROR(Check(call(&alignment), "take this shape"));
  }
  if (const int64_t size = bytes;
      size > 0 && size + kOverread > workspace.size()) {
    STRIDER_ASSIGN_OR_RETURN(workspace, Buffer::Allocate(size + kOverread));
  }
  return Check(setup(op, workspace.data(), static_cast<const T*>(images.input),
                     static_cast<T*>(images.output)),
               "take these tensors");
}
#else
#define STRIDER_XNN_SETUP(names) names(setup)

template <typename T, typename Setup>
absl::Status SetUp(Setup setup, xnn_operator_t op, const Images& images,
                   pthreadpool_t pool, Buffer& /*workspace*/) {
  return Check(setup(op, images.count, images.height, images.width,
                     static_cast<const T*>(images.input),
                     static_cast<T*>(images.output), pool),
               "take this shape");
}
#endif

}  // namespace

template <typename Function, typename... Args>
absl::StatusOr<Operator> Operator::Create(Type type, Function create,
                                          const ConvFilter& filter,
                                          Args... args) {
  // It is thread-safe, and does nothing after the first call.
  STRIDER_RETURN_IF_ERROR(
      Check(xnn_initialize(/*allocator=*/nullptr), "start"));
  const FilterAxis& y = filter.y;
  const FilterAxis& x = filter.x;
  xnn_operator_t op = nullptr;
  STRIDER_RETURN_IF_ERROR(Check(
      CallWithoutCaches(
          create, &op, y.pad_before, x.pad_after, y.pad_after, x.pad_before,
          y.kernel, x.kernel, y.stride, x.stride, y.dilation, x.dilation,
          filter.groups, filter.group_inputs, filter.group_outputs,
          filter.in_channels(), filter.out_channels(), args..., /*flags=*/0),
      "create this convolution"));
  return Operator(type, op);
}

absl::StatusOr<Operator> Operator::Float(const ConvFilter& filter,
                                         const float* weights,
                                         const float* bias, float min,
                                         float max) {
  return Create(Type::kFloat, STRIDER_XNN_FLOAT(create), filter, weights, bias,
                min, max);
}

// With input and output scales of 1, the weights' scales are the multipliers.
absl::StatusOr<Operator> Operator::Signed(const ConvFilter& filter,
                                          const int8_t* weights,
                                          const IntegerArgs& args) {
  return Create(Type::kSigned, STRIDER_XNN_SIGNED(create), filter,
                args.input_zero_point - 128, 1.0F, args.multipliers, weights,
                args.bias, args.output_zero_point - 128, 1.0F,
                args.output_min - 128, INT8_MAX);
}

absl::StatusOr<Operator> Operator::Unsigned(const ConvFilter& filter,
                                            const uint8_t* weights,
                                            uint8_t weight_zero_point,
                                            const IntegerArgs& args) {
  return Create(Type::kUnsigned, STRIDER_XNN_UNSIGNED(create), filter,
                args.input_zero_point, 1.0F, weight_zero_point,
                args.multipliers[0], weights, args.bias, args.output_zero_point,
                1.0F, args.output_min, UINT8_MAX);
}

absl::Status Operator::Run(const Images& images, pthreadpool* pool) {
  xnn_operator_t op = op_.get();
  STRIDER_RETURN_IF_ERROR(
      type_ == Type::kFloat ? SetUp<float>(STRIDER_XNN_SETUP(STRIDER_XNN_FLOAT),
                                           op, images, pool, workspace_)
      : type_ == Type::kSigned
          ? SetUp<int8_t>(STRIDER_XNN_SETUP(STRIDER_XNN_SIGNED), op, images,
                          pool, workspace_)
          : SetUp<uint8_t>(STRIDER_XNN_SETUP(STRIDER_XNN_UNSIGNED), op, images,
                           pool, workspace_));
  return Check(xnn_run_operator(op, pool), "run this convolution");
}

void Operator::Delete::operator()(xnn_operator* op) const {
  xnn_delete_operator(op);
}

}  // namespace strider::internal::xnnpack
