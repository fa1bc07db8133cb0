// `strider profile`: counts and times the layers of models.

#include <unistd.h>

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "strider/cli/commands.h"
#include "strider/cli/common/model_flags.h"
#include "strider/cli/common/report_flags.h"
#include "strider/cli/common/shape_flag.h"
#include "strider/cli/common/terminal.h"
#include "strider/cli/common/timing.h"
#include "strider/core/backend_state.h"
#include "strider/core/cpu.h"
#include "strider/core/errors.h"
#include "strider/core/io/atomic_file.h"
#include "strider/core/status_macros.h"
#include "strider/model/analysis/analysis.h"
#include "strider/model/passes/passes.h"
#include "strider/model/program/program.h"
#include "strider/report/html/page.h"
#include "strider/report/profile/report.h"

namespace strider::cli {
namespace {

using report::ProfileReport;

constexpr int kLongestPatience = 3600;

// As typed. A string is empty if its flag was not given.
struct ProfileFlags : TimingFlags {
  std::vector<std::string> models;
  std::vector<std::string> inputs;
  bool timing = false;
  bool verbose = false;
  bool dump_program = false;
  std::string view;
  std::vector<std::string> fields;  // Each a list with commas.
  std::optional<int> depth;
  EngineFlags engine;
  std::string format;
  std::string output;
};

absl::StatusOr<model::View> ViewNamed(const std::string& given) {
  const std::string name = absl::AsciiStrToLower(given);
  if (name.empty() || name == "tape") return model::View::kTape;
  if (name == "all") return model::View::kAll;
  if (name == "node") return model::View::kNode;
  return Invalid("--view is '", given, "' but must be tape, all or node");
}

absl::Status CreateTraceFolder(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error) return CheckWritable(folder + "/*.pt.trace.json");
  return Invalid("cannot create the folder ", folder, ": ", error.message());
}

// `-o` takes the next word even if that was meant as one more model.
absl::Status CheckReportFile(const ProfileFlags& flags) {
  if (!IsAModelsFile(flags.models, flags.output)) {
    return CheckWritable(flags.output);
  }
  return Invalid("--output is ", flags.output,
                 " but must name a report, not a model");
}

// All of the report but its machine and its profiles.
absl::StatusOr<ProfileReport> ReportFor(const ProfileFlags& flags,
                                        size_t models) {
  STRIDER_RETURN_IF_ERROR(CheckAtLeast("--depth", flags.depth, 0));
  STRIDER_RETURN_IF_ERROR(CheckAtLeast("--warmup", flags.warmup, 0));
  STRIDER_RETURN_IF_ERROR(CheckAtLeast("--runs", flags.runs, 1));
  if (!(flags.patience.value_or(0) >= 0 &&
        flags.patience <= kLongestPatience)) {
    return Invalid("--patience is ", *flags.patience, " but must be from 0 to ",
                   kLongestPatience, " seconds");
  }
  ProfileReport report = {.depth = flags.depth,
                          .timed = flags.timing || !flags.trace.empty(),
                          .fuse = !flags.no_fuse};
  STRIDER_ASSIGN_OR_RETURN(report.precision, PrecisionOf(flags.engine));
  STRIDER_ASSIGN_OR_RETURN(report.view, ViewNamed(flags.view));
  report.with_layers =
      models == 1 || flags.verbose || flags.depth ||
      (!flags.view.empty() && report.view != model::View::kNode);
  STRIDER_ASSIGN_OR_RETURN(
      report.fields, report::FieldsNamed(ItemsOf(flags.fields), report.timed));
  return report;
}

absl::StatusOr<std::vector<Shape>> InputShapes(const ProfileFlags& flags) {
  std::vector<Shape> shapes;
  for (const std::string& text : flags.inputs) {
    STRIDER_ASSIGN_OR_RETURN(shapes.emplace_back(), ParseShape(text));
  }
  return shapes;
}

// Every model is opened and counted before any is timed, so that a mistake in
// the last does not cost the minutes spent on the others.
absl::Status AddProfiles(const ProfileFlags& flags,
                         const std::vector<std::string>& names,
                         Context& context, ProfileReport& report) {
  model::ProfileOptions options = {.view = report.view, .depth = report.depth};
  STRIDER_ASSIGN_OR_RETURN(options.input_shapes, InputShapes(flags));
  std::vector<model::Model> models;
  for (const std::string& name : names) {
    STRIDER_ASSIGN_OR_RETURN(const model::Model model,
                             OpenModel(name, options.input_shapes));
    absl::StatusOr<model::Profile> profile = CountModel(model, options);
    if (report.timed && profile.ok() && profile->total.unknown_layers > 0) {
      // This fails at once, and names what is missing.
      profile = TimeModel(model, context, options, {.warmup = 0, .runs = 1});
    }
    STRIDER_RETURN_IF_ERROR(About(name, profile.status()));
    models.push_back(model);
    report.profiles.push_back(*std::move(profile));
  }
  if (!report.timed) return absl::OkStatus();
  if (!flags.trace.empty()) {
    STRIDER_RETURN_IF_ERROR(CreateTraceFolder(flags.trace));
  }
  for (size_t i = 0; i < models.size(); ++i) {
    std::string label = models[i].name();
    if (models.size() > 1) {
      absl::StrAppend(&label, " (", i + 1, " of ", models.size(), ")");
    }
    TimingFlags timing = static_cast<const TimingFlags&>(flags);
    timing.precision = report.precision;
    auto profile = Time(models[i], context, options, timing, label);
    STRIDER_RETURN_IF_ERROR(About(names[i], profile.status()));
    report.profiles[i] = *std::move(profile);
  }
  return absl::OkStatus();
}

// Files of one name in different folders go by the paths that were typed.
void TellNamesakesApart(const std::vector<std::string>& typed,
                        std::vector<model::Profile>& profiles) {
  std::map<std::string, int> bearers;
  for (const model::Profile& profile : profiles) ++bearers[profile.name];
  for (size_t i = 0; i < profiles.size(); ++i) {
    model::Profile& profile = profiles[i];
    if (bearers[profile.name] == 1) continue;
    profile.name = typed[i];
    profile.total.name = typed[i];
    for (model::Row& row : profile.layers) {
      if (row.depth == 0) row.name = typed[i];
    }
  }
}

std::string Render(const ProfileReport& report, Format format, bool to_file,
                   const std::optional<Roofs>& roofs) {
  if (format == Format::kHtml) return ProfileHtml(report, roofs);
  if (format == Format::kJson) return ProfileJson(report);
  if (format == Format::kMarkdown)
    return ProfileText(report, {.markdown = true});
  if (format == Format::kCsv) {
    for (const std::string& notice : Notices(report)) Note(notice);
    return ProfileCsv(report);
  }
  return ProfileText(
      report,
      {.width = to_file ? std::nullopt : TerminalColumns(STDOUT_FILENO)});
}

absl::StatusOr<std::string> Programs(const ProfileFlags& flags,
                                     const std::vector<std::string>& names) {
  if (flags.timing || !flags.trace.empty() || !flags.format.empty()) {
    return Invalid(
        "--dump-program prints text instead of a profile, so it takes no -t, "
        "--trace or --format");
  }
  STRIDER_ASSIGN_OR_RETURN(const std::vector<Shape> shapes, InputShapes(flags));
  std::string text;
  for (const std::string& name : names) {
    STRIDER_ASSIGN_OR_RETURN(const model::Model model, OpenModel(name, shapes));
    const absl::StatusOr<model::Analysis> analysis =
        Analyze(model::ModelAccess::GraphOf(model), shapes);
    STRIDER_RETURN_IF_ERROR(About(name, analysis.status()));
    absl::StatusOr<model::Program> program = ProgramOf(*analysis);
    STRIDER_RETURN_IF_ERROR(About(name, program.status()));
    program = Inline(*std::move(program));
    if (!flags.no_fuse) program = Optimize(*std::move(program));
    if (names.size() > 1) absl::StrAppend(&text, "# ", name, "\n");
    text += ToText(*program);
    if (analysis->waits()) text += "# The rest is planned during each run.\n";
  }
  return text;
}

absl::StatusOr<std::string> Report(const ProfileFlags& flags,
                                   const std::vector<std::string>& names,
                                   bool to_file) {
  STRIDER_ASSIGN_OR_RETURN(const Format format,
                           FormatOf(flags.format, flags.output));
  STRIDER_ASSIGN_OR_RETURN(ProfileReport report,
                           ReportFor(flags, names.size()));
  STRIDER_ASSIGN_OR_RETURN(Context context, ContextFor(flags.engine));
  report.machine = {CpuName(), IsaName(context.isa()), context.threads(),
                    context.backend_state().device_name()};
  if (format == Format::kHtml && flags.view.empty()) {
    report.view = model::View::kAll;  // The page can fold it.
  }
  STRIDER_RETURN_IF_ERROR(AddProfiles(flags, names, context, report));
  TellNamesakesApart(names, report.profiles);
  if (!report.timed &&
      (flags.warmup || flags.runs || flags.patience || flags.no_fuse)) {
    Note(
        "--warmup, --runs, --patience and --no-fuse have no effect without -t");
  }
  std::optional<Roofs> roofs;
  if (format == Format::kHtml) {
    STRIDER_ASSIGN_OR_RETURN(roofs, RoofsFor(report, context));
  }
  return Render(report, format, to_file, roofs);
}

absl::StatusOr<std::string> Profile(const ProfileFlags& flags) {
  const std::vector<std::string> names = ExpandGroups(flags.models);
  const bool to_file = IsAFile(flags.output);
  if (to_file) STRIDER_RETURN_IF_ERROR(CheckReportFile(flags));
  STRIDER_ASSIGN_OR_RETURN(std::string text,
                           flags.dump_program ? Programs(flags, names)
                                              : Report(flags, names, to_file));
  if (!to_file) return text;
  STRIDER_RETURN_IF_ERROR(WriteTextAtomically(flags.output, text));
  return "";
}

}  // namespace

