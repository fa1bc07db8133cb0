#include "strider/model/onnx/onnx.h"

#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/graph/graph.h"
#include "strider/model/onnx/import.h"
#include "strider/model/onnx/model_file.h"

namespace strider::model {
namespace {

absl::StatusOr<Graph> ReadGraph(const std::string& path) {
  STRIDER_ASSIGN_OR_RETURN(const ModelFile file, MapModelFile(path));
  STRIDER_ASSIGN_OR_RETURN(Imported imported, ImportModel(file));
  std::vector<std::string>& refusals = imported.refusals;
  if (refusals.empty()) return std::move(imported.graph);
  // So that nobody mends the types only to be refused again.
  const std::vector<std::string> missing = MissingOperators(imported.graph);
  if (!missing.empty()) {
    refusals.push_back("unsupported operators: " +
                       absl::StrJoin(missing, ", "));
  }
  return Unsupported(absl::StrJoin(refusals, "; "));
}

}  // namespace

absl::StatusOr<Model> LoadOnnx(const std::string& path) {
  absl::StatusOr<Graph> graph = ReadGraph(path);
  STRIDER_RETURN_IF_ERROR(At(absl::Utf8SafeCEscape(path), graph.status()));
  return ModelAccess::ModelOf(*std::move(graph));
}

}  // namespace strider::model
