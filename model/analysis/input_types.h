// From the types that a graph declares to those of one use of it.

#ifndef STRIDER_MODEL_ANALYSIS_INPUT_TYPES_H_
#define STRIDER_MODEL_ANALYSIS_INPUT_TYPES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/model/graph/graph.h"

namespace strider::model {

struct InputTypes {
  // `shapes` has one for each input, or none for the graph's own.
  static absl::StatusOr<InputTypes> Choose(const Graph& graph,
                                           absl::Span<const Shape> shapes);

  // Absent unless every axis is fixed or named like one of an input.
  std::optional<TensorType> Resolve(const DeclaredType& declared) const;

  std::vector<TensorType> types;
  absl::flat_hash_map<std::string, int64_t> symbols;
  std::vector<std::string> notices;
};

// The error for passing `given` inputs, or OK if the graph has as many.
absl::Status CheckInputCount(const Graph& graph, size_t given);

// Whether the graph takes tensors of these types and shapes.
absl::Status CheckInputs(const Graph& graph,
                         absl::Span<const ConstTensorView> inputs);

std::vector<Shape> ShapesOf(absl::Span<const ConstTensorView> views);

}  // namespace strider::model

#endif  // STRIDER_MODEL_ANALYSIS_INPUT_TYPES_H_
