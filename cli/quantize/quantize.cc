// `strider quantize`: writes an int8 model, and reports on it.

#include "strider/model/quantize/quantize.h"

#include <unistd.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "strider/cli/commands.h"
#include "strider/cli/common/image_flags.h"
#include "strider/cli/common/model_flags.h"
#include "strider/cli/common/report_flags.h"
#include "strider/cli/common/shape_flag.h"
#include "strider/cli/common/terminal.h"
#include "strider/cli/common/timing.h"
#include "strider/core/cpu.h"
#include "strider/core/errors.h"
#include "strider/core/io/atomic_file.h"
#include "strider/core/io/user_path.h"
#include "strider/core/status_macros.h"
#include "strider/model/onnx/save.h"
#include "strider/model/quantize/arrays.h"
#include "strider/model/quantize/pixels/image_file.h"
#include "strider/model/quantize/sample_files.h"
#include "strider/observers/catalog.h"
#include "strider/report/html/page.h"
#include "strider/report/quantization/report.h"

namespace strider::cli {
namespace {

namespace fs = std::filesystem;

// As typed. A string is empty if its flag was not given.
struct QuantizeFlags {
  std::string model;
  std::string output;

  std::vector<std::string> data;
  std::vector<std::string> eval_data;
  std::string input;
  ImageFlags images;

  std::string observer;
  std::string target;
  bool reduce_range = false;
  bool separate_add = false;
  std::vector<std::string> skip;
  std::optional<double> min_sqnr;
  std::string labels;
  std::string classes;
  std::optional<double> max_drop;

