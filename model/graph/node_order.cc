#include <functional>
#include <queue>
#include <utility>
#include <vector>

#include "strider/model/graph/errors.h"
#include "strider/model/graph/graph.h"

namespace strider::model {

absl::Status SortNodes(Graph& graph) {
  const int count = static_cast<int>(graph.nodes.size());
  std::vector<int> producers(graph.values.size(), -1);
  for (int i = 0; i < count; ++i) {
    for (const ValueId id : graph.nodes[i].outputs) {
      if (id != kNoValue) producers[id] = i;
    }
  }
  std::vector<std::vector<int>> readers(count);
  std::vector<int> waiting(count);
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int i = 0; i < count; ++i) {
    for (const ValueId id : graph.nodes[i].inputs) {
      if (id == kNoValue || producers[id] < 0) continue;
      readers[producers[id]].push_back(i);
      ++waiting[i];
    }
    if (waiting[i] == 0) ready.push(i);
  }
  std::vector<Node> sorted;
  sorted.reserve(count);
  while (!ready.empty()) {
    const int next = ready.top();
    ready.pop();
    sorted.push_back(std::move(graph.nodes[next]));
    for (const int reader : readers[next]) {
      if (--waiting[reader] == 0) ready.push(reader);
    }
  }
  for (ValueId id = 0; id < std::ssize(producers); ++id) {
    if (producers[id] >= 0 && waiting[producers[id]] > 0) {
      return Invalid("the graph has a cycle, on which ",
                     Quoted(graph.values[id].name), " depends");
    }
  }
  graph.nodes = std::move(sorted);
  return absl::OkStatus();
}

}  // namespace strider::model
