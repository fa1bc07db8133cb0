#include "strider/model/onnx/onnx.h"

#include "strider/model/graph/errors.h"
#include "strider/model/onnx/import.h"

namespace strider::model {

absl::StatusOr<Model> LoadOnnx(const std::string& path) {
  const absl::StatusOr<ModelFile> file = MapModelFile(path);
  absl::StatusOr<Model> model = file.ok() ? ModelIn(*file) : file.status();
  return model.ok() ? model : At(absl::Utf8SafeCEscape(path), model.status());
}

}  // namespace strider::model
