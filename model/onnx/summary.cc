#include "strider/model/onnx/summary.h"

#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "strider/model/graph/errors.h"
#include "strider/model/onnx/convert.h"
#include "strider/model/onnx/functions.h"
#include "strider/model/onnx/import.h"
#include "strider/model/onnx/schema.h"
#include "strider/model/operators/table.h"

namespace strider::model {
namespace {

using wire::Message;

Port PortOf(const Message& info) {
  return {info.Text(ValueInfoProto::kName), TypeNameOf(info), ImportAxes(info)};
}

void AddPorts(const Message& graph, Summary& summary) {
  absl::flat_hash_set<std::string_view> weights;
  for (const Message& tensor : graph.Children(GraphProto::kInitializer)) {
    weights.insert(tensor.Bytes(TensorProto::kName));
  }
  for (const Message& sparse : graph.Children(GraphProto::kSparseInitializer)) {
    weights.insert(
        sparse.Child(SparseTensorProto::kValues).Bytes(TensorProto::kName));
  }
  for (const Message& info : graph.Children(GraphProto::kInput)) {
    if (weights.contains(info.Bytes(ValueInfoProto::kName))) continue;
    summary.inputs.push_back(PortOf(info));
  }
  for (const Message& info : graph.Children(GraphProto::kOutput)) {
    summary.outputs.push_back(PortOf(info));
  }
}

struct OperatorCounter {
  void Add(const Message& body, wire::Tag nodes) {
    for (const Message& node : body.Children(nodes)) {
      const std::string_view function = functions.CalledBy(node);
      if (function.empty()) {
        ++counts[OperatorOf(node)];
      } else if (follows_calls) {
        Add(Message(function), FunctionProto::kNode);
      }
      for (const Message& attribute : node.Children(NodeProto::kAttribute)) {
        Add(attribute.Child(AttributeProto::kG), GraphProto::kNode);
      }
    }
  }

  const Functions& functions;
  const bool follows_calls;
  std::map<std::string, int64_t>& counts;
};

void AddOperators(const ModelFile& file, const Message& graph,
                  Summary& summary) {
  const Functions functions(file.model);
  const absl::StatusOr<int64_t> inlined = functions.InlinedBytes(graph);
  OperatorCounter counter = {
      functions, inlined.ok() && *inlined <= file.size + kMaxExtraBytes,
      summary.operators};
  counter.Add(graph, GraphProto::kNode);
  if (!counter.follows_calls) {
    for (const auto& function : file.model.Children(ModelProto::kFunctions)) {
      counter.Add(function, FunctionProto::kNode);
    }
  }
  for (const auto& [op, count] : summary.operators) {
    // The reader itself takes care of this one.
    if (op == "Constant" || FindOperator(op) != nullptr) continue;
    summary.unknown_operators.push_back(Printable(op));
  }
}

}  // namespace

std::map<std::string, std::string> MetadataOf(const Message& model) {
  std::map<std::string, std::string> metadata;
  for (const Message& entry : model.Children(ModelProto::kMetadataProps)) {
    metadata[entry.Text(StringStringEntryProto::kKey)] =
        entry.Text(StringStringEntryProto::kValue);
  }
  return metadata;
}

Summary Summarize(const ModelFile& file) {
  const Message& model = file.model;
  Summary summary = {
      .producer = model.Text(ModelProto::kProducerName),
      .producer_version = model.Text(ModelProto::kProducerVersion)};
  if (model.Has(ModelProto::kIrVersion))
    summary.ir_version = model.Int(ModelProto::kIrVersion);
  for (const Message& opset : model.Children(ModelProto::kOpsetImport)) {
    const std::string domain = opset.Text(OperatorSetIdProto::kDomain);
    summary.opsets[IsStandard(domain) ? "ai.onnx" : domain] =
        opset.Int(OperatorSetIdProto::kVersion);
  }
  summary.metadata = MetadataOf(model);
  const Message graph = model.Child(ModelProto::kGraph);
  AddPorts(graph, summary);
  AddOperators(file, graph, summary);
  return summary;
}

Summary Summarize(const Graph& graph) {
  Summary summary;
  for (const ValueId id : graph.inputs) {
    const Value& input = graph.values[id];
    summary.inputs.push_back(
        {input.name, DTypeName(input.declared->dtype), input.declared->axes});
  }
  for (const Output& output : graph.outputs)
    summary.outputs.push_back({output.name});
  for (const Node& node : graph.nodes) ++summary.operators[node.op];
  return summary;
}

}  // namespace strider::model
