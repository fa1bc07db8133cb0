// A trace added up by name, as by PyTorch's key_averages().
//
//   absl::StatusOr<std::string> table =
//       KeyAverages(trace, {.group_by_input_shape = true})
//           .Table({.sort_by = "cpu_time_total", .row_limit = 10});

#ifndef STRIDER_PROFILER_SUMMARY_H_
#define STRIDER_PROFILER_SUMMARY_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/profiler/scope.h"
#include "strider/profiler/trace.h"

namespace strider::profiler {

// Rows are always split by name and category.
struct Grouping {
  bool group_by_input_shape = false;
  // If positive, also by that many of the innermost calling functions.
  int group_by_stack_n = 0;
};

struct TableOptions {
  // Largest first, by self_cpu_time_total, cpu_time_total, cpu_time (the
  // average), count, self_cpu_memory_usage, cpu_memory_usage, cpu_memory_peak,
  // flops, self_cuda_time_total, cuda_time_total, cuda_time,
  // self_cuda_memory_usage or cuda_memory_usage.
  std::string sort_by = "self_cpu_time_total";
  int row_limit = 100;  // -1 shows every row.
};

// Sums of the fields of Span, but for `peak_bytes`, which is their maximum.
struct SummaryRow {
  int64_t average_ns() const { return calls == 0 ? 0 : total_ns / calls; }
  int64_t average_cuda_ns() const { return calls == 0 ? 0 : cuda_ns / calls; }

  // Steps are "ProfilerStep*"; allocations outside any scope are "[memory]".
  std::string name;
  Category category = Category::kUserAnnotation;
  std::string input_shapes;        // Such as "[[1, 3, 8, 8], [6]]", if grouped.
  std::vector<std::string> stack;  // Innermost first, if grouped.

  int64_t calls = 0;
  int64_t self_ns = 0;
  int64_t total_ns = 0;
  int64_t self_net_bytes = 0;
  int64_t net_bytes = 0;
  int64_t peak_bytes = 0;
  int64_t flops = 0;

  // The row is a kernel, copy or fill, and has only calls and CUDA times.
  bool on_gpu = false;
  // The GPUs' time for what the scope launched, and their memory that it
  // allocated less freed: outside the scopes inside it, and in all.
  int64_t self_cuda_ns = 0;
  int64_t cuda_ns = 0;
  int64_t self_cuda_bytes = 0;
  int64_t cuda_bytes = 0;
};

struct Summary {
  // Lines of aligned text. Fails only on a bad option, whatever the rows.
  absl::StatusOr<std::string> Table(const TableOptions& options = {}) const;

  std::vector<SummaryRow> rows;  // In the trace's order.
  // The sum of the rows' self times, which is that of the outermost scopes.
  int64_t self_ns = 0;
  int64_t cuda_ns = 0;  // The sum over the rows that are `on_gpu`.

  // As in the trace.
  int64_t dropped_events = 0;
  int64_t peak_bytes = 0;
  bool profile_memory = false;
  bool with_cuda = false;
};

Summary KeyAverages(const Trace& trace, const Grouping& grouping = {});

}  // namespace strider::profiler

#endif  // STRIDER_PROFILER_SUMMARY_H_
