#include "strider/model/operators/conv_node.h"

#include <optional>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/window.h"

namespace strider::model {
namespace {

absl::StatusOr<Shape> ConvShape(const Window& window, int64_t groups,
                                const Shape& input, const Shape& weights) {
  if (groups < 1 || weights[0] < 1 || weights[1] < 1 ||
      weights[0] % groups != 0) {
    return Invalid("weights ", weights.ToString(), " cannot form ", groups,
                   " groups");
  }
  if (input[1] != weights[1] * groups) {
    return Invalid("input ", input.ToString(), " has ", input[1],
                   " channels but the weights need ", weights[1] * groups);
  }
  const Padding& pad = window.padding;
  const int64_t spare_rows = input[2] + pad.top + pad.bottom - 1 -
                             window.dilation.height * (weights[2] - 1);
  const int64_t spare_columns = input[3] + pad.left + pad.right - 1 -
                                window.dilation.width * (weights[3] - 1);
  if (spare_rows < 0 || spare_columns < 0) {
    return Invalid("input ", input.ToString(), " is too small for the ",
                   weights[2], "x", weights[3], " kernel");
  }
  Shape output = {input[0], weights[0], spare_rows / window.stride.height + 1,
                  spare_columns / window.stride.width + 1};
  STRIDER_RETURN_IF_ERROR(output.ByteSize(DType::kFloat32).status());
  return output;
}

}  // namespace

absl::StatusOr<ConvNode> ReadConvNode(Call& call, int weight_input,
                                      int bias_input) {
  const Shape& weights = call.shape(weight_input);
  if (weights.rank() != call.shape(0).rank()) {
    return Invalid("input ", call.shape(0).ToString(), " and weights ",
                   weights.ToString(), " differ in rank");
  }
  std::optional<Size2d> kernel;
  if (weights.rank() == 4) kernel = Size2d{weights[2], weights[3]};
  STRIDER_ASSIGN_OR_RETURN(const Window window, ReadWindow(call, kernel));
  const ConvOptions options = {window.stride, window.padding, window.dilation,
                               call.Int("group", 1)};
  STRIDER_ASSIGN_OR_RETURN(
      const Shape output,
      ConvShape(window, options.groups, call.shape(0), weights));
  const bool has_bias = call.Has(bias_input);
  if (has_bias && call.shape(bias_input) != Shape{weights[0]}) {
    return Invalid("bias is ", call.shape(bias_input).ToString(),
                   " but must be ", weights[0]);
  }
  return ConvNode{
      options, output,
      Cost::OfDotProducts(output.num_elements(),
                          weights.num_elements() / weights[0], has_bias)};
}

}  // namespace strider::model
