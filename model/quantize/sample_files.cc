#include "strider/model/quantize/sample_files.h"

#include "absl/strings/str_join.h"
#include "strider/core/status_macros.h"
#include "strider/model/quantize/sample_catalog.h"

namespace strider::model {

absl::StatusOr<SampleFiles> OpenSamples(const std::vector<std::string>& paths,
                                        const Model& model,
                                        const ImageOptions& options) {
  SampleCatalog catalog(ModelAccess::GraphOf(model), options);
  for (const std::string& path : paths) {
    STRIDER_RETURN_IF_ERROR(catalog.Add(path));
  }
  return catalog.Finish(absl::StrJoin(paths, ", "));
}

}  // namespace strider::model
