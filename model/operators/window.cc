#include "strider/model/operators/window.h"

#include <algorithm>
#include <tuple>
#include <utility>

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

// Before and after, for an output of ceil(input / stride).
std::pair<int64_t, int64_t> SamePadding(int64_t input, int64_t kernel,
                                        int64_t stride, int64_t dilation,
                                        bool odd_one_after) {
  const int64_t total =
      std::max<int64_t>(0, (CeilDiv(input, stride) - 1) * stride +
                               dilation * (kernel - 1) + 1 - input);
  const int64_t before = odd_one_after ? total / 2 : total - total / 2;
  return {before, total - before};
}

}  // namespace

absl::StatusOr<Window> ReadWindow(Call& call, std::optional<Size2d> kernel) {
  const Shape& input = call.shape(0);
  if (input.rank() < 3) {
    return Invalid("input ", input, " has no height and width");
  }
  if (input.rank() != 4) return Unsupported(input.rank() - 2, "-D");
  const Integers given =
      kernel ? Integers{kernel->height, kernel->width} : Integers{};
  STRIDER_ASSIGN_OR_RETURN(const Integers size,
                           ReadSizes(call, "kernel_shape", 2, 1, given));
  if (kernel && size != given) {
    return Invalid("kernel_shape is ", size[0], "x", size[1],
                   " but the weights are ", given[0], "x", given[1]);
  }
  STRIDER_ASSIGN_OR_RETURN(const Integers stride,
                           ReadSizes(call, "strides", 2, 1, {1, 1}));
  STRIDER_ASSIGN_OR_RETURN(const Integers dilation,
                           ReadSizes(call, "dilations", 2, 1, {1, 1}));
  STRIDER_ASSIGN_OR_RETURN(Integers pads,
                           ReadSizes(call, "pads", 4, 0, {0, 0, 0, 0}));

  const std::string mode = call.String("auto_pad", "NOTSET");
  if (mode == "SAME_UPPER" || mode == "SAME_LOWER") {
    for (const int i : {0, 1}) {
      std::tie(pads[i], pads[i + 2]) = SamePadding(
          input[i + 2], size[i], stride[i], dilation[i], mode == "SAME_UPPER");
    }
  } else if (mode == "VALID") {
    pads = {0, 0, 0, 0};
  } else if (mode != "NOTSET" && !mode.empty()) {
    return Invalid("auto_pad is ", Quoted(mode),
                   ", not NOTSET, VALID, SAME_UPPER or SAME_LOWER");
  }
  return Window{.kernel = {size[0], size[1]},
                .stride = {stride[0], stride[1]},
                .dilation = {dilation[0], dilation[1]},
                .padding = {.top = pads[0],
                            .bottom = pads[2],
                            .left = pads[1],
                            .right = pads[3]}};
}

absl::StatusOr<nn::PoolOptions> ReadPoolOptions(Call& call) {
  STRIDER_ASSIGN_OR_RETURN(const Window window, ReadWindow(call, std::nullopt));
  return nn::PoolOptions{
      .kernel = window.kernel,
      .stride = window.stride,
      .padding = window.padding,
      .dilation = window.dilation,
      .ceil_mode = call.Int("ceil_mode", 0) != 0,
      .count_include_pad = call.Int("count_include_pad", 0) != 0};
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
