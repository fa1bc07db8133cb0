#include "strider/cli/model/commands.h"
#include "strider/core/status_macros.h"
#include "strider/model/zoo/zoo.h"
#include "strider/report/table.h"

namespace strider::cli {

absl::StatusOr<std::string> List() {
  Table models({{"model", Align::kLeft},
                {"group", Align::kLeft},
                {"input", Align::kLeft}});
  for (const model::BuiltIn& model : model::BuiltInModels()) {
    STRIDER_RETURN_IF_ERROR(
        models.AddRow({model.name, model.group, model.input.ToString()}));
  }
  Table backends({{"backend", Align::kLeft}, {"status", Align::kLeft}});
  for (const Backend& backend : kBackends) {
    STRIDER_RETURN_IF_ERROR(backends.AddRow(
        {backend.name, backend.built ? "available" : "not in this build"}));
  }
  return absl::StrCat(RenderText(models),
                      "\nA group's name stands for all its models. rectnet "
                      "takes settings, as in"
                      "\nrectnet:C=16,w=4,l=8, and the nas_ops take C.\n\n",
                      RenderText(backends));
}

}  // namespace strider::cli
