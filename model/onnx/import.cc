#include "strider/model/onnx/import.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/onnx/convert.h"
#include "strider/model/onnx/functions.h"
#include "strider/model/onnx/schema.h"
#include "strider/model/operators/table.h"

namespace strider::model {
namespace {

using wire::Message;

// A module's name is repeated for each layer in it, and a layer's for each that
// is fused into it, so a long one would cost its length many times.
constexpr size_t kMaxNameBytes = 16384;

// What a capture counts for against kMaxExtraBytes, besides its name.
constexpr int64_t kCaptureBytes = 128;

absl::Status CheckName(const std::string& name) {
  if (name.size() <= kMaxNameBytes) return absl::OkStatus();
  return Invalid("the name ", Quoted(name), " has ", name.size(),
                 " bytes, above the limit of ", kMaxNameBytes);
}

bool IsConstant(const Message& node) {
  return node.Bytes(NodeProto::kOpType) == "Constant" &&
         IsStandard(node.Bytes(NodeProto::kDomain)) &&
         node.Values(NodeProto::kOutput).size() == 1;
}

bool NamesAType(std::string_view op, std::string_view attribute) {
  constexpr std::string_view kNames[] = {"dtype", "output_dtype", "precision",
                                         "softmax_precision", "stash_type"};
  return (op == "Cast" && attribute == "to") ||
         std::ranges::count(kNames, attribute) > 0;
}

// These leave out what a save writes anew, and what refers to values or
// operators by names that it may not keep.
Uninterpreted RestOfModel(const Message& model) {
  using P = ModelProto;
  return model.Except({P::kIrVersion, P::kProducerName, P::kProducerVersion,
                       P::kGraph, P::kOpsetImport, P::kTrainingInfo,
                       P::kFunctions, P::kConfiguration});
}

Uninterpreted RestOfGraph(const Message& graph) {
  using P = GraphProto;
  return graph.Except({P::kNode, P::kName, P::kInitializer, P::kInput,
                       P::kOutput, P::kValueInfo, P::kQuantizationAnnotation,
                       P::kSparseInitializer});
}

Uninterpreted RestOfNode(const Message& node) {
  using P = NodeProto;
  return node.Except({P::kInput, P::kOutput, P::kName, P::kOpType,
                      P::kAttribute, P::kDomain, P::kOverload,
                      P::kDeviceConfigurations});
}

Uninterpreted RestOfTensor(const Message& tensor) {
  using P = TensorProto;
  return tensor.Except({P::kDims, P::kDataType, P::kSegment, P::kFloatData,
                        P::kInt32Data, P::kStringData, P::kInt64Data, P::kName,
                        P::kRawData, P::kDoubleData, P::kUint64Data,
                        P::kExternalData, P::kDataLocation});
}

// What all the graphs of a file share.
struct Reading {
  // Counts what is copied more often than the file holds it.
  absl::Status Copy(int64_t bytes) {
    copied += bytes;
    if (copied <= file.size + kMaxExtraBytes) return absl::OkStatus();
    return Invalid("its functions and subgraphs expand to ", copied,
                   " bytes or more, above the limit of ", kMaxExtraBytes >> 20,
                   " MiB beyond its own size");
  }

  // The element type that Strider takes for the file's `code`.
  int64_t Meet(int64_t code) {
    if (code == TensorProto::kFloat16) {
      notices.insert(
          "The model's float16 is computed in float32, without rounding "
          "between layers.");
    } else if (code == TensorProto::kDouble) {
      notices.insert("The model's doubles are computed in float32.");
    } else {
      return code;
    }
    return TensorProto::kFloat;
  }

  absl::StatusOr<int> Opset(const Message& importer, wire::Tag imports,
                            int otherwise) {
    STRIDER_ASSIGN_OR_RETURN(const int opset,
                             StandardOpset(importer, imports, otherwise));
    newest_opset = std::max(newest_opset, opset);
    return opset;
  }

  const ModelFile& file;
  const Functions functions;
  int64_t copied = 0;
  int newest_opset = 0;
  std::set<std::string> notices;
};

// A graph in the making.
struct Draft {
  // Once all nodes are there, as a function may define a constant late.
  absl::Status Finish() {
    for (Node& node : graph.nodes) {
      for (const ValueId id : node.inputs) {
        if (opaque.contains(id)) node.unsupported = opaque[id];
      }
    }
    STRIDER_RETURN_IF_ERROR(SortNodes(graph));
    PlaceSplits(graph);
    return absl::OkStatus();
  }

