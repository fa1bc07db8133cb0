#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/core/text/text.h"
#include "strider/profiler/summary.h"

namespace strider::profiler {
namespace {

using Row = SummaryRow;

struct SortKey {
  const char* name;
  int64_t (*value)(const Row&);
};

constexpr std::array<SortKey, 13> kSortKeys = {{
    {"self_cpu_time_total", [](const Row& row) { return row.self_ns; }},
    {"cpu_time_total", [](const Row& row) { return row.total_ns; }},
    {"cpu_time", [](const Row& row) { return row.average_ns(); }},
    {"count", [](const Row& row) { return row.calls; }},
    {"self_cpu_memory_usage",
     [](const Row& row) { return row.self_net_bytes; }},
    {"cpu_memory_usage", [](const Row& row) { return row.net_bytes; }},
    {"cpu_memory_peak", [](const Row& row) { return row.peak_bytes; }},
    {"flops", [](const Row& row) { return row.flops; }},
    {"self_cuda_time_total", [](const Row& row) { return row.self_cuda_ns; }},
    {"cuda_time_total", [](const Row& row) { return row.cuda_ns; }},
    {"cuda_time", [](const Row& row) { return row.average_cuda_ns(); }},
    {"self_cuda_memory_usage",
     [](const Row& row) { return row.self_cuda_bytes; }},
    {"cuda_memory_usage", [](const Row& row) { return row.cuda_bytes; }},
}};

absl::StatusOr<SortKey> SortKeyNamed(const std::string& name) {
  std::vector<std::string> names;
  for (const SortKey& key : kSortKeys) {
    if (name == key.name) return key;
    names.emplace_back(key.name);
  }
  return Invalid("sort_by is \"", TerminalSafe(name, Escape::kCodePoints),
                 "\" but must be one of ", absl::StrJoin(names, ", "));
}

// In the largest unit that fits. The first unit needs no decimals.
std::string Scaled(int64_t count, double base, int decimals,
                   std::initializer_list<const char*> units) {
  auto value = static_cast<double>(count);
  const auto* unit = units.begin();
  for (; std::abs(value) >= base && unit + 1 != units.end(); ++unit) {
    value /= base;
  }
  return absl::StrFormat("%.*f%s", unit == units.begin() ? 0 : decimals, value,
                         *unit);
}

std::string Time(int64_t ns) {
  return Scaled(ns, 1000, 3, {"ns", "us", "ms", "s"});
}

std::string Bytes(int64_t bytes) {
  return Scaled(bytes, 1024, 2, {" B", " KiB", " MiB", " GiB", " TiB"});
}

std::string Flops(const Row& row) {
  if (row.flops == 0) return "";
  return Scaled(row.flops, 1000, 3, {"", "K", "M", "G", "T", "P"});
}

std::string GigaflopsPerSecond(const Row& row) {
  if (row.flops == 0 || row.total_ns == 0) return "";
  return absl::StrFormat("%.2f", static_cast<double>(row.flops) /
                                     static_cast<double>(row.total_ns));
}

bool IsShare(const Row& row) { return row.category == Category::kWorkerShare; }

std::string Name(const Row& row) {
  // Some of cuDNN's kernels have names of a thousand characters, all ASCII.
  constexpr size_t kLongestKernel = 80;
  if (row.on_gpu && row.name.size() > kLongestKernel) {
    return row.name.substr(0, kLongestKernel - 3) + "...";
  }
  return IsShare(row) ? row.name + " [worker share]" : row.name;
}

struct Column {
  const char* title;
  std::function<std::string(const Row&)> cell;
  Align align = Align::kRight;
};

std::string Percent(int64_t part, int64_t whole) {
  if (whole == 0) return "";
  return absl::StrFormat(
      "%.2f%%", 100 * static_cast<double>(part) / static_cast<double>(whole));
}

// Leaves the columns so far, but for the name, empty in the rows of kernels.
void AddCudaColumns(const Summary& summary, std::vector<Column>& columns) {
  for (size_t i = 1; i < columns.size(); ++i) {
    columns[i].cell = [cell = columns[i].cell](const Row& row) {
      return row.on_gpu ? "" : cell(row);
    };
  }
  columns.insert(
      columns.end(),
      {{"Self CUDA %",
        [total = summary.cuda_ns](const Row& row) {
          return Percent(row.self_cuda_ns, total);
        }},
       {"Self CUDA", [](const Row& row) { return Time(row.self_cuda_ns); }},
       {"CUDA total", [](const Row& row) { return Time(row.cuda_ns); }},
       {"CUDA time avg",
        [](const Row& row) { return Time(row.average_cuda_ns()); }}});
  if (!summary.profile_memory) return;
  columns.push_back({"CUDA Mem", [](const Row& row) {
                       return row.on_gpu ? "" : Bytes(row.cuda_bytes);
                     }});
  columns.push_back({"Self CUDA Mem", [](const Row& row) {
                       return row.on_gpu ? "" : Bytes(row.self_cuda_bytes);
                     }});
}

std::vector<Column> ColumnsOf(const Summary& summary) {
  // Shares overlap the time of their operator, so they are part of no total.
  const auto percent = [&](const Row& row, int64_t ns) -> std::string {
    return IsShare(row) ? "" : Percent(ns, summary.self_ns);
  };
  const auto any_row = [&](auto has) {
    return std::any_of(summary.rows.begin(), summary.rows.end(), has);
  };
  std::vector<Column> columns = {
      {"Name", Name, Align::kLeft},
      {"Self CPU %", [=](const Row& row) { return percent(row, row.self_ns); }},
      {"Self CPU",
       [](const Row& row) { return IsShare(row) ? "" : Time(row.self_ns); }},
      {"CPU total %",
       [=](const Row& row) { return percent(row, row.total_ns); }},
      {"CPU total", [](const Row& row) { return Time(row.total_ns); }},
      {"CPU time avg", [](const Row& row) { return Time(row.average_ns()); }},
  };
  if (summary.profile_memory) {
    columns.push_back(
        {"CPU Mem", [](const Row& row) { return Bytes(row.net_bytes); }});
    columns.push_back({"Self CPU Mem", [](const Row& row) {
                         return Bytes(row.self_net_bytes);
                       }});
    columns.push_back(
        {"Peak CPU Mem", [](const Row& row) { return Bytes(row.peak_bytes); }});
  }
  if (summary.with_cuda) AddCudaColumns(summary, columns);
  columns.push_back(
      {"# of Calls", [](const Row& row) { return absl::StrCat(row.calls); }});
  if (any_row([](const Row& row) { return row.flops != 0; })) {
    columns.push_back({"Total FLOPs", Flops});
    columns.push_back({"GFLOP/s", GigaflopsPerSecond});
  }
  if (any_row([](const Row& row) { return !row.input_shapes.empty(); })) {
    columns.push_back({"Input Shapes", &Row::input_shapes, Align::kLeft});
  }
  if (any_row([](const Row& row) { return !row.stack.empty(); })) {
    columns.push_back(
        {"Source Location",
         [](const Row& row) { return absl::StrJoin(row.stack, " < "); },
         Align::kLeft});
  }
  return columns;
}

std::string Render(const std::vector<Column>& columns,
                   const std::vector<const Row*>& rows) {
  std::vector<TextColumn> texts;
  for (const Column& column : columns) {
    texts.push_back({column.align, {column.title}});
    for (const Row* row : rows) {
      texts.back().cells.push_back(
          TerminalSafe(column.cell(*row), Escape::kCodePoints));
    }
  }
  return AlignColumns(texts, /*closed=*/true);
}

std::string Footer(const Summary& summary, size_t rows_shown) {
  std::string text;
  if (rows_shown < summary.rows.size()) {
    absl::StrAppend(&text, "Rows shown: ", rows_shown, " of ",
                    summary.rows.size(), "\n");
  }
  absl::StrAppend(&text, "Self CPU time total: ", Time(summary.self_ns), "\n");
  if (summary.with_cuda) {
    absl::StrAppend(&text, "Self CUDA time total: ", Time(summary.cuda_ns),
                    "\n");
  }
  if (summary.profile_memory) {
    absl::StrAppend(&text, "Peak memory: ", Bytes(summary.peak_bytes), "\n");
  }
  if (summary.dropped_events > 0) {
    absl::StrAppend(&text, "Dropped events: ", summary.dropped_events,
                    " (raise max_buffer_bytes, or record fewer steps)\n");
  }
  return text;
}

}  // namespace

absl::StatusOr<std::string> Summary::Table(const TableOptions& options) const {
  STRIDER_ASSIGN_OR_RETURN(const SortKey key, SortKeyNamed(options.sort_by));
  if (options.row_limit < -1) {
    return Invalid("row_limit is ", options.row_limit,
                   " but must be at least 0, or -1 for every row");
  }
  std::vector<const Row*> shown;
  shown.reserve(rows.size());
  for (const Row& row : rows) shown.push_back(&row);
  const size_t count = options.row_limit == -1
                           ? rows.size()
                           : std::min<size_t>(options.row_limit, rows.size());
  // Ties keep the order of the trace.
  std::partial_sort(
      shown.begin(), shown.begin() + static_cast<ptrdiff_t>(count), shown.end(),
      [&](const Row* a, const Row* b) {
        return std::pair(key.value(*b), a) < std::pair(key.value(*a), b);
      });
  shown.resize(count);
  return Render(ColumnsOf(*this), shown) + Footer(*this, count);
}

}  // namespace strider::profiler
