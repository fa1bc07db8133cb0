// What files of labels and of classes have in common.

#ifndef STRIDER_MODEL_QUANTIZE_LABELS_TEXT_H_
#define STRIDER_MODEL_QUANTIZE_LABELS_TEXT_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"

namespace strider::model {

// A file or pipe, as NormalizeText() leaves it.
absl::StatusOr<std::string> ReadText(const std::string& path);

// Whether this is what people write above classes, such as "Class ID". Lower
// ranks are likelier to hold the model's own numbers.
std::optional<int> RankAsClassHeading(const std::string& cell);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_LABELS_TEXT_H_
