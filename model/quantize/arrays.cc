#include "strider/model/quantize/arrays.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "strider/core/io/npy_rows.h"
#include "strider/core/npy.h"
#include "strider/core/status_macros.h"
#include "strider/model/analysis/input_types.h"
#include "strider/model/graph/errors.h"

namespace strider::model {
namespace {

using internal::NpzArray;

const Value& Input(const Graph& graph, size_t index) {
  return graph.values[graph.inputs[index]];
}

std::optional<int64_t> FixedFirstAxis(const Value& input) {
  const auto& axes = input.declared->axes;
  if (!axes || axes->empty() || !axes->front().fixed) return std::nullopt;
  return axes->front().size;
}

// How many more axes `stored` has than the input.
int64_t ExtraAxes(const Shape& stored, const Value& input) {
  const auto& axes = input.declared->axes;
  return axes ? stored.rank() - std::ssize(*axes) : 0;
}

Shape BatchOfOne(const Shape& sample) {
  std::vector<int64_t> dims = {1};
  dims.insert(dims.end(), sample.dims().begin(), sample.dims().end());
  return Shape(dims);
}

// The first axis that arrays of their inputs' ranks share, if that makes them a
// batch of samples and not just one.
std::optional<int64_t> BatchSize(const Graph& graph,
                                 const std::vector<Shape>& arrays) {
  std::optional<int64_t> size;
  bool has_samples = false;
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (ExtraAxes(arrays[i], Input(graph, i)) != 0) return std::nullopt;
    if (arrays[i].rank() == 0) continue;
    const std::optional<int64_t> fixed = FixedFirstAxis(Input(graph, i));
    // The model takes it as it is, and the axis may be anything: channels, or
    // the layers of a recurrent state.
    if (fixed == arrays[i][0]) return std::nullopt;
    if (size && size != arrays[i][0]) return std::nullopt;
    size = arrays[i][0];
    // A vector alone is a signal or a sequence, not a batch of numbers.
    has_samples |= arrays[i].rank() > 1 || fixed == 1;
  }
  return has_samples ? size : std::nullopt;
}

absl::StatusOr<std::string> NameFor(const Graph& graph, size_t input,
                                    const std::vector<std::string>& names) {
  const std::string& name = Input(graph, input).name;
  if (std::ranges::count(names, name) > 0) return name;
  if (graph.inputs.size() == 1 && names.size() == 1) return names[0];
  return Invalid(
      "it has no array named after the input ", Quoted(name), ", but ",
      names.empty() ? "none" : Printable(absl::StrJoin(names, ", ")));
}

}  // namespace

bool IsNpy(const std::string& path) {
  return absl::EndsWithIgnoreCase(path, ".npy");
}

bool IsNpz(const std::string& path) {
  return absl::EndsWithIgnoreCase(path, ".npz");
}

absl::StatusOr<ArrayFile> ArrayFile::Open(const std::string& path,
                                          const Graph& graph) {
  ArrayFile file;
  file.path_ = path;
  STRIDER_RETURN_IF_ERROR(file.FindSources(graph));
  STRIDER_RETURN_IF_ERROR(At(path, file.Divide(graph)));
  STRIDER_RETURN_IF_ERROR(At(path, file.CheckShapes(graph)));
  return file;
}

absl::Status ArrayFile::FindSources(const Graph& graph) {
  std::vector<std::string> names;
  if (IsNpz(path_)) {
    STRIDER_ASSIGN_OR_RETURN(names, internal::ReadNpzNames(path_));
  }
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    Source& source = sources_.emplace_back();
    internal::NpyType type;
    if (IsNpz(path_)) {
      const absl::StatusOr<std::string> name = NameFor(graph, i, names);
      STRIDER_RETURN_IF_ERROR(At(path_, name.status()));
      source.name = *name;
      STRIDER_ASSIGN_OR_RETURN(const NpzArray array,
                               NpzArray::Open(path_, source.name));
      type = {array.dtype(), array.shape()};
    } else {
      STRIDER_ASSIGN_OR_RETURN(type, internal::ReadNpyType(path_));
    }
    const Value& input = Input(graph, i);
    if (type.dtype != input.declared->dtype) {
      return Invalid(path_, " holds ", type.dtype, " but the model takes ",
                     input.declared->dtype, " for ", Quoted(input.name));
    }
    source.stored = source.sample = type.shape;
  }
  return absl::OkStatus();
}

absl::Status ArrayFile::Divide(const Graph& graph) {
  std::vector<Shape> arrays;
  std::optional<int64_t> rows;  // Of arrays that are stacks of whole inputs.
  for (size_t i = 0; i < sources_.size(); ++i) {
    const Shape& stored = arrays.emplace_back(sources_[i].stored);
    if (ExtraAxes(stored, Input(graph, i)) != 1) continue;
    if (rows && rows != stored[0]) {
      return Invalid("it has ", stored[0], " samples for ",
                     Quoted(Input(graph, i).name), " but ", *rows,
                     " for an earlier input");
    }
    rows = stored[0];
  }
  if (!rows) rows = BatchSize(graph, arrays);
  count_ = rows.value_or(1);
  for (size_t i = 0; i < sources_.size(); ++i) {
    auto& [name, stored, sample, by_row] = sources_[i];
    const int64_t extra = ExtraAxes(stored, Input(graph, i));
    if (extra == -1) {
      sample = BatchOfOne(stored);
    } else if (extra == 1) {
      sample = Shape(stored.dims().subspan(1));
      by_row = true;
    } else if (stored.rank() > 0 && stored[0] == rows &&
               FixedFirstAxis(Input(graph, i)) != rows) {
      sample[0] = 1;
      by_row = true;
    }
  }
  return absl::OkStatus();
}

absl::Status ArrayFile::CheckShapes(const Graph& graph) const {
  std::vector<Shape> shapes;
  int64_t batch = 1;
  bool single = true;
  for (size_t i = 0; i < sources_.size(); ++i) {
    const Shape& shape = shapes.emplace_back(sources_[i].sample);
    single &= shape.rank() > 0 && shape[0] == 1;
    batch = std::max(batch, FixedFirstAxis(Input(graph, i)).value_or(1));
  }
  // Such samples are gathered into batches of the size that the model fixes.
  if (single) {
    for (Shape& shape : shapes) shape[0] = batch;
  }
  return InputTypes::Choose(graph, shapes).status();
}

absl::StatusOr<std::vector<Tensor>> ArrayFile::Read(int64_t index) {
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < sources_.size(); ++i) {
    STRIDER_ASSIGN_OR_RETURN(const Tensor stored, ReadStored(i, index));
    const Shape& shape = sources_[i].sample;
    if (stored.shape().num_elements() != shape.num_elements()) {
      return Invalid(path_, " has changed since it was opened");
    }
    STRIDER_ASSIGN_OR_RETURN(
        Tensor tensor,
        Tensor::CopyOf({stored.view().raw_data(), stored.dtype(), shape},
                       Layout::kContiguous));
    tensors.push_back(std::move(tensor));
  }
  return tensors;
}

absl::StatusOr<Tensor> ArrayFile::ReadStored(size_t input, int64_t index) {
  const Source& source = sources_[input];
  if (!IsNpz(path_)) {
    return source.by_row ? internal::ReadNpyRow(path_, index) : ReadNpy(path_);
  }
  if (input == open_.size()) {
    STRIDER_ASSIGN_OR_RETURN(NpzArray array,
                             NpzArray::Open(path_, source.name));
    open_.push_back(std::move(array));
  }
  return source.by_row ? open_[input].ReadRow(index) : open_[input].Read();
}

}  // namespace strider::model
