#include "strider/cli/quantize/quantize.h"

#include <unistd.h>

#include <filesystem>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "strider/cli/model/model_files.h"
#include "strider/cli/model/report_flags.h"
#include "strider/cli/model/terminal.h"
#include "strider/cli/model/timing.h"
#include "strider/core/cpu.h"
#include "strider/core/status_macros.h"
#include "strider/model/onnx/save.h"
#include "strider/model/quantize/quantize.h"
#include "strider/model/quantize/sample_files.h"
#include "strider/observers/catalog.h"
#include "strider/report/html/page.h"
#include "strider/report/quantization/report.h"

namespace strider::cli {
namespace {

namespace fs = std::filesystem;

// Takes "0.5,0.4", "0.5 0.4" and Python's "[0.5, 0.4]".
absl::StatusOr<std::vector<float>> ParseNumbers(
    const char* flag, const std::vector<std::string>& lists) {
  std::vector<float> numbers;
  for (const std::string& list : lists) {
    for (const absl::string_view item :
         absl::StrSplit(list, absl::ByAnyChar(", ()[]"), absl::SkipEmpty())) {
      if (absl::SimpleAtof(item, &numbers.emplace_back())) continue;
      return BadFlag(flag, " has '", item,
                     "' but must be numbers, like 0.485,0.456,0.406");
    }
  }
  if (numbers.empty() && !lists.empty()) return BadFlag(flag, " has no number");
  return numbers;
}

absl::StatusOr<model::ImageOptions> ImageOptionsOf(const QuantizeFlags& flags) {
  model::ImageOptions options = {.resize = flags.resize};
  if (!flags.input.empty()) {
    STRIDER_ASSIGN_OR_RETURN(options.shape, ParseShape(flags.input));
  }
  STRIDER_ASSIGN_OR_RETURN(options.mean, ParseNumbers("--mean", flags.mean));
  STRIDER_ASSIGN_OR_RETURN(options.std, ParseNumbers("--std", flags.std));
  return options;
}

absl::StatusOr<model::QuantizeOptions> OptionsOf(const QuantizeFlags& flags) {
  STRIDER_RETURN_IF_ERROR(
      CheckAtLeast("--eval-samples", flags.eval_samples, 1));
  STRIDER_RETURN_IF_ERROR(CheckAtLeast("--runs", flags.runs, 0));
  model::QuantizeOptions options = {.reduce_range = flags.reduce_range,
                                    .separate_add = flags.separate_add,
                                    .min_sqnr_db = flags.min_sqnr};
  if (!flags.observer.empty()) {
    STRIDER_ASSIGN_OR_RETURN(options.observer,
                             Named(kObserverKinds, "--observer",
                                   absl::AsciiStrToLower(flags.observer)));
  }
  options.skip = ItemsOf(flags.skip);
  if (flags.eval_samples) options.evaluation_samples = *flags.eval_samples;
  if (flags.runs) options.timed_runs = *flags.runs;
  return options;
}

// Before the long work, and so that no input is overwritten.
absl::Status CheckOutputs(const QuantizeFlags& flags) {
  if (IsFileOf(flags.model, flags.output)) {
    return BadFlag("--output is ", flags.output,
                   " but must not be a file of the float model");
  }
  std::error_code ignored;
  for (const auto* paths : {&flags.data, &flags.eval_data}) {
    for (const std::string& path : *paths) {
      if (fs::equivalent(path, flags.output, ignored) ||
          fs::equivalent(path, flags.report, ignored)) {
        return BadFlag(path, " holds samples, and cannot be an output too");
      }
    }
  }
  STRIDER_RETURN_IF_ERROR(CheckWritable(flags.output));
  if (!IsAFile(flags.report)) return absl::OkStatus();
  const auto resolved = [&](const std::string& path) {
    return fs::weakly_canonical(fs::path(".") / path, ignored);
  };
  if (IsAModelsFile({flags.model}, flags.report) ||
      resolved(flags.report) == resolved(flags.output)) {
    return BadFlag("--report is ", flags.report,
                   " but must name a report, not a model");
  }
  return CheckWritable(flags.report);
}

absl::StatusOr<model::QuantizedModel> Quantized(const QuantizeFlags& flags,
                                                Context& context) {
  STRIDER_ASSIGN_OR_RETURN(model::QuantizeOptions options, OptionsOf(flags));
  STRIDER_ASSIGN_OR_RETURN(const model::ImageOptions images,
                           ImageOptionsOf(flags));
  std::vector<Shape> shapes;
  if (images.shape) shapes.push_back(*images.shape);
  STRIDER_ASSIGN_OR_RETURN(const model::Model model,
                           OpenModel(flags.model, shapes));
  STRIDER_ASSIGN_OR_RETURN(model::SampleFiles data,
                           OpenSamples(flags.data, model, images));
  if (!flags.eval_data.empty()) {
    STRIDER_ASSIGN_OR_RETURN(const model::SampleFiles judged,
                             OpenSamples(flags.eval_data, model, images));
    options.evaluation = judged.samples;
    for (const std::string& notice : judged.notices) {
      std::erase(data.notices, notice);
      data.notices.push_back(notice);
    }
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

}  // namespace

absl::StatusOr<std::string> QuantizeToFile(const QuantizeFlags& flags) {
  STRIDER_ASSIGN_OR_RETURN(const Format format,
                           FormatOf(flags.format, flags.report));
  if (ExpandGroups({flags.model}).size() > 1) {
    return BadFlag(flags.model,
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
  std::string table =
      QuantizationText(result, machine, TerminalColumns(STDOUT_FILENO));
  std::string text;
  if (format == Format::kHtml) {
    STRIDER_ASSIGN_OR_RETURN(text, Page(quantized, machine, flags, context));
  } else if (format == Format::kJson) {
    text = QuantizationJson(result, machine);
  } else if (format == Format::kMarkdown) {
    text = QuantizationMarkdown(result, machine);
  } else if (format == Format::kCsv) {
    text = report::QuantizationCsv(result);
  } else {
    text = to_file ? QuantizationText(result, machine, std::nullopt) : table;
  }

  // The model comes last, so that a run which fails leaves the old one.
  if (to_file) STRIDER_RETURN_IF_ERROR(WriteReport(flags.report, text));
  STRIDER_RETURN_IF_ERROR(SaveOnnx(quantized, flags.output));
  if (to_file) return table;
  if (format == Format::kCsv) {
    for (const std::string& notice : result.notices) Note(notice);
  }
  return text;
}

}  // namespace strider::cli
