#include "strider/model/operators/window.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "strider/core/arithmetic.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"

namespace strider::model {
namespace {

// Small enough that no arithmetic on a window overflows.
constexpr int64_t kLargest = int64_t{1} << 30;

absl::StatusOr<Integers> ReadSizes(Call& call, const char* name, size_t count,
                                   int64_t least, const Integers& otherwise) {
  Integers sizes = call.Get<Integers>(name).value_or(otherwise);
  const auto in_range = [&](int64_t n) { return n >= least && n <= kLargest; };
  if (sizes.size() != count ||
      !std::all_of(sizes.begin(), sizes.end(), in_range)) {
    return Invalid(name, " is [", Printable(absl::StrJoin(sizes, ", ")),
                   "] but must be ", count, " numbers from ", least, " to ",
                   kLargest);
  }
  return sizes;
}

enum class AutoPad { kUnset, kValid, kSameUpper, kSameLower };

// The odd one goes after only under SAME_UPPER. `total` may be negative.
void SharePadding(int64_t total, AutoPad mode, ConvAxis& axis) {
  const int64_t half = total >> 1;
  axis.pad_before = mode == AutoPad::kSameUpper ? half : total - half;
  axis.pad_after = total - axis.pad_before;
}

// For an output of ceil(input / stride).
void PadToSame(const Shape& input, AutoPad mode, Windows& windows) {
  for (int i = 0; ConvAxis & axis : windows.axes) {
    const int64_t size = input[i + 2];
    const int64_t reach = (CeilDiv(size, axis.stride) - 1) * axis.stride +
                          axis.dilation * (windows.kernel[i++] - 1) + 1;
    SharePadding(std::max<int64_t>(0, reach - size), mode, axis);
  }
}

absl::Status CropTransposed(Call& call, AutoPad mode, Windows& windows) {
  const size_t count = windows.axes.size();
  STRIDER_ASSIGN_OR_RETURN(
      const Integers extra,
      ReadSizes(call, "output_padding", count, 0, Integers(count, 0)));
  Integers wanted = call.Get<Integers>("output_shape").value_or(Integers{});
  if (!wanted.empty()) {
    // Some exporters give the batch and the channels too.
    const size_t given = wanted.size() == count + 2 ? count + 2 : count;
    STRIDER_RETURN_IF_ERROR(
        ReadSizes(call, "output_shape", given, 1, {}).status());
    wanted.erase(wanted.begin(), wanted.end() - count);
  }
  const bool same = mode >= AutoPad::kSameUpper;
  for (size_t i = 0; i < count; ++i) {
    ConvAxis& axis = windows.axes[i];
    const int64_t size = call.shape(0)[i + 2];
    if (same || !wanted.empty()) {
      STRIDER_RETURN_IF_ERROR(CheckRange("an input's size", size, 0, kLargest));
      const int64_t total = axis.stride * (size - 1) + extra[i] +
                            axis.dilation * (windows.kernel[i] - 1) + 1 -
                            (wanted.empty() ? size * axis.stride : wanted[i]);
      // Outputs beyond the full result come after it.
      SharePadding(same ? total : std::max<int64_t>(0, total), mode, axis);
      axis.pad_after = total - axis.pad_before;
    }
    axis.pad_after -= extra[i];
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Windows> ReadWindows(Call& call, const Integers& kernel,
                                    bool transposed) {
  const Shape& input = call.shape(0);
  if (input.rank() < 3) {
    return Invalid("input ", input, " has no axes besides batch and channels");
  }
  const int count = input.rank() - 2;
  if (count > 3) return Unsupported(count, "-D");
  Windows windows;
  STRIDER_ASSIGN_OR_RETURN(windows.kernel,
                           ReadSizes(call, "kernel_shape", count, 1, kernel));
  if (!kernel.empty() && windows.kernel != kernel) {
    return Invalid("kernel_shape is ", Shape(windows.kernel),
                   " but the weights are ", Shape(kernel));
  }
  const Integers ones(count, 1);
  STRIDER_ASSIGN_OR_RETURN(const Integers stride,
                           ReadSizes(call, "strides", count, 1, ones));
  STRIDER_ASSIGN_OR_RETURN(const Integers dilation,
                           ReadSizes(call, "dilations", count, 1, ones));
  const Integers zeros(2 * ones.size());
  STRIDER_ASSIGN_OR_RETURN(Integers pads,
                           ReadSizes(call, "pads", zeros.size(), 0, zeros));
  AutoPad mode = AutoPad::kUnset;
  if (!call.String("auto_pad", "").empty()) {
    STRIDER_ASSIGN_OR_RETURN(
        mode,
        call.Choice<AutoPad>("auto_pad", "",
                             {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}));
  }
  if (mode != AutoPad::kUnset) pads = zeros;
  for (int i = 0; i < count; ++i) {
    windows.axes.push_back({stride[i], dilation[i], pads[i], pads[i + count]});
  }
  if (transposed) {
    STRIDER_RETURN_IF_ERROR(CropTransposed(call, mode, windows));
  } else if (mode >= AutoPad::kSameUpper) {
    PadToSame(input, mode, windows);
  }
  return windows;
}

Attributes WindowAttributes(const Window& window) {
  const auto list = [](Size2d size) {
    return Integers{size.height, size.width};
  };
  Padding pad = window.padding;
  if (pad.same) {
    // PyTorch's rule, which unlike SAME_UPPER does not depend on the input.
    const int64_t rows = window.dilation.height * (window.kernel.height - 1);
    const int64_t columns = window.dilation.width * (window.kernel.width - 1);
    pad = {rows / 2, rows - rows / 2, columns / 2, columns - columns / 2};
  }
  return {{"kernel_shape", list(window.kernel)},
          {"strides", list(window.stride)},
          {"dilations", list(window.dilation)},
          {"pads", Integers{pad.top, pad.left, pad.bottom, pad.right}}};
}

}  // namespace strider::model