  std::optional<int> eval_samples;
  std::optional<int> runs;
  EngineFlags engine;
  std::string format;
  std::string report;
  bool all_layers = false;
};

absl::StatusOr<model::QuantizeOptions> OptionsOf(const QuantizeFlags& flags) {
  STRIDER_RETURN_IF_ERROR(
      CheckAtLeast("--eval-samples", flags.eval_samples, 1));
  STRIDER_RETURN_IF_ERROR(CheckAtLeast("--runs", flags.runs, 0));
  model::QuantizeOptions options = {.reduce_range = flags.reduce_range,
                                    .separate_add = flags.separate_add,
                                    .min_sqnr_db = flags.min_sqnr,
                                    .max_drop = flags.max_drop};
  if (flags.labels.empty() && (flags.max_drop || !flags.classes.empty()))
    return Invalid(flags.max_drop ? "--max-drop" : "--classes",
                   " needs --labels");
  if (!flags.observer.empty()) {
    STRIDER_ASSIGN_OR_RETURN(options.observer,
                             Named(kObserverKinds, "--observer",
                                   absl::AsciiStrToLower(flags.observer)));
  }
  const std::string target = absl::AsciiStrToLower(flags.target);
  if (target == "onnxruntime") {
    options.target = model::QuantizeTarget::kOnnxRuntime;
  } else if (!target.empty() && target != "strider") {
    return Invalid("--target is '", flags.target,
                   "' but must be strider or onnxruntime");
  }
  options.skip = ItemsOf(flags.skip);
  if (flags.eval_samples) options.evaluation_samples = *flags.eval_samples;
  if (flags.runs) options.timed_runs = *flags.runs;
  return options;
}

// Folders and tables of labels lead to samples too, so this goes by a file's
// kind, under its own name or that of what it links to.
bool HoldsSamples(const std::string& path) {
  std::error_code ignored;
  const auto is_array = [](const std::string& name) {
    return model::IsNpy(name) || model::IsNpz(name);
  };
  return fs::is_regular_file(path, ignored) &&
         (is_array(path) || is_array(fs::canonical(path, ignored).string()) ||
          model::IsImage(path));
}

// Before the long work, and so that no input is overwritten.
absl::Status CheckOutputs(const QuantizeFlags& flags) {
  if (IsFileOf(flags.model, flags.output)) {
    return Invalid("--output is ", flags.output,
                   " but must not be a file of the float model");
  }
  std::error_code ignored;
  for (const auto& [flag, path] :
       {std::pair{"--output", flags.output}, {"--report", flags.report}}) {
    if (HoldsSamples(path) || !CheckNotAnInput(flag, path, flags.data).ok() ||
        !CheckNotAnInput(flag, path, flags.eval_data).ok()) {
      return Invalid(path, " holds samples, and cannot be an output too");
    }
    if (!CheckNotAnInput(flag, path, {flags.labels, flags.classes}).ok())
      return Invalid(path, " holds labels, and cannot be an output too");
  }
  STRIDER_RETURN_IF_ERROR(CheckWritable(flags.output));
  if (!IsAFile(flags.report)) return absl::OkStatus();
  const auto resolved = [&](const std::string& path) {
    return fs::weakly_canonical(fs::path(".") / path, ignored);
  };
  if (IsAModelsFile({flags.model}, flags.report) ||
      resolved(flags.report) == resolved(flags.output)) {
    return Invalid("--report is ", flags.report,
                   " but must name a report, not a model");
  }
  return CheckWritable(flags.report);
}

absl::StatusOr<model::QuantizedModel> Quantized(const QuantizeFlags& flags,
                                                Context& context) {
  STRIDER_ASSIGN_OR_RETURN(model::QuantizeOptions options, OptionsOf(flags));
  STRIDER_ASSIGN_OR_RETURN(model::ImageOptions images,
                           ImageOptionsOf(flags.images));
  if (!flags.input.empty()) {
    STRIDER_ASSIGN_OR_RETURN(images.shape, ParseShape(flags.input));
  }
  STRIDER_ASSIGN_OR_RETURN(const model::Model model,
                           OpenModel(flags.model, ShapesForBuiltIn(images)));
  STRIDER_ASSIGN_OR_RETURN(model::SampleFiles data,
                           OpenSamples(flags.data, model, images));
  const auto add_notices = [&](const std::vector<std::string>& notices) {
    for (const std::string& notice : notices) {
      std::erase(data.notices, notice);
      data.notices.push_back(notice);
    }
  };
  if (!flags.labels.empty()) {
    std::vector<std::string> folders = flags.eval_data;
    folders.insert(folders.end(), flags.data.begin(), flags.data.end());
    STRIDER_ASSIGN_OR_RETURN(const model::LabelledFiles labelled,
                             OpenLabelledSamples(flags.labels, flags.classes,
                                                 model, images, folders));
    options.metric = model::Top1(context, labelled.samples, labelled.labels);
    options.evaluation = labelled.samples;
    add_notices(labelled.notices);
    add_notices({absl::StrCat("Top-1 is in percent, of the ",
                              labelled.samples.count, " that have labels.")});
  }
  if (!flags.eval_data.empty()) {
    STRIDER_ASSIGN_OR_RETURN(const model::SampleFiles judged,
                             OpenSamples(flags.eval_data, model, images));
    options.evaluation = judged.samples;
    add_notices(judged.notices);
  }
  ProgressLine line;
  options.on_progress = [&](const model::QuantizeProgress& progress) {
    line.Show(absl::StrCat(model.name(), ": ", progress.phase, " ",
                           progress.done, "/", progress.total));
  };
  auto result = QuantizeModel(model, context, data.samples, options);
  STRIDER_RETURN_IF_ERROR(About(flags.model, result.status()));
  std::vector<std::string>& notices = result->report.notices;
  notices.insert(notices.begin(), data.notices.begin(), data.notices.end());
  return result;
}

// With the profile of the new model, for the page's other pictures.
absl::StatusOr<std::string> Page(const model::QuantizedModel& quantized,
                                 const report::Machine& machine,
                                 const QuantizeFlags& flags, Context& context) {
  report::ProfileReport profiles = {
      .machine = machine, .view = model::View::kAll, .timed = flags.runs != 0};
  if (profiles.timed) {
    STRIDER_ASSIGN_OR_RETURN(
        profiles.profiles.emplace_back(),
        Time(quantized.model, context,
             {.input_shapes = quantized.input_shapes, .view = profiles.view},
             {.runs = flags.runs}, quantized.model.name()));
  }
  STRIDER_ASSIGN_OR_RETURN(const std::optional<Roofs> roofs,
                           RoofsFor(profiles, context));
  return QuantizationHtml(quantized.report, profiles, roofs);
}

absl::StatusOr<std::string> QuantizeToFile(const QuantizeFlags& flags) {
  STRIDER_ASSIGN_OR_RETURN(const Format format,
                           FormatOf(flags.format, flags.report));
  if (ExpandGroups({flags.model}).size() > 1) {
    return Invalid(flags.model,
                   " is a group of models, but quantize takes one");
  }
  STRIDER_RETURN_IF_ERROR(CheckOutputs(flags));
  STRIDER_ASSIGN_OR_RETURN(Context context, ContextFor(flags.engine));
  STRIDER_ASSIGN_OR_RETURN(const model::QuantizedModel quantized,
                           Quantized(flags, context));
  const model::QuantizationReport& result = quantized.report;
  const report::Machine machine = {CpuName(), IsaName(context.isa()),
                                   context.threads()};
  const bool to_file = IsAFile(flags.report);
  using report::LayersShown;
  const LayersShown shown =
      flags.all_layers ? LayersShown::kAll : LayersShown::kTen;
  std::string table = QuantizationText(
      result, machine, {.width = TerminalColumns(STDOUT_FILENO)}, shown);
  std::string text;
  if (format == Format::kHtml) {
    STRIDER_ASSIGN_OR_RETURN(text, Page(quantized, machine, flags, context));
  } else if (format == Format::kJson) {
    text = QuantizationJson(result, machine);
  } else if (format == Format::kMarkdown) {
    text = QuantizationText(result, machine, {.markdown = true},
                            to_file ? LayersShown::kAll : shown);
  } else if (format == Format::kCsv) {
    text = report::QuantizationCsv(result);
  } else {
    text = to_file ? QuantizationText(result, machine, {}, LayersShown::kAll)
                   : table;
  }

  // The model comes last, so that a run which fails leaves the old one.
  if (to_file) STRIDER_RETURN_IF_ERROR(WriteTextAtomically(flags.report, text));
  STRIDER_RETURN_IF_ERROR(SaveOnnx(quantized, flags.output));
  if (to_file) return table;
  if (format == Format::kCsv) {
    for (const std::string& warning : result.warnings) Note(warning);
    for (const std::string& notice : result.notices) Note(notice);
  }
  return text;
}

}  // namespace

Command DefineQuantize(CLI::App& app) {
  auto flags = std::make_shared<QuantizeFlags>();
  AddOption(app, "model", &flags->model, "MODEL",
            "A float ONNX file or a built-in model", {.required = true});
  AddOption(app, "--data", &flags->data, "PATH",
            "To calibrate on: folders, images, or .npy and .npz files",
            {.required = true});
  AddOption(app, "-o,--output", &flags->output, "OUT.onnx", "The int8 model",
            {.required = true});
  AddOption(app, "-i,--input", &flags->input, "SHAPE",
            "The whole shape of images, in place of --size");
  AddImageFlags(app, flags->images);
  AddOption(app, "--observer", &flags->observer, "NAME",
            "minmax|moving_average|histogram|percentile (default histogram)");
  AddOption(app, "--target", &flags->target, "NAME",
            "strider|onnxruntime: who is to run it fastest (default strider)");
  AddFlag(app, "--reduce-range", flags->reduce_range,
          "7-bit weights, which are faster on x86 without VNNI");
  AddFlag(app, "--separate-add", flags->separate_add,
          "Round before residual adds, as ONNX Runtime needs for speed");
  AddOption(app, "--skip", &flags->skip, "PATTERN",
            "Leave in float: a layer, module or operator; * and ? match",
            {.one_word = true});
  AddOption(app, "--min-sqnr", &flags->min_sqnr, "DB",
            "Leave the worst layers in float until the output reaches this");
  AddOption(app, "--labels", &flags->labels, "PATH",
            "To measure top-1 on: a CSV of file and class, or class folders");
  AddOption(app, "--classes", &flags->classes, "FILE",
            "The names of the classes in the model's order, one a line");
  AddOption(app, "--max-drop", &flags->max_drop, "POINTS",
            "Leave the worst layers in float until top-1 falls by no more");
  AddOption(app, "--eval-data", &flags->eval_data, "PATH",
            "To measure errors on (default --labels, or else --data)");
  AddOption(app, "--eval-samples", &flags->eval_samples, "N",
            "The most samples to measure errors on (default 64)");
  AddOption(app, "--runs", &flags->runs, "N",
            "Timed runs of each model, or 0 (default 12)");
  AddThreads(app, &flags->engine.threads);
  AddFormat(app, flags->format, "--report");
  AddOption(app, "--report", &flags->report, "FILE",
            "Write the report to this file, and print the table");
  AddFlag(app, "--all-layers", flags->all_layers,
          "Print every layer, not the ten that matter most");
  return [flags] { return QuantizeToFile(*flags); };
}

}  // namespace strider::cli
