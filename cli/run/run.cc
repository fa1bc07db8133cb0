// `strider run`: runs a model on .npy files.

#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "strider/cli/commands.h"
#include "strider/cli/common/model_flags.h"
#include "strider/cli/common/report_flags.h"
#include "strider/cli/common/terminal.h"
#include "strider/core/errors.h"
#include "strider/core/io/npy_float16.h"
#include "strider/core/npy.h"
#include "strider/core/status_macros.h"
#include "strider/model/executor.h"
#include "strider/model/graph/graph.h"

namespace strider::cli {
namespace {

namespace fs = std::filesystem;

struct RunFlags {
  bool no_fuse = false;
  std::string model;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  EngineFlags engine;
};

absl::Status CheckCount(const char* role, const std::vector<std::string>& names,
                        const std::vector<std::string>& files) {
  if (names.size() == files.size()) return absl::OkStatus();
  return Invalid("--", role, " has ", files.size(),
                 files.size() == 1 ? " file" : " files",
                 " but needs one for each ", role,
                 " of the model: ", absl::StrJoin(names, ", "));
}

// A device such as /dev/null may take several outputs, but a file only one.
absl::Status CheckOutputFiles(const RunFlags& flags) {
  std::set<fs::path> seen;
  for (const std::string& path : flags.outputs) {
    STRIDER_RETURN_IF_ERROR(CheckWritable(path));
    if (IsAModelsFile({flags.model}, path)) {
      return Invalid("--output is ", path,
                     " but must name an array, not a model");
    }
    std::error_code error;
    if (fs::is_other(path, error)) continue;
    for (const std::string& input : flags.inputs) {
      if (!fs::equivalent(input, path, error)) continue;
      return Invalid("--output is ", path, " but must not be an input's file");
    }
    const fs::path file = fs::weakly_canonical(fs::path(".") / path, error);
    if (!error && !seen.insert(file).second) {
      return Invalid("--output names ", path, " more than once");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> RunOnFiles(const RunFlags& flags) {
  STRIDER_RETURN_IF_ERROR(CheckOneModel(flags.model, "run"));
  STRIDER_ASSIGN_OR_RETURN(Context context, ContextFor(flags.engine));
  STRIDER_ASSIGN_OR_RETURN(const Precision precision,
                           PrecisionOf(flags.engine));
  STRIDER_RETURN_IF_ERROR(CheckOutputFiles(flags));
  std::vector<Tensor> inputs;
  std::vector<Shape> shapes;
  for (const std::string& path : flags.inputs) {
    STRIDER_ASSIGN_OR_RETURN(Tensor input, ReadNpy(path));
    shapes.push_back(input.shape());
    inputs.push_back(std::move(input));
  }
  STRIDER_ASSIGN_OR_RETURN(const model::Model model,
                           OpenModel(flags.model, shapes));
  STRIDER_RETURN_IF_ERROR(
      CheckCount("input", model.input_names(), flags.inputs));
  STRIDER_RETURN_IF_ERROR(
      CheckCount("output", model.output_names(), flags.outputs));

  const absl::StatusOr<std::vector<Tensor>> outputs = [&] {
    ProgressLine line;
    line.Show(model.name() + ": running");
    return RunModel(model, context,
                    std::vector<ConstTensorView>(inputs.begin(), inputs.end()),
                    {.fuse = !flags.no_fuse, .precision = precision});
  }();
  STRIDER_RETURN_IF_ERROR(About(flags.model, outputs.status()));
  const model::Graph& graph = model::ModelAccess::GraphOf(model);
  for (size_t i = 0; i < outputs->size(); ++i) {
    const auto& declared = graph.values[graph.outputs[i].value].declared;
    const auto write = declared && declared->is_float16
                           ? internal::WriteNpyAsFloat16
                           : WriteNpy;
    STRIDER_RETURN_IF_ERROR(write(flags.outputs[i], (*outputs)[i]));
  }
  // Last, as a failure is to print a single line.
  for (const std::string& notice : graph.notices) Note(notice);
  return "";
}

}  // namespace

Command DefineRun(CLI::App& app) {
  auto flags = std::make_shared<RunFlags>();
  AddOption(app, "model", &flags->model, "MODEL",
            "An ONNX file or a built-in model", {.required = true});
  AddOption(app, "-i,--input", &flags->inputs, "X.npy",
            "A file for each of the model's inputs, in its order");
  AddOption(app, "-o,--output", &flags->outputs, "Y.npy",
            "A file for each of its outputs", {.required = true});
  AddFlag(app, "--no-fuse", flags->no_fuse, "Run every layer by itself");
  AddEngineFlags(app, flags->engine);
  return [flags] { return RunOnFiles(*flags); };
}

}  // namespace strider::cli
