#include "strider/model/quantize/other_runtimes.h"

#include <algorithm>

#include "strider/model/operators/call.h"

namespace strider::model {
namespace {

// Whether it goes wrong if its input was integers.
bool Misleads(const Unit& unit) {
  const Node& node = *unit.head().node;
  Call call(node);
  // ONNX Runtime divides a window that overhangs the padding by the whole
  // kernel.
  if (node.op == "AveragePool") {
    return (call.Flag("ceil_mode") && call.Flag("count_include_pad")) ||
           node.attributes.contains("dilations");
  }
  // It overlooks `axes` when it changes the layout. OpenVINO rounds a constant
  // that is not used.
  if (node.op == "Resize") return node.attributes.contains("axes");
  if (node.op == "Pad")
    return call.Has(3) ||
           (call.Has(2) && call.String("mode", "constant") != "constant");
  // Some versions of ONNX Runtime give 0 for a probability of 1.
  const auto* softmax = unit.step.As<op::Softmax>();
  return softmax != nullptr &&
         unit.step.output_types[0].shape[softmax->axis] == 1;
}

bool MixesLastAxis(const Unit& unit) {
  return unit.step.As<op::Pool>() != nullptr ||
         unit.step.As<op::Resize>() != nullptr;
}

void LeaveInFloat(Unit& unit) {
  if (unit.role == Unit::Role::kFloatOnly) return;
  unit.role = Unit::Role::kFloatOnly;
  unit.why_float_only = "other runtimes";
}

}  // namespace

void AvoidOthersFaults(std::vector<Unit>& units) {
  // OpenVINO carries scales for each channel through a network, and cannot
  // take them from images into a matrix product, or the other way.
  std::vector<bool> reads_concat(units.size());
  for (size_t i = 0; i < units.size(); ++i) {
    Unit& unit = units[i];
    const Step& step = unit.step;
    if (step.As<op::Concat>() ||
        (reads_concat[i] && (step.As<op::Binary>() || step.As<op::Pool>()))) {
      for (const int reader : unit.readers) reads_concat[reader] = true;
    }
    if (step.As<op::Linear>() &&
        ((reads_concat[i] && step.output_types[0].shape.rank() > 3) ||
         std::ranges::any_of(unit.readers,
                             [&](int r) { return MixesLastAxis(units[r]); }))) {
      LeaveInFloat(unit);
    }
  }
  for (auto unit = units.rbegin(); unit != units.rend(); ++unit) {
    unit->misleads = Misleads(*unit);
    if (unit->misleads) LeaveInFloat(*unit);
    for (const int reader : unit->readers)
      unit->misleads |= !unit->is_product() && units[reader].misleads;
  }
}

void AvoidOpset28(Graph& graph) {
  const auto can_go_back = [](const Node& node) {
    const bool is_new =
        node.op == "Mod" || node.op == "SwiGLU" ||
        (node.op == "SpaceToDepth" && node.attributes.contains("mode"));
    return node.opset < 28 ||
           (node.opset == 28 && !is_new && SubgraphsOf(node).empty());
  };
  if (!std::ranges::all_of(graph.nodes, can_go_back)) return;
  for (Node& node : graph.nodes) node.opset = std::min(node.opset, 27);
}

}  // namespace strider::model
