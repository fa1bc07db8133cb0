// The names under which users see layers.

#ifndef STRIDER_MODEL_ANALYSIS_LAYER_NAMES_H_
#define STRIDER_MODEL_ANALYSIS_LAYER_NAMES_H_

#include <string>
#include <vector>

#include "strider/model/analysis/analysis.h"
#include "strider/model/graph/graph.h"

namespace strider::model {

// In the name of a constant by which the quantizer equalizes channels. Its Mul
// is named as a conversion is, so that no layer's name changes.
inline constexpr char kFactorsMark[] = "_channel_factors";

// Sets each layer's name and module. A node without a name takes its module's
// if it is all that a call of the module does, and otherwise its operator's, in
// lower case and numbered: "layer1.0.add", "layer1.0.add_1".
//
// So that quantizing a model renames nothing, conversions to and from integers
// do not count, and go by the layer before them: "layer1.0.conv1.quantize".
void NameLayers(const Graph& graph, std::vector<Layer>& layers);

// "name" within `module`, dotted.
std::string PathIn(const ModuleTree& modules, int module,
                   const std::string& name);

// For errors, such as "Conv 'layer1.0.conv1'".
std::string DescribeNode(const ModuleTree& modules, const Node& node);

}  // namespace strider::model

#endif  // STRIDER_MODEL_ANALYSIS_LAYER_NAMES_H_
