// What `strider run` says of a model's outputs.

#ifndef STRIDER_CLI_RUN_VERDICTS_H_
#define STRIDER_CLI_RUN_VERDICTS_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "strider/core/tensor.h"
#include "strider/model/quantize/labels/classes.h"

namespace strider::cli {

// For each row of `scores`, a line for each of its `count` best classes. A
// `title` that is not empty stands above them.
absl::StatusOr<std::string> TopClasses(
    const Tensor& scores, int count,
    const std::optional<model::Classes>& classes, const std::string& title);

// |actual - expected| / |expected| in the L2 norm, whatever their types. It is
// infinite where only one of them has a NaN or an infinity.
absl::StatusOr<double> RelativeError(const Tensor& actual,
                                     const Tensor& expected);

}  // namespace strider::cli

#endif  // STRIDER_CLI_RUN_VERDICTS_H_
