// OpenLabelledSamples(), of sample_files.h.

#include <filesystem>
#include <optional>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/quantize/labels/labels.h"
#include "strider/model/quantize/sample_catalog.h"
#include "strider/model/quantize/sample_files.h"

namespace strider::model {
namespace {

// How many classes the first output has scores for, if the model says so.
std::optional<int64_t> ScoredClasses(const Graph& graph) {
  if (graph.outputs.empty()) return std::nullopt;
  const auto& declared = graph.values[graph.outputs[0].value].declared;
  if (!declared || !declared->axes || declared->axes->size() != 2) {
    return std::nullopt;
  }
  return declared->axes->back().size;
}

// A line too many or too few, such as a title or a background class, shifts
// every class after it.
absl::Status CheckAgainst(int64_t scored, const std::optional<Classes>& classes,
                          Labels& labels) {
  if (classes && classes->size() != scored) {
    const std::string mismatch =
        absl::StrCat(classes->path(), " names ", classes->size(),
                     " classes but the model scores ", scored);
    if (classes->size() > scored) return Invalid(mismatch);
    labels.notices.push_back(mismatch + ".");
  }
  for (const Label& label : labels.paths) {
    if (label.index < scored) continue;
    return Invalid(label.path, " is of class ", label.index,
                   " but the model scores those from 0 to ", scored - 1);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<LabelledFiles> OpenLabelledSamples(
    const std::string& labels, const std::string& classes_file,
    const Model& model, const ImageOptions& options,
    const std::vector<std::string>& folders) {
  const Graph& graph = ModelAccess::GraphOf(model);
  std::optional<Classes> classes;
  if (!classes_file.empty()) {
    STRIDER_ASSIGN_OR_RETURN(classes, Classes::Read(classes_file));
  }
  std::error_code ignored;
  STRIDER_ASSIGN_OR_RETURN(Labels listed,
                           std::filesystem::is_directory(labels, ignored)
                               ? ReadClassFolders(labels, classes)
                               : ReadLabelTable(labels, classes, folders));
  if (const std::optional<int64_t> scored = ScoredClasses(graph)) {
    STRIDER_RETURN_IF_ERROR(CheckAgainst(*scored, classes, listed));
  }

  SampleCatalog catalog(graph, options);
  LabelledFiles result;
  for (const Label& label : listed.paths) {
    STRIDER_RETURN_IF_ERROR(catalog.Add(label.path));
    result.labels.resize(catalog.count(), label.index);
  }
  for (const std::string& path : listed.unlabelled) catalog.Skip(path);
  STRIDER_ASSIGN_OR_RETURN(SampleFiles files, catalog.Finish(labels));
  result.samples = std::move(files.samples);
  result.notices = std::move(files.notices);
  if (classes) result.notices.push_back(classes->Notice());
  result.notices.insert(result.notices.end(), listed.notices.begin(),
                        listed.notices.end());
  return result;
}

}  // namespace strider::model
