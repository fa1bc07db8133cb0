// `strider run`: runs a model on arrays or images.

#include <algorithm>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "strider/cli/commands.h"
#include "strider/cli/common/model_flags.h"
#include "strider/cli/common/report_flags.h"
#include "strider/cli/common/terminal.h"
#include "strider/cli/run/array_files.h"
#include "strider/cli/run/inputs.h"
#include "strider/cli/run/verdicts.h"
#include "strider/core/io/user_path.h"
#include "strider/core/status_macros.h"
#include "strider/core/text/text.h"
#include "strider/model/executor.h"
#include "strider/model/graph/errors.h"
#include "strider/model/graph/graph.h"
#include "strider/model/quantize/pixels/image_file.h"
#include "strider/ops/nn/movement.h"

namespace strider::cli {
namespace {

namespace fs = std::filesystem;

constexpr double kDefaultTolerance = 1e-4;
constexpr int kDefaultTop = 5;

struct RunFlags {
  bool ranks() const { return top || !classes.empty(); }

  std::string model;
  std::vector<std::string> inputs;
  ImageFlags images;
  std::vector<std::string> outputs;
  std::optional<int> top;
  std::string classes;
  std::vector<std::string> expected;
  std::optional<double> tolerance;
  bool no_fuse = false;
  bool prepack = false;
  EngineFlags engine;
};

// A device such as /dev/null may take several outputs, but a file only one.
absl::Status CheckOutputFiles(const RunFlags& flags) {
  std::vector<std::string> read = flags.inputs;
  read.insert(read.end(), flags.expected.begin(), flags.expected.end());
  read.push_back(flags.classes);
  std::set<fs::path> seen;
  for (const std::string& path : flags.outputs) {
    STRIDER_RETURN_IF_ERROR(CheckWritable(path));
    if (IsAModelsFile({flags.model}, path)) {
      return Invalid("--output is ", path,
                     " but must name an array, not a model");
    }
    if (model::IsNamedAsImage(path))
      return Invalid("--output is ", path,
                     " but must name an array, not an image");
    std::error_code error;
    if (fs::is_other(path, error)) continue;
    STRIDER_RETURN_IF_ERROR(CheckNotAnInput("--output", path, read));
    const fs::path file = fs::weakly_canonical(fs::path(".") / path, error);
    if (!error && !seen.insert(file).second) {
      return Invalid("--output names ", path, " more than once");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckFlags(const RunFlags& flags) {
  STRIDER_RETURN_IF_ERROR(CheckOneModel(flags.model, "run"));
  STRIDER_RETURN_IF_ERROR(CheckAtLeast("--top", flags.top, 1));
  STRIDER_RETURN_IF_ERROR(CheckAtLeast("--tolerance", flags.tolerance, 0));
  if (flags.tolerance && flags.expected.empty())
    return Invalid("--tolerance needs --expect");
  return CheckOutputFiles(flags);
}

// The outputs of several runs, each joined along its first axis.
absl::StatusOr<std::vector<Tensor>> Join(
    std::vector<std::vector<Tensor>> runs) {
  if (runs.size() == 1) return std::move(runs[0]);
  STRIDER_ASSIGN_OR_RETURN(Context context, Context::Create({.threads = 1}));
  std::vector<Tensor> joined;
  for (size_t i = 0; i < runs[0].size(); ++i) {
    std::vector<ConstTensorView> parts;
    for (const std::vector<Tensor>& outputs : runs) {
      const Shape& shape = parts.emplace_back(outputs[i]).shape();
      if (shape == parts[0].shape() && shape.rank() > 0) continue;
      return Invalid("the images give outputs of ", parts[0].shape(), " and ",
                     shape, ", which make no batch: run them one at a time");
    }
    Shape shape = parts[0].shape();
    shape[0] *= std::ssize(parts);
    STRIDER_ASSIGN_OR_RETURN(Tensor all,
                             Tensor::Allocate(parts[0].dtype(), shape));
    STRIDER_RETURN_IF_ERROR(nn::Concat(context, 0, parts, all));
    joined.push_back(std::move(all));
  }
  return joined;
}

// Appends to `text` the classes that the flags ask for. Returns the outputs, if
// they are wanted.
absl::StatusOr<std::vector<Tensor>> RunAll(const RunFlags& flags,
                                           Context& context,
                                           const model::RunOptions& options,
                                           RunInputs& inputs,
                                           std::string& text) {
  std::optional<model::Classes> classes;
  if (!flags.classes.empty()) {
    STRIDER_ASSIGN_OR_RETURN(classes, model::Classes::Read(flags.classes));
  }
  ProgressLine line;
  line.Show(inputs.model().name() + ": running");
  std::vector<std::vector<Tensor>> runs;
  for (size_t run = 0; run < inputs.runs(); ++run) {
    STRIDER_ASSIGN_OR_RETURN(const auto views, inputs.For(run));
    auto outputs = RunModel(inputs.model(), context, views, options);
    STRIDER_RETURN_IF_ERROR(About(flags.model, outputs.status()));
    if (flags.ranks()) {
      if (outputs->empty()) return Invalid("the model has no output for --top");
      STRIDER_ASSIGN_OR_RETURN(
          const std::string lines,
          TopClasses(outputs->front(), flags.top.value_or(kDefaultTop), classes,
                     inputs.runs() > 1 ? flags.inputs[run] : ""));
      text += lines;
    }
    if (flags.outputs.empty() && flags.expected.empty()) outputs->clear();
    runs.push_back(*std::move(outputs));
  }
  return Join(std::move(runs));
}

// Appends a line for each reference, and fails the command for the first that
// is too far off.
absl::Status Compare(const std::vector<std::string>& names,
                     const std::vector<Tensor>& outputs,
                     const std::vector<std::optional<Tensor>>& expected,
                     double tolerance, Output& output) {
  for (size_t i = 0; i < expected.size(); ++i) {
    const std::string name = "output " + model::Quoted(names[i]);
    if (!expected[i]) {
      absl::StrAppend(&output.text, TerminalSafe(name), ": no reference\n");
      continue;
    }
    const absl::StatusOr<double> error =
        RelativeError(outputs[i], *expected[i]);
    if (!error.ok()) return Invalid(name, " ", error.status().message());
    absl::StrAppendFormat(&output.text, "%s: relative L2 error %.3g\n",
                          TerminalSafe(name), *error);
    if (*error <= tolerance || output.exit_code != 0) continue;
    output.exit_code = 1;
    output.complaint =
        absl::StrFormat("%s has an error of %.3g, above the tolerance of %g",
                        name, *error, tolerance);
  }
  return absl::OkStatus();
}

absl::StatusOr<Output> RunOnFiles(const RunFlags& flags) {
  STRIDER_RETURN_IF_ERROR(CheckFlags(flags));
  STRIDER_ASSIGN_OR_RETURN(Context context, ContextFor(flags.engine));
  model::RunOptions options = {.fuse = !flags.no_fuse,
                               .prepack = flags.prepack};
  STRIDER_ASSIGN_OR_RETURN(options.precision, PrecisionOf(flags.engine));
  STRIDER_ASSIGN_OR_RETURN(
      RunInputs inputs,
      RunInputs::Open(flags.model, flags.inputs, flags.images));
  const std::vector<std::string> names = inputs.model().output_names();
  const ArrayFiles files = {"--output", "output", flags.outputs, names};
  if (!flags.outputs.empty()) STRIDER_RETURN_IF_ERROR(files.CheckCount());
  std::vector<std::optional<Tensor>> expected;
  if (!flags.expected.empty()) {
    const ArrayFiles references = {"--expect", "output", flags.expected, names};
    STRIDER_ASSIGN_OR_RETURN(expected, references.Read());
  }

  Output output("");
  STRIDER_ASSIGN_OR_RETURN(
      const std::vector<Tensor> outputs,
      RunAll(flags, context, options, inputs, output.text));
  STRIDER_RETURN_IF_ERROR(Compare(names, outputs, expected,
                                  flags.tolerance.value_or(kDefaultTolerance),
                                  output));
  if (!flags.outputs.empty())
    STRIDER_RETURN_IF_ERROR(WriteOutputs(files, inputs.model(), outputs));
  // Last, as a failure is to print a single line.
  if (output.exit_code != 0) return output;
  std::ranges::for_each(inputs.notices(), Note);
  std::ranges::for_each(model::ModelAccess::GraphOf(inputs.model()).notices,
                        Note);
  return output;
}

}  // namespace

Command DefineRun(CLI::App& app) {
  auto flags = std::make_shared<RunFlags>();
  AddOption(app, "model", &flags->model, "MODEL",
            "An ONNX file or a built-in model", {.required = true});
  AddOption(app, "-i,--input", &flags->inputs, "FILE",
            "A .npy file or an image for each input, in the model's order;\n"
            "or one .npz; or several images for its only input");
  AddImageFlags(app, flags->images);
  AddOption(app, "-o,--output", &flags->outputs, "FILE",
            "A .npy file for each output, or one .npz");
  AddOption(app, "--top", &flags->top, "K",
            "Print the K best classes of the first output");
  AddOption(app, "--classes", &flags->classes, "FILE",
            "Their names, one a line; implies --top 5");
  AddOption(app, "--expect", &flags->expected, "FILE",
            "Print the relative L2 error against these, given as for -o");
  AddOption(app, "--tolerance", &flags->tolerance, "X",
            "Fail if that error is larger (default 1e-4)");
  AddFlag(app, "--no-fuse", flags->no_fuse, "Run every layer by itself");
  AddFlag(app, "--prepack", flags->prepack,
          "Use the kernels of many runs, for a session's exact bits");
  AddEngineFlags(app, flags->engine);
  RequireAnyOf(app, {"--output", "--top", "--classes", "--expect"});
  return [flags] { return RunOnFiles(*flags); };
}

}  // namespace strider::cli