  Graph graph;
  int depth = 1;
  // The constants that Strider cannot hold, and why.
  absl::flat_hash_map<ValueId, std::string> opaque;
  // From values of the enclosing graph to those that stand for them here.
  std::map<ValueId, ValueId> captures;
};

// The encoded attributes of a call, by name.
using Arguments = std::map<std::string_view, std::string_view>;

// The names of one graph, or of one call of a function. Its values and nodes go
// into `draft`, which a call shares with its caller.
class Scope {
 public:
  Scope(Reading& reading, Draft& draft, int opset)
      : reading_(reading), draft_(draft), graph_(draft.graph), opset_(opset) {}

  absl::Status ImportGraph(const Message& source) {
    graph_.name = source.Text(GraphProto::kName);
    graph_.uninterpreted = RestOfGraph(source);
    STRIDER_RETURN_IF_ERROR(DefineInitializers(source));
    const auto initializers = static_cast<ValueId>(graph_.values.size());
    for (const Message& input : source.Children(GraphProto::kInput)) {
      const std::string_view name = input.Bytes(ValueInfoProto::kName);
      // Old files list their weights among the inputs.
      const auto known = ids_.find(name);
      if (known != ids_.end() && known->second < initializers) continue;
      STRIDER_ASSIGN_OR_RETURN(graph_.inputs.emplace_back(), Define(name));
      Declare(input, graph_.inputs.back());
    }
    const auto nodes_values = static_cast<ValueId>(graph_.values.size());
    STRIDER_RETURN_IF_ERROR(AddNodes(source.Children(GraphProto::kNode)));
    for (const Message& info : source.Children(GraphProto::kValueInfo)) {
      const auto known = ids_.find(info.Bytes(ValueInfoProto::kName));
      if (known != ids_.end()) Declare(info, known->second);
    }
    for (const Message& info : source.Children(GraphProto::kOutput)) {
      const std::string_view name = info.Bytes(ValueInfoProto::kName);
      STRIDER_ASSIGN_OR_RETURN(const ValueId id, FindGiven(name));
      graph_.outputs.push_back({std::string(name), id});
      const bool is_input = id >= initializers && id < nodes_values;
      // Converters to float16 leave stale types among the other declarations.
      if (Declare(info, id) && !is_input) {
        graph_.values[id].declared->is_float16 =
            ElementTypeOf(info) == TensorProto::kFloat16;
      }
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<ValueId> Define(std::string_view name) {
    const auto result = results_.find(name);
    const ValueId id = result != results_.end()
                           ? result->second
                           : graph_.AddValue({std::string(name)});
    if (ids_.emplace(name, id).second) return id;
    return Invalid(Quoted(std::string(name)), " is defined twice");
  }

  // kNoValue for an input of a function that the call leaves out.
  absl::StatusOr<ValueId> Find(std::string_view name) {
    if (const auto entry = ids_.find(name); entry != ids_.end()) {
      return entry->second;
    }
    if (outer_ == nullptr) {
      return Invalid(Quoted(std::string(name)), " is used but never defined");
    }
    STRIDER_ASSIGN_OR_RETURN(const ValueId id, outer_->Find(name));
    return id == kNoValue ? kNoValue : outer_->Lend(id, draft_);
  }

  absl::StatusOr<ValueId> FindGiven(std::string_view output) {
    STRIDER_ASSIGN_OR_RETURN(const ValueId id, Find(output));
    if (id != kNoValue) return id;
    return Invalid("output ", Quoted(std::string(output)),
                   " is an input that the call leaves out");
  }

  absl::StatusOr<std::vector<ValueId>> FindAll(const Message& node,
                                               wire::Tag names) {
    std::vector<ValueId> ids;
    for (const std::string_view name : node.Values(names)) {
      ids.push_back(kNoValue);
      if (name.empty()) continue;
      STRIDER_ASSIGN_OR_RETURN(ids.back(), Find(name));
    }
    while (!ids.empty() && ids.back() == kNoValue) ids.pop_back();
    return ids;
  }

  // The value that stands in `subgraph` for one of this graph.
  absl::StatusOr<ValueId> Lend(ValueId id, Draft& subgraph) {
    const auto [entry, is_new] = subgraph.captures.try_emplace(id);
    if (is_new) {
      const std::string& name = graph_.values[id].name;
      STRIDER_RETURN_IF_ERROR(reading_.Copy(kCaptureBytes + std::ssize(name)));
      entry->second = subgraph.graph.AddValue({name});
    }
    return entry->second;
  }

  // Of several declarations, the first type counts, and the first remarks.
  // Returns whether Strider has the type.
  bool Declare(const Message& info, ValueId id) {
    const absl::StatusOr<DeclaredType> type = ImportType(info);
    if (!type.ok()) return false;
    // Doubles come in by a tensor or a Cast, or else are refused.
    if (type->is_float16) reading_.Meet(TensorProto::kFloat16);
    std::optional<DeclaredType>& declared = graph_.values[id].declared;
    if (!declared) declared = *type;
    if (declared->uninterpreted_info.empty()) {
      declared->uninterpreted_info = type->uninterpreted_info;
    }
    return true;
  }

  absl::Status DefineConstant(std::string_view name, const Message& tensor,
                              const absl::StatusOr<ConstantPtr>& constant) {
    STRIDER_ASSIGN_OR_RETURN(const ValueId id, Define(name));
    if (absl::IsUnimplemented(constant.status())) {
      draft_.opaque[id] = std::string(constant.status().message());
      return absl::OkStatus();
    }
    if (!constant.ok()) {
      return At("tensor " + Quoted(std::string(name)), constant.status());
    }
    reading_.Meet(tensor.Int(TensorProto::kDataType));
    graph_.values[id].constant = *constant;
    graph_.values[id].uninterpreted = RestOfTensor(tensor);
    return absl::OkStatus();
  }

  absl::Status DefineInitializers(const Message& source) {
    for (const Message& tensor : source.Children(GraphProto::kInitializer)) {
      STRIDER_RETURN_IF_ERROR(
          DefineConstant(tensor.Bytes(TensorProto::kName), tensor,
                         ImportTensor(tensor, reading_.file)));
    }
    for (const auto& sparse : source.Children(GraphProto::kSparseInitializer)) {
      const Message values = sparse.Child(SparseTensorProto::kValues);
      STRIDER_RETURN_IF_ERROR(
          DefineConstant(values.Bytes(TensorProto::kName), values,
                         ImportSparse(sparse, reading_.file)));
    }
    return absl::OkStatus();
  }

  // The node's attributes, with those of the call in place of references.
  absl::StatusOr<Arguments> AttributesOf(const Message& node) {
    Arguments attributes;
    for (std::string_view bytes : node.Values(NodeProto::kAttribute)) {
      const Message attribute(bytes);
      const auto reference = attribute.Bytes(AttributeProto::kRefAttrName);
      if (!reference.empty()) {
        if (arguments_ == nullptr) {
          return Invalid("attribute ", Quoted(std::string(reference)),
                         " is referred to outside a function");
        }
        const auto given = arguments_->find(reference);
        if (given == arguments_->end()) continue;
        bytes = given->second;
        STRIDER_RETURN_IF_ERROR(reading_.Copy(std::ssize(bytes)));
        passed_.insert(bytes.data());
      }
      attributes[attribute.Bytes(AttributeProto::kName)] = bytes;
    }
    return attributes;
  }

  absl::Status DefineOutputs(const Message& node) {
    if (!IsConstant(node)) {
      for (const std::string_view name : node.Values(NodeProto::kOutput)) {
        if (!name.empty()) STRIDER_RETURN_IF_ERROR(Define(name).status());
      }
      return absl::OkStatus();
    }
    const std::string_view name = node.Bytes(NodeProto::kOutput);
    STRIDER_ASSIGN_OR_RETURN(const Arguments attributes, AttributesOf(node));
    if (attributes.size() != 1) {
      return Invalid("Constant ", Quoted(std::string(name)), " has ",
                     attributes.size(), " values but must have one");
    }
    const auto& [form, bytes] = *attributes.begin();
    const Message value(bytes);
    return DefineConstant(name,
                          value.Has(AttributeProto::kT)
                              ? value.Child(AttributeProto::kT)
                              : value.Child(AttributeProto::kSparseTensor)
                                    .Child(SparseTensorProto::kValues),
                          ImportConstant(form, value, reading_.file));
  }

  absl::Status AddNodes(const std::vector<Message>& nodes) {
    // All the values first, because the nodes may come in any order.
    for (const Message& node : nodes) {
      STRIDER_RETURN_IF_ERROR(DefineOutputs(node));
    }
    for (const Message& node : nodes) {
      if (!IsConstant(node)) STRIDER_RETURN_IF_ERROR(AddNode(node));
    }
    return absl::OkStatus();
  }

  absl::Status AddNode(const Message& from) {
    Node node = {.op = OperatorOf(from), .opset = opset_};
    STRIDER_ASSIGN_OR_RETURN(node.inputs, FindAll(from, NodeProto::kInput));
    STRIDER_ASSIGN_OR_RETURN(node.outputs, FindAll(from, NodeProto::kOutput));
    STRIDER_ASSIGN_OR_RETURN(Arguments attributes, AttributesOf(from));
    if (const auto body = reading_.functions.CalledBy(from); !body.empty()) {
      const Message function(body);
      return At("function " + Quoted(function.Text(FunctionProto::kName)),
                Inline(function, from, node, std::move(attributes)));
    }
    if (opset_ == 0 && IsStandard(from.Bytes(NodeProto::kDomain))) {
      return Invalid("the model does not import ONNX's standard opset");
    }
    node.uninterpreted = RestOfNode(from);
    STRIDER_RETURN_IF_ERROR(SetAttributes(attributes, node));
    if (arguments_ == nullptr) {
      PlaceInModule(from, graph_.modules, node);
    } else {
      PlaceInCall(module_, graph_, node);
    }
    STRIDER_RETURN_IF_ERROR(
        CheckName(graph_.modules.Path(node.module) + node.name));
    graph_.nodes.push_back(std::move(node));
    return absl::OkStatus();
  }

  absl::Status SetAttributes(const Arguments& attributes, Node& node) {
    std::map<std::string, Draft> subgraphs;
    for (const auto& [key, bytes] : attributes) {
      // A hint about memory, in the first opsets.
      if (key == "consumed_inputs") continue;
      const std::string name(key);
      const Message from(bytes);
      const absl::Status status = from.Has(AttributeProto::kG)
                                      ? ImportSubgraph(bytes, subgraphs[name])
                                      : SetAttribute(name, from, node);
      if (absl::IsUnimplemented(status)) {
        node.unsupported = std::string(status.message());
      } else if (!status.ok()) {
        return At("attribute " + Quoted(name), status);
      }
    }
    return subgraphs.empty() ? absl::OkStatus() : Attach(subgraphs, node);
  }

  absl::Status SetAttribute(const std::string& name, const Message& from,
                            Node& node) {
    STRIDER_ASSIGN_OR_RETURN(Attribute value,
                             ImportAttribute(from, reading_.file));
    reading_.Meet(from.Child(AttributeProto::kT).Int(TensorProto::kDataType));
    if (NamesAType(node.op, name)) {
      // The first opsets spell it out.
      if (const auto* text = std::get_if<std::string>(&value)) {
        value = ElementTypeNamed(*text);
      }
      if (const auto* code = std::get_if<int64_t>(&value)) {
        value = reading_.Meet(*code);
      }
    }
    node.attributes[name] = std::move(value);
    return absl::OkStatus();
  }

  absl::Status ImportSubgraph(std::string_view attribute, Draft& subgraph) {
    // Its names are the caller's, and InlinedBytes() has counted it only once.
    if (passed_.contains(attribute.data())) {
      return Unsupported("a subgraph that is passed to a function");
    }
    subgraph.depth = draft_.depth + 1;
    STRIDER_RETURN_IF_ERROR(CheckGraphDepth(subgraph.depth));
    Scope inner(reading_, subgraph, opset_);
    inner.outer_ = this;
    inner.arguments_ = arguments_;
    STRIDER_RETURN_IF_ERROR(
        inner.ImportGraph(Message(attribute).Child(AttributeProto::kG)));
    STRIDER_RETURN_IF_ERROR(subgraph.Finish());
    for (const Output& output : subgraph.graph.outputs) {
      const auto reason = subgraph.opaque.find(output.value);
      if (reason != subgraph.opaque.end()) return Unsupported(reason->second);
    }
    return absl::OkStatus();
  }

  // Each of the subgraphs takes all that any of them captures.
  absl::Status Attach(std::map<std::string, Draft>& subgraphs, Node& node) {
    std::set<ValueId> captures;
    for (const auto& [name, subgraph] : subgraphs) {
      for (const auto& [id, inside] : subgraph.captures) captures.insert(id);
    }
    // The trip count and the condition, which may both be left out.
    if (node.op == "Loop" && node.inputs.size() < 2)
      node.inputs.resize(2, kNoValue);
    node.inputs.insert(node.inputs.end(), captures.begin(), captures.end());
    node.captures = static_cast<int>(captures.size());
    for (auto& [name, subgraph] : subgraphs) {
      for (const ValueId id : captures) {
        STRIDER_ASSIGN_OR_RETURN(const ValueId inside, Lend(id, subgraph));
        subgraph.graph.inputs.push_back(inside);
      }
      node.attributes[name] =
          std::make_shared<const Graph>(std::move(subgraph.graph));
    }
    return absl::OkStatus();
  }

  absl::Status Inline(const Message& function, const Message& from,
                      const Node& call, Arguments arguments) {
    using P = FunctionProto;
    const std::vector<std::string_view> inputs = function.Values(P::kInput);
    const std::vector<std::string_view> outputs = function.Values(P::kOutput);
    if (call.inputs.size() > inputs.size() ||
        call.outputs.size() > outputs.size()) {
      return Invalid("is called with ", call.inputs.size(), " inputs and ",
                     call.outputs.size(), " outputs but has ", inputs.size(),
                     " and ", outputs.size());
    }
    for (const std::string_view fallback : function.Values(P::kDefaults)) {
      arguments.emplace(Message(fallback).Bytes(AttributeProto::kName),
                        fallback);
    }
    STRIDER_ASSIGN_OR_RETURN(const int opset,
                             reading_.Opset(function, P::kOpsetImport, opset_));
    Scope body(reading_, draft_, opset);
    body.arguments_ = &arguments;
    body.module_ = ModuleOfCall(
        from, call, arguments_ ? std::optional(module_) : std::nullopt, graph_);
    STRIDER_RETURN_IF_ERROR(CheckName(graph_.modules.Path(body.module_)));
    for (size_t i = 0; i < inputs.size(); ++i) {
      body.ids_[inputs[i]] = i < call.inputs.size() ? call.inputs[i] : kNoValue;
    }
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      if (call.outputs[i] == kNoValue || body.ids_.contains(outputs[i]))
        continue;
      body.results_.emplace(outputs[i], call.outputs[i]);
    }
    STRIDER_RETURN_IF_ERROR(body.AddNodes(function.Children(P::kNode)));
    // An output that is an input, or another output too, has no node yet.
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      if (call.outputs[i] == kNoValue) continue;
      STRIDER_ASSIGN_OR_RETURN(const ValueId id, body.FindGiven(outputs[i]));
      if (id == call.outputs[i] && body.results_.contains(outputs[i])) continue;
      graph_.nodes.push_back({.op = "Identity",
                              .inputs = {id},
                              .outputs = {call.outputs[i]},
                              .opset = std::max(opset, 1),
                              .module = body.module_});
    }
    return absl::OkStatus();
  }

