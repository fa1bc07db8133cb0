#include "strider/cli/run/array_files.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "strider/core/io/npy_float16.h"
#include "strider/core/io/npz.h"
#include "strider/core/io/npz_writer.h"
#include "strider/core/npy.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/graph/graph.h"
#include "strider/model/quantize/arrays.h"

namespace strider::cli {

bool ArrayFiles::is_npz() const {
  return paths.size() == 1 && model::IsNpz(paths[0]);
}

absl::Status ArrayFiles::CheckCount() const {
  if (is_npz()) return absl::OkStatus();
  if (std::ranges::any_of(paths, model::IsNpz))
    return Invalid(flag, " has a .npz file, which must be its only one");
  if (names.size() == paths.size()) return absl::OkStatus();
  return Invalid(flag, " has ", paths.size(),
                 paths.size() == 1 ? " file" : " files",
                 " but needs one for each ", role,
                 " of the model: ", absl::StrJoin(names, ", "),
                 names.size() > 1 ? "; or one .npz file" : "");
}

absl::StatusOr<std::vector<std::optional<Tensor>>> ArrayFiles::Read() const {
  STRIDER_RETURN_IF_ERROR(CheckCount());
  std::vector<std::optional<Tensor>> arrays(names.size());
  if (!is_npz()) {
    for (size_t i = 0; i < paths.size(); ++i) {
      STRIDER_ASSIGN_OR_RETURN(arrays[i], ReadNpy(paths[i]));
    }
    return arrays;
  }
  STRIDER_ASSIGN_OR_RETURN(const std::vector<std::string> stored,
                           internal::ReadNpzNames(paths[0]));
  for (size_t i = 0; i < names.size(); ++i) {
    auto found = std::ranges::find(stored, names[i]);
    if (found == stored.end())
      found = std::ranges::find(stored, absl::StrCat("arr_", i));
    if (names.size() == 1 && stored.size() == 1) found = stored.begin();
    if (found == stored.end()) continue;
    STRIDER_ASSIGN_OR_RETURN(internal::NpzArray array,
                             internal::NpzArray::Open(paths[0], *found));
    STRIDER_ASSIGN_OR_RETURN(arrays[i], array.Read());
  }
  if (std::ranges::any_of(arrays, &std::optional<Tensor>::has_value))
    return arrays;
  return Invalid(
      paths[0], " has no array named after an ", role, " (",
      model::Printable(absl::StrJoin(names, ", ")), "), but ",
      stored.empty() ? "none" : model::Printable(absl::StrJoin(stored, ", ")));
}

absl::Status WriteOutputs(const ArrayFiles& files, const model::Model& model,
                          const std::vector<Tensor>& outputs) {
  const model::Graph& graph = model::ModelAccess::GraphOf(model);
  std::vector<internal::NamedArray> arrays;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto& declared = graph.values[graph.outputs[i].value].declared;
    const bool is_float16 = declared && declared->is_float16;
    if (!files.is_npz()) {
      const auto write = is_float16 ? internal::WriteNpyAsFloat16 : WriteNpy;
      STRIDER_RETURN_IF_ERROR(write(files.paths[i], outputs[i]));
    } else if (std::ranges::count(arrays, files.names[i],
                                  &internal::NamedArray::name) == 0) {
      arrays.push_back({files.names[i], outputs[i], is_float16});
    }
  }
  return files.is_npz() ? WriteNpz(files.paths[0], arrays) : absl::OkStatus();
}

}  // namespace strider::cli
