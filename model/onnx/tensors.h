// ONNX's tensors and types as Strider's. Those that it lacks are Unimplemented.

#ifndef STRIDER_MODEL_ONNX_TENSORS_H_
#define STRIDER_MODEL_ONNX_TENSORS_H_

#include <filesystem>
#include <optional>

#include "absl/status/statusor.h"
#include "strider/model/graph/graph.h"
#include "strider/model/onnx/model_file.h"
#include "strider/model/onnx/schema.h"

namespace strider::model {

// Checks that all the data is there, but reads none from a file. `raw_data` is
// where ReadModelFile() left it. Booleans become uint8.
absl::StatusOr<ConstantPtr> ImportTensor(
    const proto::TensorProto& tensor, const std::filesystem::path& model_path,
    const std::optional<FileRange>& raw_data = std::nullopt);

absl::StatusOr<DeclaredType> ImportType(const proto::TypeProto& type);

}  // namespace strider::model

#endif  // STRIDER_MODEL_ONNX_TENSORS_H_