Command DefineProfile(CLI::App& app) {
  auto flags = std::make_shared<ProfileFlags>();
  AddOption(app, "models", &flags->models, "MODEL",
            "ONNX files, or built-in models and groups; see `strider list`",
            {.required = true});
  AddOption(app, "-i,--input", &flags->inputs, "SHAPE",
            "1x3x224x224 or '(1, 3, 224, 224)'; repeat for each input",
            {.one_word = true});
  AddFlag(app, "-t,--timing", flags->timing,
          "Run the model, for its times and memory");
  AddFlag(app, "-v,--verbose", flags->verbose,
          "Show the layers of each of several models");
  AddOption(app, "--view", &flags->view, "NAME",
            "tape: layers in order (default); all: modules too; node: one row");
  AddOption(app, "--fields", &flags->fields, "A,B,...",
            "name, type, in_shape, out_shape, params, macs, flops,\n"
            "mem_r, mem_w, mem_rw; with -t also lat, net_lat, lat[%],\n"
            "FLOPS, dev_mem_alloc, dev_mem_delta, kernel and more",
            {.one_word = true});
  AddOption(app, "--depth", &flags->depth, "N",
            "Roll up the modules at this depth");
  AddOption(app, "--warmup", &flags->warmup, "N", "Untimed runs (default 5)");
  AddOption(app, "--runs", &flags->runs, "N",
            "Timed runs (default 50, or as many as fit in 30 s)");
  AddOption(app, "--patience", &flags->patience, "SECONDS",
            "How long to repeat runs that a busy machine slowed (default 5)");
  AddEngineFlags(app, flags->engine);
  AddFlag(app, "--no-fuse", flags->no_fuse, "Run every layer by itself");
  AddFlag(app, "--dump-program", flags->dump_program,
          "Print the steps that would run, instead of a profile");
  AddOption(app, "--trace", &flags->trace, "DIR",
            "Write a trace of the first timed runs; implies -t");
  AddFormat(app, flags->format, "-o");
  AddOption(app, "-o,--output", &flags->output, "FILE",
            "Write the report to this file");
  return [flags] { return Profile(*flags); };
}

}  // namespace strider::cli
