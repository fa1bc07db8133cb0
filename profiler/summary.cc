#include "strider/profiler/summary.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "strider/core/arithmetic.h"
#include "strider/profiler/interner.h"
#include "strider/profiler/names.h"

namespace strider::profiler {
namespace {

std::string InputShapes(const SpanDetails& details) {
  if (details.inputs.empty()) return "";
  const auto format = [](std::string* out, const SpanDetails::Input& input) {
    absl::StrAppend(out, "[", absl::StrJoin(input.dims, ", "), "]");
  };
  return absl::StrCat("[", absl::StrJoin(details.inputs, ", ", format), "]");
}

std::vector<std::string> Callers(const std::vector<uintptr_t>& stack,
                                 size_t count,
                                 internal::Symbolizer& symbolizer) {
  std::vector<std::string> callers;
  for (size_t i = 0; i < std::min(count, stack.size()); ++i) {
    callers.push_back(symbolizer.FunctionAt(stack[i]));
  }
  return callers;
}

// Gives items the same number if they have the same text, and 0 for no text.
class Groups {
 public:
  Groups() { texts_.Intern(""); }

  void Add(std::string_view text) {
    groups_.push_back(texts_.Intern(text).index);
  }

  // 0 too if no item was added.
  int32_t Of(int32_t item) const {
    return item == kNone || groups_.empty() ? 0 : groups_[item];
  }

 private:
  internal::Interner texts_;
  std::vector<int32_t> groups_;
};

void Add(const Span& span, SummaryRow& row) {
  row.calls += span.continued ? 0 : 1;
  row.self_ns += span.self_ns;
  row.total_ns += span.duration_ns();
  row.self_net_bytes += span.self_net_bytes;
  row.net_bytes += span.net_bytes;
  row.peak_bytes = std::max(row.peak_bytes, span.peak_bytes);
  AddSaturating(row.flops, span.flops);
}

SummaryRow MemoryOutsideScopes(const Trace& trace) {
  SummaryRow row{.name = "[memory]"};
  int32_t thread = kNone;
  int64_t thread_bytes = 0;
  for (const MemoryEvent& event : trace.memory_events) {
    if (event.span != kNone) continue;
    if (std::exchange(thread, event.thread) != event.thread) thread_bytes = 0;
    ++row.calls;
    if (event.device.is_gpu()) {
      row.cuda_bytes += event.bytes;
      continue;
    }
    row.net_bytes += event.bytes;
    thread_bytes += event.bytes;
    row.peak_bytes = std::max(row.peak_bytes, thread_bytes);
  }
  row.self_net_bytes = row.net_bytes;
  row.self_cuda_bytes = row.cuda_bytes;
  return row;
}

// Charges the GPUs' work and memory to the spans' rows, and adds a row for each
// kernel, as PyTorch does.
void AddGpus(const Trace& trace, const std::vector<size_t>& row_of_span,
             Summary& summary) {
  const auto charge = [&](int32_t span, int64_t amount,
                          int64_t SummaryRow::*self,
                          int64_t SummaryRow::*total) {
    if (span != kNone) summary.rows[row_of_span[span]].*self += amount;
    for (; span != kNone; span = trace.spans[span].parent) {
      summary.rows[row_of_span[span]].*total += amount;
    }
  };
  for (const MemoryEvent& event : trace.memory_events) {
    if (!event.device.is_gpu()) continue;
    charge(event.span, event.bytes, &SummaryRow::self_cuda_bytes,
           &SummaryRow::cuda_bytes);
  }
  absl::flat_hash_map<int32_t, size_t> rows;
  for (const GpuSpan& work : trace.gpu_spans) {
    const int64_t ns = work.duration_ns();
    charge(work.launch.span, ns, &SummaryRow::self_cuda_ns,
           &SummaryRow::cuda_ns);
    const auto [entry, is_new] =
        rows.try_emplace(work.name, summary.rows.size());
    if (is_new) {
      summary.rows.push_back({.name = trace.names[work.name], .on_gpu = true});
    }
    SummaryRow& row = summary.rows[entry->second];
    ++row.calls;
    row.self_cuda_ns = row.cuda_ns += ns;
    summary.cuda_ns += ns;
  }
}

}  // namespace

Summary KeyAverages(const Trace& trace, const Grouping& grouping) {
  Groups shapes;
  if (grouping.group_by_input_shape) {
    for (const SpanDetails& details : trace.details) {
      shapes.Add(InputShapes(details));
    }
  }
  internal::Symbolizer symbolizer;
  const auto callers = [&](const std::vector<uintptr_t>& stack) {
    return Callers(stack, grouping.group_by_stack_n, symbolizer);
  };
  Groups stacks;
  if (grouping.group_by_stack_n > 0) {
    for (const std::vector<uintptr_t>& stack : trace.stacks) {
      stacks.Add(absl::StrJoin(callers(stack), ";"));
    }
  }

  Summary summary{.dropped_events = trace.dropped_events,
                  .peak_bytes = trace.peak_bytes,
                  .profile_memory = trace.profile_memory,
                  .with_cuda = trace.with_cuda};
  std::vector<size_t> row_of_span;
  absl::flat_hash_map<std::tuple<int32_t, Category, int32_t, int32_t>, size_t>
      rows;
  for (const Span& span : trace.spans) {
    const int32_t shape = shapes.Of(span.details);
    const int32_t stack = stacks.Of(span.stack);
    const auto [entry, is_new] =
        rows.try_emplace(std::tuple(span.is_step ? kNone : span.name,
                                    span.category, shape, stack),
                         summary.rows.size());
    if (is_new) {
      SummaryRow& row = summary.rows.emplace_back();
      row.name = internal::GroupName(trace, span);
      row.category = span.category;
      if (shape != 0)
        row.input_shapes = InputShapes(trace.details[span.details]);
      if (stack != 0) row.stack = callers(trace.stacks[span.stack]);
    }
    Add(span, summary.rows[entry->second]);
    summary.self_ns += span.self_ns;
    if (trace.with_cuda) row_of_span.push_back(entry->second);
  }
  if (trace.with_cuda) AddGpus(trace, row_of_span, summary);
  if (SummaryRow row = MemoryOutsideScopes(trace); row.calls > 0) {
    summary.rows.push_back(std::move(row));
  }
  return summary;
}

}  // namespace strider::profiler
