// Lists of layers: built in, from a CSV file, or one typed on a command line.
// docs/benchmarks.md describes the formats.

#ifndef STRIDER_BENCHMARKS_WORKLOADS_WORKLOAD_H_
#define STRIDER_BENCHMARKS_WORKLOADS_WORKLOAD_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/benchmarks/workloads/layer.h"

namespace strider::bench {

struct Workload {
  std::vector<Layer> layers;  // At least one, and each valid.
  // The user should hear of these: one may be a misspelt optional column.
  std::vector<std::string> ignored_columns;
};

std::vector<std::string> BuiltInWorkloads();

// A built-in workload, or else the file at that path.
absl::StatusOr<Workload> LoadWorkload(const std::string& name_or_path);

// The contents of a file. An error names the line and the column.
absl::StatusOr<Workload> ParseWorkload(std::string_view bytes);

// "c=3,h=224,w=224,k=64,kh=7,kw=7", or the values in the order of the columns.
absl::StatusOr<Layer> ParseShape(std::string_view text);

}  // namespace strider::bench

#endif  // STRIDER_BENCHMARKS_WORKLOADS_WORKLOAD_H_
