// Models that need no file: torchvision's classifiers under its names,
// `rectnet`, and the operations of architecture search. Their weights are
// seeded, and generated only when a model runs.
//
//   absl::StatusOr<Model> resnet = BuiltInModel("resnet50");
//   absl::StatusOr<Model> rectnet = BuiltInModel("rectnet:C=32,w=2,l=4");

#ifndef STRIDER_MODEL_ZOO_ZOO_H_
#define STRIDER_MODEL_ZOO_ZOO_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/shape.h"
#include "strider/model/model.h"

namespace strider::model {

struct BuiltIn {
  // Whether it belongs to a group. "torchvision_all" includes "torchvision".
  bool IsIn(std::string_view wanted) const;

  std::string name;
  // Its smallest: "torchvision", "torchvision_all", "nas_ops", or none.
  std::string group;
  Shape input;  // The default.
};

std::vector<BuiltIn> BuiltInModels();

// `name` may end in settings: C, the channels, for rectnet and the nas_ops, and
// w and l, the number and length of the branches, for rectnet. Without C, they
// take the channels of `input`, which also becomes the default input shape.
// A ViT's position embedding is made for that shape's height and width.
// NotFound if there is no such model.
absl::StatusOr<Model> BuiltInModel(
    std::string_view name, const std::optional<Shape>& input = std::nullopt);

}  // namespace strider::model

#endif  // STRIDER_MODEL_ZOO_ZOO_H_
