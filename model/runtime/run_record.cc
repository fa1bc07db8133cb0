#include "strider/model/runtime/run_record.h"

#include "strider/core/arithmetic.h"

namespace strider::model {

Analysis RunRecord::Resolved() const {
  Analysis analysis = parts.back().stage->analysis;
  for (const Part& part : parts) {
    for (const OpenEnded& open : part.open_ended) {
      Layer& layer = analysis.layers[open.layer];
      layer.step->output_types = open.output_types;
      layer.step->cost = open.cost;
      for (const ValueId id : layer.step->inputs) {
        layer.bytes_read += analysis.values[id].type->bytes();
      }
      for (size_t i = 0; i < open.output_types.size(); ++i) {
        layer.bytes_written += open.output_types[i].bytes();
        const ValueId id = layer.node->outputs[i];
        if (id != kNoValue) analysis.values[id].type = open.output_types[i];
      }
    }
  }
  return analysis;
}

void RunRecord::AddCostTo(Cost& sum) const {
  const auto add = [&](const Cost& cost) {
    AddSaturating(sum.macs, cost.macs);
    AddSaturating(sum.flops, cost.flops);
  };
  for (const Layer& layer : parts.back().stage->analysis.layers)
    add(layer.step->cost);
  for (const Part& part : parts) {
    for (const OpenEnded& open : part.open_ended) add(open.cost);
  }
}

}  // namespace strider::model
