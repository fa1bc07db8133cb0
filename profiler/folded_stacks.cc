#include <algorithm>
#include <map>
#include <ostream>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "strider/core/io/atomic_file.h"
#include "strider/core/text/text.h"
#include "strider/profiler/export.h"
#include "strider/profiler/names.h"

namespace strider::profiler {
namespace {

// The spans of one name under one call stack, or else under one outer node.
struct Node {
  const Span* first;
  int32_t outer;
  int64_t self_ns = 0;
};

std::vector<Node> MergeSpans(const Trace& trace) {
  std::vector<Node> nodes;
  absl::flat_hash_map<std::tuple<int32_t, int32_t, int32_t>, int32_t> indices;
  std::vector<int32_t> node_of_span;
  node_of_span.reserve(trace.spans.size());
  for (const Span& span : trace.spans) {
    const int32_t outer = span.stack == kNone && span.parent != kNone
                              ? node_of_span[span.parent]
                              : kNone;
    const auto [entry, is_new] = indices.try_emplace(
        std::tuple(span.stack, outer, span.is_step ? kNone : span.name),
        static_cast<int32_t>(nodes.size()));
    if (is_new) nodes.push_back({&span, outer});
    nodes[entry->second].self_ns += span.self_ns;
    node_of_span.push_back(entry->second);
  }
  return nodes;
}

// The format cannot escape its separator.
std::string Frame(std::string_view name) {
  std::string frame =
      name.empty() ? "(unnamed)" : TerminalSafe(name, Escape::kCodePoints);
  std::replace(frame.begin(), frame.end(), ';', ',');
  return frame;
}

// Sorted, and with the calls from different lines of a function together.
std::map<std::string, int64_t> SelfTimeByPath(const Trace& trace) {
  internal::Symbolizer symbolizer;
  std::vector<std::string> paths;
  std::map<std::string, int64_t> times;
  for (const Node& node : MergeSpans(trace)) {
    std::string path = node.outer != kNone ? paths[node.outer] + ';' : "";
    if (node.first->stack != kNone) {
      const std::vector<uintptr_t>& stack = trace.stacks[node.first->stack];
      std::for_each(stack.rbegin(), stack.rend(), [&](uintptr_t address) {
        path += Frame(symbolizer.FunctionAt(address)) + ';';
      });
    }
    path += Frame(internal::GroupName(trace, *node.first));
    if (node.self_ns > 0) times[path] += node.self_ns;
    paths.push_back(std::move(path));
  }
  return times;
}

}  // namespace

absl::Status ExportStacks(const Trace& trace, const std::string& path) {
  return WriteFileAtomically(path, [&](std::ostream& out) {
    for (const auto& [frames, self_ns] : SelfTimeByPath(trace)) {
      // A stream would group the digits as the program's locale does.
      out << frames << ' ' << std::to_string(self_ns) << '\n';
    }
    return absl::OkStatus();
  });
}

}  // namespace strider::profiler
