// `strider info`: describes a model, and says what of it cannot run.

#include "strider/cli/info/info.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "strider/cli/commands.h"
#include "strider/cli/common/model_flags.h"
#include "strider/cli/common/shape_flag.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/model/analysis/analysis.h"
#include "strider/model/analysis/input_types.h"
#include "strider/model/onnx/import.h"

namespace strider::cli {
namespace {

using model::Analysis;
using model::Graph;

struct InfoFlags {
  std::string model;
  std::vector<std::string> inputs;
  std::string format;
};

void AddOnce(const std::vector<std::string>& more,
             std::vector<std::string>& to) {
  to.insert(to.end(), more.begin(), more.end());
  std::ranges::sort(to);
  to.erase(std::unique(to.begin(), to.end()), to.end());
}

void NoteUnchecked(const std::string& why, ModelInfo& info) {
  info.notices.push_back(
      absl::StrCat("The attributes, types and shapes of ", why, "."));
}

void AddAnalysis(const Analysis& analysis, ModelInfo& info) {
  for (const model::ValueId id : analysis.graph->inputs) {
    info.input_types.push_back(analysis.values[id].type);
  }
  for (const model::Output& output : analysis.graph->outputs) {
    info.output_types.push_back(analysis.values[output.value].type);
  }
  AddOnce(analysis.unsupported, info.unsupported);
  AddOnce(analysis.notices, info.notices);
  if (analysis.waits()) info.notices.push_back(analysis.DataNotice());
  const int64_t unchecked =
      std::ranges::count_if(analysis.layers, [&](const model::Layer& layer) {
        return !layer.step &&
               std::ranges::any_of(layer.node->inputs, [&](model::ValueId id) {
                 return id != model::kNoValue && !analysis.values[id].type;
               });
      });
  info.forms_checked = unchecked == 0;
  if (info.forms_checked) return;
  NoteUnchecked(
      absl::StrCat(unchecked, unchecked == 1 ? " layer" : " layers",
                   " were not checked, for want of the shapes of inputs"),
      info);
}

// Fails only if the `shapes` are wrong.
absl::Status Check(const Graph& graph, const std::vector<Shape>& shapes,
                   ModelInfo& info) {
  absl::Status chosen = model::InputTypes::Choose(graph, shapes).status();
  if (!chosen.ok()) {
    if (!shapes.empty()) return chosen;
    NoteUnchecked(absl::StrCat("the layers were not checked without -i; ",
                               chosen.message()),
                  info);
    return absl::OkStatus();
  }
  const absl::StatusOr<Analysis> analysis = Analyze(graph, shapes);
  if (analysis.ok()) {
    AddAnalysis(*analysis, info);
  } else {
    info.errors.emplace_back(analysis.status().message());
  }
  return absl::OkStatus();
}

absl::Status DescribeFile(const std::string& path,
                          const std::vector<Shape>& shapes, ModelInfo& info) {
  STRIDER_ASSIGN_OR_RETURN(const model::ModelFile file,
                           model::MapModelFile(path));
  info.name = file.path.stem();
  info.summary = Summarize(file);
  info.unsupported = info.summary.unknown_operators;
  const absl::StatusOr<model::Imported> imported = ImportModel(file);
  if (imported.ok()) {
    info.errors = imported->refusals;
    info.unsupported = MissingOperators(imported->graph);
    info.notices = imported->graph.notices;
  } else {
    info.errors.emplace_back(imported.status().message());
  }
  if (info.errors.empty()) return Check(imported->graph, shapes, info);
  NoteUnchecked("the layers were not checked, as the model does not load",
                info);
  return absl::OkStatus();
}

absl::Status DescribeBuiltIn(const Graph& graph,
                             const std::vector<Shape>& shapes,
                             ModelInfo& info) {
  info.name = graph.name;
  info.summary = Summarize(graph);
  return Check(graph, shapes, info);
}

absl::StatusOr<std::string> Info(const InfoFlags& flags) {
  const bool as_json = flags.format == "json";
  if (!as_json && flags.format != "table" && flags.format != "text") {
    return Invalid("--format is '", flags.format,
                   "' but must be table or json");
  }
  STRIDER_RETURN_IF_ERROR(CheckOneModel(flags.model, "info"));
  std::vector<Shape> shapes;
  for (const std::string& text : flags.inputs) {
    STRIDER_ASSIGN_OR_RETURN(shapes.emplace_back(), ParseShape(text));
  }
  STRIDER_ASSIGN_OR_RETURN(const std::optional<model::Model> built_in,
                           OpenBuiltIn(flags.model, shapes));
  ModelInfo info;
  STRIDER_RETURN_IF_ERROR(About(
      flags.model, built_in
                       ? DescribeBuiltIn(model::ModelAccess::GraphOf(*built_in),
                                         shapes, info)
                       : DescribeFile(flags.model, shapes, info)));
  if (as_json) return InfoJson(info);
  return InfoText(info);
}

}  // namespace

Command DefineInfo(CLI::App& app) {
  auto flags = std::make_shared<InfoFlags>(InfoFlags{.format = "table"});
  AddOption(app, "model", &flags->model, "MODEL",
            "An ONNX file or a built-in model", {.required = true});
  AddOption(app, "-i,--input", &flags->inputs, "SHAPE",
            "Check the layers at this shape; repeat for each input",
            {.one_word = true});
  AddOption(app, "--format", &flags->format, "NAME", "table (default) or json",
            {.any_case = true});
  return [flags] { return Info(*flags); };
}

}  // namespace strider::cli
