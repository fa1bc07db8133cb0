#include "strider/cli/observe/observe.h"

#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "strider/cli/observe/output.h"
#include "strider/cli/observe/setup.h"
#include "strider/core/npy.h"
#include "strider/core/status_macros.h"
#include "strider/observers/state_json.h"

namespace strider::cli {
namespace {

absl::Status CheckFlags(const ObserveFlags& flags) {
  if (flags.format != "table" && flags.format != "json") {
    return absl::InvalidArgumentError(absl::StrCat(
        "--format is '", flags.format, "' but must be one of table|json"));
  }
  if (flags.save && (absl::EndsWithIgnoreCase(*flags.save, ".npy") ||
                     absl::EndsWithIgnoreCase(*flags.save, ".onnx"))) {
    return absl::InvalidArgumentError(
        absl::StrCat("--save is ", *flags.save,
                     " but must name a JSON file, not an array or a model"));
  }
  if (flags.files.empty() && flags.load.empty()) {
    return absl::InvalidArgumentError(
        "there is nothing to observe: name .npy files or --load a state");
  }
  return absl::OkStatus();
}

absl::Status ObserveFile(Context& context, const std::string& path,
                         const Tensor& batch, Observer& observer) {
  const absl::Status status = observer.Observe(context, batch);
  return {status.code(), absl::StrCat(path, ": ", status.message())};
}

absl::StatusOr<std::string> Calibrate(Context& context,
                                      const ObserveFlags& flags) {
  STRIDER_ASSIGN_OR_RETURN(Observer observer, ChosenObserver(flags));
  for (const std::string& path : flags.files) {
    STRIDER_ASSIGN_OR_RETURN(const Tensor batch, ReadNpy(path));
    STRIDER_RETURN_IF_ERROR(ObserveFile(context, path, batch, observer));
  }
  if (flags.save) STRIDER_RETURN_IF_ERROR(SaveObserver(*flags.save, observer));
  return flags.format == "json" ? ResultJson(observer) : ResultTable(observer);
}

// Takes two passes. Files are read again, so that only one is in memory at a
// time, but what came through a pipe has to be kept.
absl::StatusOr<std::string> Compare(Context& context,
                                    const ObserveFlags& flags) {
  if (flags.save) {
    return absl::InvalidArgumentError("--save needs --observer or --load");
  }
  STRIDER_ASSIGN_OR_RETURN(std::vector<Observer> observers,
                           ObserversToCompare(flags));
  std::vector<std::string> files;
  std::vector<Tensor> piped;
  for (const std::string& path : flags.files) {
    STRIDER_ASSIGN_OR_RETURN(Tensor batch, ReadNpy(path));
    for (Observer& observer : observers) {
      STRIDER_RETURN_IF_ERROR(ObserveFile(context, path, batch, observer));
    }
    if (std::error_code error; std::filesystem::is_regular_file(path, error)) {
      files.push_back(path);
    } else {
      piped.push_back(std::move(batch));
    }
  }
  if (observers[0].counts().finite == 0) {
    return absl::InvalidArgumentError(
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

}  // namespace

absl::StatusOr<std::string> Observe(const ObserveFlags& flags) {
  STRIDER_RETURN_IF_ERROR(CheckFlags(flags));
  STRIDER_ASSIGN_OR_RETURN(Context context,
                           Context::Create({.threads = flags.threads}));
  return flags.observer || !flags.load.empty() ? Calibrate(context, flags)
                                               : Compare(context, flags);
}

}  // namespace strider::cli
