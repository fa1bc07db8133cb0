// `strider list`: names the built-in models and the backends.

#include <string>

#include "absl/strings/str_cat.h"
#include "strider/cli/commands.h"
#include "strider/core/all_backends.h"
#include "strider/core/context.h"
#include "strider/core/status_macros.h"
#include "strider/model/zoo/zoo.h"
#include "strider/report/table.h"

namespace strider::cli {
namespace {

std::string StatusOf(Backend backend) {
  const char* name = BackendName(backend);
  if (!LinkedBackendNamed(name).ok()) {
    return absl::StrCat("not in this build; --config=", name, " adds it");
  }
  const absl::Status status =
      Context::Create({.threads = 1, .backend = backend}).status();
  return status.ok() ? "available"
                     : absl::StrCat("linked, but ", status.message());
}

absl::StatusOr<std::string> List() {
  Table models({{"model", Align::kLeft},
                {"group", Align::kLeft},
                {"input", Align::kLeft}});
  for (const model::BuiltIn& model : model::BuiltInModels()) {
    STRIDER_RETURN_IF_ERROR(
        models.AddRow({model.name, model.group, model.input.ToString()}));
  }
  Table backends({{"backend", Align::kLeft}, {"status", Align::kLeft}});
  for (const Backend backend : AllBackends()) {
    STRIDER_RETURN_IF_ERROR(
        backends.AddRow({BackendName(backend), StatusOf(backend)}));
  }
  return absl::StrCat(RenderText(models),
                      "\nA group's name stands for all its models, and "
                      "torchvision_all includes"
                      "\ntorchvision. rectnet takes settings, as in "
                      "rectnet:C=16,w=4,l=8, and the"
                      "\nnas_ops take C.\n\n",
                      RenderText(backends));
}

}  // namespace

Command DefineList(CLI::App& /*app*/) { return List; }

}  // namespace strider::cli
