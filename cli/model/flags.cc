#include "strider/cli/model/flags.h"

#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "strider/core/status_macros.h"
#include "strider/model/onnx/onnx.h"
#include "strider/model/zoo/zoo.h"

namespace strider::cli {
namespace {

namespace fs = std::filesystem;

}  // namespace

absl::StatusOr<Context> ContextFor(const EngineFlags& flags) {
  STRIDER_ASSIGN_OR_RETURN(
      const Backend backend,
      LinkedBackendNamed(absl::AsciiStrToLower(flags.backend)));
  return Context::Create(
      {.threads = flags.threads.value_or(0), .backend = backend});
}

absl::StatusOr<Shape> ParseShape(const std::string& text) {
  const std::string commas =
      absl::StrReplaceAll(text, {{"x", ","}, {"X", ","}, {"×", ","}});
  absl::string_view list = absl::StripAsciiWhitespace(commas);
  if (list == "()" || list == "[]") return Shape();
  if ((absl::StartsWith(list, "(") && absl::EndsWith(list, ")")) ||
      (absl::StartsWith(list, "[") && absl::EndsWith(list, "]"))) {
    list = absl::StripAsciiWhitespace(list.substr(1, list.size() - 2));
    list = absl::StripSuffix(list, ",");  // As in Python's (5,).
  }
  std::vector<int64_t> dims;
  for (const absl::string_view item : absl::StrSplit(list, ',')) {
    if (!absl::SimpleAtoi(item, &dims.emplace_back()) || dims.back() < 1) {
      return BadFlag("input shape '", text,
                     "' must be positive sizes, like 1x3x224x224 or "
                     "'(1, 3, 224, 224)', with one -i for each input");
    }
  }
  Shape shape(dims);
  STRIDER_RETURN_IF_ERROR(shape.ByteSize(DType::kFloat32).status());
  return shape;
}

std::vector<std::string> ExpandGroups(const std::vector<std::string>& names) {
  const std::vector<model::BuiltIn> built_in = model::BuiltInModels();
  std::vector<std::string> expanded;
  for (const std::string& name : names) {
    // The nas_ops take settings, which then go to each of them.
    const std::string group = name.substr(0, name.find(':'));
    const size_t before = expanded.size();
    for (const model::BuiltIn& model : built_in) {
      if (!group.empty() && model.group == group) {
        expanded.push_back(model.name + name.substr(group.size()));
      }
    }
    if (expanded.size() == before) expanded.push_back(name);
  }
  return expanded;
}

absl::StatusOr<model::Model> OpenModel(const std::string& name,
                                       const std::vector<Shape>& inputs) {
  absl::StatusOr<model::Model> built_in = model::BuiltInModel(
      name, inputs.size() == 1 ? std::optional(inputs[0]) : std::nullopt);
  if (built_in.ok()) return built_in;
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
  return model::LoadOnnx(name);
}

absl::Status About(const std::string& name, const absl::Status& status) {
  if (status.ok() || absl::StartsWith(status.message(), name + ":")) {
    return status;
  }
  return {status.code(), absl::StrCat(name, ": ", status.message())};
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

}  // namespace strider::cli