  Reading& reading_;
  Draft& draft_;
  Graph& graph_;
  const int opset_;
  absl::flat_hash_map<std::string_view, ValueId> ids_;
  Scope* outer_ = nullptr;  // Around a subgraph.
  // These are set within a function.
  const Arguments* arguments_ = nullptr;
  int module_ = 0;
  // The caller's values that the function's outputs are.
  absl::flat_hash_map<std::string_view, ValueId> results_;
  // The arguments that have been referred to, by their place in the file.
  absl::flat_hash_set<const void*> passed_;
};

// Doubles are computed in float32 within a graph, but a caller who passes or
// expects them relies on their precision.
absl::Status CheckBoundaryType(const Message& info) {
  if (ElementTypeOf(info) != TensorProto::kDouble) {
    return ImportType(info).status();
  }
  return Unsupported("element type ", ElementTypeName(TensorProto::kDouble));
}

// An output of a type that Strider lacks only makes its node unsupported, so
// that the other layers can still be counted.
std::vector<std::string> RefuseTypes(const Message& source, Draft& draft) {
  Graph& graph = draft.graph;
  std::vector<std::string> refusals;
  absl::flat_hash_set<std::string> inputs;
  for (const ValueId id : graph.inputs) inputs.insert(graph.values[id].name);
  for (const Message& info : source.Children(GraphProto::kInput)) {
    const std::string name = info.Text(ValueInfoProto::kName);
    const absl::Status status = CheckBoundaryType(info);
    if (status.ok() || !inputs.contains(name)) continue;
    refusals.push_back(absl::StrCat("input ", Quoted(name),
                                    " is unsupported: ", status.message()));
  }
  std::vector<Node*> makers(graph.values.size());
  for (Node& node : graph.nodes) {
    for (const ValueId id : node.outputs) {
      if (id != kNoValue) makers[id] = &node;
    }
  }
  const std::vector<Message> infos = source.Children(GraphProto::kOutput);
  for (size_t i = 0; i < infos.size(); ++i) {
    const auto& [name, id] = graph.outputs[i];
    const absl::Status status =
        draft.opaque.contains(id)       ? Unsupported(draft.opaque[id])
        : !TypeNameOf(infos[i]).empty() ? CheckBoundaryType(infos[i])
                                        : absl::OkStatus();
    if (status.ok()) continue;
    if (makers[id] == nullptr) {
      refusals.push_back(absl::StrCat("output ", Quoted(name),
                                      " is unsupported: ", status.message()));
    } else {
      makers[id]->unsupported =
          absl::StrCat("output ", Quoted(name), " has ", status.message());
    }
  }
  return refusals;
}

void AddMissing(const Graph& graph, std::set<std::string>& missing) {
  for (const Node& node : graph.nodes) {
    if (FindOperator(node.op) == nullptr) {
      missing.insert(Printable(node.op));
    } else if (!node.unsupported.empty()) {
      missing.insert(Printable(node.op) + " (" + node.unsupported + ")");
    }
    for (const auto& [name, attribute] : node.attributes) {
      const auto* subgraph = std::get_if<Subgraph>(&attribute);
      if (subgraph != nullptr) AddMissing(**subgraph, missing);
    }
  }
}

}  // namespace

absl::StatusOr<Imported> ImportModel(const ModelFile& file) {
  const Message source = file.model.Child(ModelProto::kGraph);
  Reading reading = {file, Functions(file.model)};
  STRIDER_ASSIGN_OR_RETURN(
      const int opset, reading.Opset(file.model, ModelProto::kOpsetImport, 0));
  STRIDER_ASSIGN_OR_RETURN(const int64_t inlined,
                           reading.functions.InlinedBytes(source));
  STRIDER_RETURN_IF_ERROR(reading.Copy(inlined));
  Draft draft;
  STRIDER_RETURN_IF_ERROR(Scope(reading, draft, opset).ImportGraph(source));
  Graph& graph = draft.graph;
  if (graph.outputs.empty()) return Invalid("the graph has no output");
  STRIDER_RETURN_IF_ERROR(draft.Finish());
  std::vector<std::string> refusals = RefuseTypes(source, draft);
  graph.name = file.path.stem().string();
  graph.uninterpreted_model = RestOfModel(file.model);
  graph.notices = {reading.notices.begin(), reading.notices.end()};
  if (reading.newest_opset > kNewestKnownOpset) {
    graph.notices.push_back(absl::StrCat(
        "Opset ", reading.newest_opset,
        " is newer than Strider, which reads its operators as those of opset ",
        kNewestKnownOpset, "."));
  }
  return Imported{std::move(graph), std::move(refusals)};
}

std::vector<std::string> MissingOperators(const Graph& graph) {
  std::set<std::string> missing;
  AddMissing(graph, missing);
  return {missing.begin(), missing.end()};
}

absl::StatusOr<Model> ModelIn(const ModelFile& file) {
  STRIDER_ASSIGN_OR_RETURN(Imported imported, ImportModel(file));
  std::vector<std::string>& refusals = imported.refusals;
  if (refusals.empty()) return ModelAccess::ModelOf(std::move(imported.graph));
  // So that nobody mends the types only to be refused again.
  const std::vector<std::string> missing = MissingOperators(imported.graph);
  if (!missing.empty()) {
    refusals.push_back("unsupported operators: " +
                       absl::StrJoin(missing, ", "));
  }
  return Unsupported(absl::StrJoin(refusals, "; "));
}

absl::StatusOr<Model> ModelIn(const HeldFiles& held) {
  STRIDER_ASSIGN_OR_RETURN(const ModelFile file, ParseHeld(held));
  return ModelIn(file);
}

}  // namespace strider::model
