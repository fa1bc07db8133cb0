// `strider observe`: calibrates one observer, or compares the per-tensor ones.

#include "strider/cli/observe/observe.h"

#include <filesystem>
#include <memory>
#include <system_error>
#include <utility>

#include "absl/strings/match.h"
#include "strider/cli/commands.h"
#include "strider/core/errors.h"
#include "strider/core/io/user_path.h"
#include "strider/core/npy.h"
#include "strider/core/status_macros.h"
#include "strider/observers/catalog.h"
#include "strider/observers/state_json.h"

namespace strider::cli {
namespace {

// In `--load a.json b.npy`, the list takes b.npy too. This hands such batches
// back, in the order in which they were typed.
ObserveFlags WithBatchesSorted(const CLI::App& app, const ObserveFlags& typed) {
  ObserveFlags flags = typed;
  flags.files.clear();
  flags.load.clear();
  auto file = typed.files.begin();
  auto state = typed.load.begin();
  for (const std::string& option : OptionsAsTyped(app)) {
    if (option == "files" && file != typed.files.end()) {
      flags.files.push_back(*file++);
    } else if (option == "--load" && state != typed.load.end()) {
      const bool batch = absl::EndsWithIgnoreCase(*state, ".npy");
      (batch ? flags.files : flags.load).push_back(*state++);
    }
  }
  return flags;
}

absl::Status CheckFlags(const ObserveFlags& flags) {
  if (flags.format != "table" && flags.format != "json") {
    return Invalid("--format is '", flags.format,
                   "' but must be one of table|json");
  }
  if (flags.save && (absl::EndsWithIgnoreCase(*flags.save, ".npy") ||
                     absl::EndsWithIgnoreCase(*flags.save, ".onnx"))) {
    return Invalid("--save is ", *flags.save,
                   " but must name a JSON file, not an array or a model");
  }
  if (flags.files.empty() && flags.load.empty()) {
    return Invalid(
        "there is nothing to observe: name .npy files or --load a state");
  }
  // It may replace a state that it loads.
  return CheckNotAnInput("--save", flags.save.value_or(""), flags.files);
}

absl::StatusOr<std::string> Calibrate(Context& context,
                                      const ObserveFlags& flags) {
  STRIDER_ASSIGN_OR_RETURN(Observer observer, ChosenObserver(flags));
  for (const std::string& path : flags.files) {
    STRIDER_ASSIGN_OR_RETURN(const Tensor batch, ReadNpy(path));
    STRIDER_RETURN_IF_ERROR(At(path, observer.Observe(context, batch)));
  }
  if (flags.save) STRIDER_RETURN_IF_ERROR(SaveObserver(*flags.save, observer));
  return flags.format == "json" ? ResultJson(observer) : ResultTable(observer);
}

// Takes two passes. Files are read again, so that only one is in memory at a
// time, but what came through a pipe has to be kept.
absl::StatusOr<std::string> Compare(Context& context,
                                    const ObserveFlags& flags) {
  if (flags.save) return Invalid("--save needs --observer or --load");
  STRIDER_ASSIGN_OR_RETURN(std::vector<Observer> observers,
                           ObserversToCompare(flags));
  std::vector<std::string> files;
  std::vector<Tensor> piped;
  for (const std::string& path : flags.files) {
    STRIDER_ASSIGN_OR_RETURN(Tensor batch, ReadNpy(path));
    for (Observer& observer : observers) {
      STRIDER_RETURN_IF_ERROR(At(path, observer.Observe(context, batch)));
    }
    if (std::error_code error; std::filesystem::is_regular_file(path, error)) {
      files.push_back(path);
    } else {
      piped.push_back(std::move(batch));
    }
  }
  if (observers[0].counts().finite == 0) {
    return Invalid(
        "the files hold no finite value to compare the observers on");
  }

  std::vector<Contender> contenders;
  contenders.reserve(observers.size());
  for (const Observer& observer : observers) {
    contenders.push_back({observer, Fidelity(observer)});
  }
  const auto measure = [&](const Tensor& batch) {
    return context.ParallelFor(
        {.name = "fidelity", .tasks = std::ssize(contenders)},
        [&](int64_t i, std::byte*) {
          contenders[i].fidelity.Add(batch.elements<float>());
        });
  };
  for (const Tensor& batch : piped) STRIDER_RETURN_IF_ERROR(measure(batch));
  for (const std::string& path : files) {
    STRIDER_ASSIGN_OR_RETURN(const Tensor batch, ReadNpy(path));
    STRIDER_RETURN_IF_ERROR(measure(batch));
  }
  return flags.format == "json" ? ComparisonJson(contenders)
                                : ComparisonTable(contenders);
}

absl::StatusOr<std::string> Observe(const ObserveFlags& flags) {
  STRIDER_RETURN_IF_ERROR(CheckFlags(flags));
  STRIDER_ASSIGN_OR_RETURN(Context context,
                           Context::Create({.threads = flags.threads}));
  return flags.observer || !flags.load.empty() ? Calibrate(context, flags)
                                               : Compare(context, flags);
}

}  // namespace

Command DefineObserve(CLI::App& app) {
  auto flags = std::make_shared<ObserveFlags>();
  AddOption(app, "files", &flags->files, "FILE.npy",
            "Float arrays, each one batch");
  AddOption(
      app, "--observer", &flags->observer, "NAME",
      Names(kObserverKinds) + "\nWithout it, compares the per-tensor ones",
      {.any_case = true});
  AddOption(app, "--dtype", &flags->dtype, "NAME",
            Names(kQuantizedDTypes) + " (default quint8)", {.any_case = true});
  AddOption(app, "--qscheme", &flags->qscheme, "NAME",
            Names(kQSchemes) + " (default affine)", {.any_case = true});
  AddFlag(app, "--reduce-range", flags->reduce_range,
          "Use half the range of integers");
  AddOption(app, "--quant-min", &flags->quant_min, "N",
            "The least integer to use");
  AddOption(app, "--quant-max", &flags->quant_max, "N",
            "The greatest integer to use");
  AddOption(app, "--eps", &flags->eps, "X", "The least scale (default 2^-23)");
  AddOption(app, "--averaging-constant", &flags->averaging_constant, "X",
            "A new batch's weight in a moving average (default 0.01)");
  AddOption(app, "--ch-axis", &flags->ch_axis, "N",
            "The axis of the channels; -1 is the last (default 0)");
  AddOption(app, "--bins", &flags->bins, "N",
            "Bins in the histogram (default 2048)");
  AddOption(app, "--percentile", &flags->percentile, "P",
            "Keep percentiles 100 - P to P (default 99.99)");
  AddOption(app, "--load", &flags->load, "STATE",
            "Continue from a saved state, or from several merged");
  AddOption(app, "--save", &flags->save, "STATE", "Save the state as JSON");
  AddOption(app, "--format", &flags->format, "NAME",
            "table|json (default table)", {.any_case = true});
  AddThreads(app, &flags->threads);
  return [&app, flags] { return Observe(WithBatchesSorted(app, *flags)); };
}

}  // namespace strider::cli
