#include "strider/cli/common/model_flags.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/model/onnx/data_files.h"
#include "strider/model/onnx/onnx.h"
#include "strider/model/zoo/zoo.h"

namespace strider::cli {
namespace {

namespace fs = std::filesystem;

// The GPU that "1", "cuda:1", "cuda" or "gpu" names, or else the CPU.
absl::StatusOr<Device> DeviceNamed(const std::string& given) {
  const std::string name = absl::AsciiStrToLower(given);
  if (name == "cpu") return Device::Cpu();
  if (name == "cuda" || name == "gpu") return Device::Gpu(0);
  int index = 0;
  if (absl::SimpleAtoi(absl::StripPrefix(name, "cuda:"), &index) &&
      index >= 0) {
    return Device::Gpu(index);
  }
  return Invalid("--device is '", given,
                 "' but must be cpu, a GPU's number or all");
}

}  // namespace

void AddEngineFlags(CLI::App& app, EngineFlags& flags) {
  AddThreads(app, &flags.threads);
  AddOption(app, "--backend", &flags.backend, "NAME",
            "Whose kernels run; see `strider list` (default native)");
  AddOption(app, "-d,--device", &flags.device, "DEVICE",
            "cpu (default), a GPU's number, or all: a GPU if there is one");
  AddFlag(app, "--tf32", flags.tf32, "Let a GPU round factors to 10 bits");
  AddOption(
      app, "--precision", &flags.precision, "NAME",
      "float32 (default), or fast: 16-bit factors, for errors under 1e-3");
}

absl::StatusOr<Precision> PrecisionOf(const EngineFlags& flags) {
  const std::string name = absl::AsciiStrToLower(flags.precision);
  if (name.empty() || name == "float32") return Precision::kFloat32;
  if (name == "fast") return Precision::kFast;
  return Invalid("--precision is '", flags.precision,
                 "' but must be float32 or fast");
}

absl::StatusOr<Context> ContextFor(const EngineFlags& flags) {
  ContextOptions options = {.threads = flags.threads.value_or(0)};
  if (!flags.backend.empty()) {
    STRIDER_ASSIGN_OR_RETURN(
        options.backend,
        LinkedBackendNamed(absl::AsciiStrToLower(flags.backend)));
  }
  const auto on_gpu = [&](int index) {
    return Context::Create(
        {.threads = options.threads,
         .backend = Backend::kCuda,
         .cuda = {.device = index, .allow_tf32 = flags.tf32}});
  };
  const bool cuda = options.backend == Backend::kCuda;
  const bool any_device = absl::EqualsIgnoreCase(flags.device, "all");
  if (any_device && flags.backend.empty()) {
    if (LinkedBackendNamed(BackendName(Backend::kCuda)).ok()) {
      absl::StatusOr<Context> context = on_gpu(0);
      if (!absl::IsUnavailable(context.status())) return context;
    }
    return Context::Create(options);
  }
  Device device = cuda ? Device::Gpu(0) : Device::Cpu();
  if (!any_device && !flags.device.empty()) {
    STRIDER_ASSIGN_OR_RETURN(device, DeviceNamed(flags.device));
  }
  if (!flags.backend.empty() && device.is_gpu() != cuda) {
    return Invalid("backend ", BackendName(options.backend), " runs on ",
                   cuda ? "a GPU" : "the CPU", ", but --device is ",
                   flags.device);
  }
  if (!device.is_gpu()) {
    if (flags.tf32) return Invalid("--tf32 needs a GPU, such as -d 0");
    return Context::Create(options);
  }
  absl::StatusOr<Context> context = on_gpu(device.gpu);
  if (context.ok() || flags.device.empty()) return context;
  return About("-d " + flags.device, context.status());
}

std::vector<std::string> ExpandGroups(const std::vector<std::string>& names) {
  const std::vector<model::BuiltIn> built_in = model::BuiltInModels();
  std::vector<std::string> expanded;
  for (const std::string& name : names) {
    // The nas_ops take settings, which then go to each of them.
    const std::string group = name.substr(0, name.find(':'));
    const size_t before = expanded.size();
    for (const model::BuiltIn& model : built_in) {
      if (model.IsIn(group)) {
        expanded.push_back(model.name + name.substr(group.size()));
      }
    }
    if (expanded.size() == before) expanded.push_back(name);
  }
  return expanded;
}

absl::Status CheckOneModel(const std::string& name, const char* command) {
  const size_t count = ExpandGroups({name}).size();
  if (count == 1) return absl::OkStatus();
  return Invalid(name, " is a group of ", count, " models, but ", command,
                 " takes one");
}

absl::StatusOr<std::optional<model::Model>> OpenBuiltIn(
    const std::string& name, const std::vector<Shape>& inputs) {
  absl::StatusOr<model::Model> built_in = model::BuiltInModel(
      name, inputs.size() == 1 ? std::optional(inputs[0]) : std::nullopt);
  if (built_in.ok()) return *built_in;
  if (!absl::IsNotFound(built_in.status())) {
    return About(name, built_in.status());
  }
  std::error_code ignored;
  if (name.find_first_of("./") == std::string::npos &&
      !fs::exists(name, ignored)) {
    return absl::NotFoundError(
        absl::StrCat("'", name,
                     "' is neither a file nor a built-in model; `strider list` "
                     "names those"));
  }
  return std::nullopt;
}

absl::StatusOr<model::Model> OpenModel(const std::string& name,
                                       const std::vector<Shape>& inputs) {
  STRIDER_ASSIGN_OR_RETURN(const std::optional<model::Model> built_in,
                           OpenBuiltIn(name, inputs));
  if (built_in) return *built_in;
  return model::LoadOnnx(name);
}

absl::Status About(const std::string& name, const absl::Status& status) {
  return absl::StartsWith(status.message(), name + ":") ? status
                                                        : At(name, status);
}

absl::Status CheckWritable(const std::string& path) {
  const std::string what = absl::StrCat("cannot write ", path);
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return absl::ErrnoToStatus(EISDIR, what);
  if (fs::exists(path, ignored)) return absl::OkStatus();
  const fs::path folder = fs::path(path).parent_path() / ".";
  return access(folder.c_str(), W_OK) == 0 ? absl::OkStatus()
                                           : absl::ErrnoToStatus(errno, what);
}

bool IsFileOf(const std::string& model, const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) return false;
  std::set<std::filesystem::path> files = model::DataFilesOf(model);
  files.insert(model);
  return std::any_of(files.begin(), files.end(), [&](const auto& file) {
    return std::filesystem::equivalent(file, path, ignored);
  });
}

bool IsAModelsFile(const std::vector<std::string>& models,
                   const std::string& path) {
  for (const char* ending : {".onnx", ".onnx.data", ".onnx_data"}) {
    if (absl::EndsWithIgnoreCase(path, ending)) return true;
  }
  return std::any_of(models.begin(), models.end(),
                     [&](const auto& model) { return IsFileOf(model, path); });
}

}  // namespace strider::cli
