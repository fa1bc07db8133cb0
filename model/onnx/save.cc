#include "strider/model/onnx/save.h"

#include <algorithm>
#include <limits>
#include <ostream>
#include <set>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "strider/core/io/atomic_file.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/graph/graph.h"
#include "strider/model/onnx/convert.h"
#include "strider/model/onnx/schema.h"
#include "strider/model/operators/call.h"

namespace strider::model {
namespace {

using wire::AddBytes;
using wire::AddInt;

// The oldest version of the format that has the opset.
int IrVersion(int opset) {
  constexpr int kFirstOpsets[] = {15, 19, 21, 23, 24, 25, 28};  // Of 8 and on.
  return 7 + static_cast<int>(std::ranges::count_if(
                 kFirstOpsets, [&](int first) { return first <= opset; }));
}

class UniqueNames {
 public:
  std::string Take(const std::string& wanted) {
    std::string name = wanted;
    while (!suffixes_.try_emplace(name, 0).second) {
      name = absl::StrCat(wanted, "_", ++suffixes_[wanted]);
    }
    return name;
  }

 private:
  absl::flat_hash_map<std::string, int> suffixes_;  // The last that was tried.
};

// What all the graphs of a file share. A name may not repeat one of a graph
// around it.
struct Writing {
  UniqueNames values;
  UniqueNames nodes;
  int opset = 0;  // The newest of any node.
  std::set<std::string> other_domains;
};

// These append to an encoded message.
absl::Status ExportTensor(const Constant& constant, std::string& to) {
  STRIDER_ASSIGN_OR_RETURN(const Tensor tensor, constant.Load());
  for (const int64_t size : tensor.shape().dims()) {
    AddInt(to, TensorProto::kDims, size);
  }
  AddInt(to, TensorProto::kDataType, OnnxCode(tensor.dtype()));
  const auto* bytes = static_cast<const char*>(tensor.view().raw_data());
  AddBytes(to, TensorProto::kRawData, {bytes, bytes + constant.type.bytes()});
  return absl::OkStatus();
}

absl::Status ExportAttribute(const Attribute& from, std::string& to) {
  using P = AttributeProto;
  if (const auto* integer = std::get_if<int64_t>(&from)) {
    AddInt(to, P::kType, P::kInt);
    AddInt(to, P::kI, *integer);
  } else if (const auto* real = std::get_if<float>(&from)) {
    AddInt(to, P::kType, P::kFloat);
    AddFloat(to, P::kF, *real);
  } else if (const auto* text = std::get_if<std::string>(&from)) {
    AddInt(to, P::kType, P::kString);
    AddBytes(to, P::kS, *text);
  } else if (const auto* list = std::get_if<std::vector<int64_t>>(&from)) {
    AddInt(to, P::kType, P::kIntList);
    for (const int64_t item : *list) AddInt(to, P::kInts, item);
  } else if (const auto* reals = std::get_if<std::vector<float>>(&from)) {
    AddInt(to, P::kType, P::kFloatList);
    for (const float item : *reals) AddFloat(to, P::kFloats, item);
  } else if (const auto* texts = std::get_if<std::vector<std::string>>(&from)) {
    AddInt(to, P::kType, P::kStringList);
    for (const std::string& item : *texts) AddBytes(to, P::kStrings, item);
  } else if (const auto* constant = std::get_if<ConstantPtr>(&from)) {
    std::string tensor;
    STRIDER_RETURN_IF_ERROR(ExportTensor(**constant, tensor));
    AddInt(to, P::kType, P::kTensor);
    AddBytes(to, P::kT, tensor);
  } else {
    return Unsupported("its kind cannot be written");
  }
  return absl::OkStatus();
}

std::string ValueInfo(const std::string& name, const DeclaredType& declared,
                      bool as_float16 = false) {
  std::string tensor;
  AddInt(tensor, TypeProto::kElemType,
         as_float16 ? TensorProto::kFloat16 : OnnxCode(declared.dtype));
  if (declared.axes) {
    std::string shape;
    for (const DeclaredAxis& axis : *declared.axes) {
      std::string dim = axis.uninterpreted;
      if (axis.fixed) {
        AddInt(dim, TypeProto::kDimValue, *axis.size);
      } else if (!axis.symbol.empty()) {
        AddBytes(dim, TypeProto::kDimParam, axis.symbol);
      }
      AddBytes(shape, TypeProto::kDim, dim);
    }
    AddBytes(tensor, TypeProto::kShape, shape);
  }
  std::string type = declared.uninterpreted;
  AddBytes(type, TypeProto::kTensor, tensor);
  std::string info = declared.uninterpreted_info;
  AddBytes(info, ValueInfoProto::kName, name);
  AddBytes(info, ValueInfoProto::kType, type);
  return info;
}

class Exporter {
 public:
  Exporter(Writing& writing, const Graph& graph)
      : writing_(writing),
        graph_(graph),
        to_(graph.uninterpreted),
        names_(graph.values.size()) {}

  // Inputs and outputs come first, so that they keep their names. Those that
  // were float16 still are, with a Cast between them and the float32 within.
  absl::StatusOr<std::string> ExportModel() && {
    std::vector<std::string> outside(
        names_.size());  // The first name, by value.
    for (const ValueId id : graph_.inputs) {
      outside[id] = NameOf(id);
      STRIDER_RETURN_IF_ERROR(Declare(GraphProto::kInput, outside[id], id));
    }
    for (const auto& [wanted, id] : graph_.outputs) {
      const bool is_named = !wanted.empty() && outside[id] == wanted;
      const std::string name = is_named ? wanted : TakeName(wanted, "output");
      STRIDER_RETURN_IF_ERROR(Declare(GraphProto::kOutput, name, id));
      if (is_named) continue;
      if (outside[id].empty()) outside[id] = name;
      if (names_[id].empty() && !IsFloat16(id)) {
        names_[id] = name;
      } else {
        copies_.push_back({name, id});
      }
    }
    for (const ValueId id : graph_.inputs) {
      if (!IsFloat16(id)) continue;
      names_[id] = writing_.values.Take(outside[id] + "_float32");
      AddCopy(outside[id], names_[id], TensorProto::kFloat);
    }
    return Finish(/*keeps_float16=*/true);
  }

 private:
  // `captures` are the outer names of its last inputs.
  absl::StatusOr<std::string> ExportSubgraph(
      absl::Span<const std::string> captures) && {
    const int64_t own = std::ssize(graph_.inputs) - std::ssize(captures);
    if (own < 0)
      return Invalid("it has fewer inputs than its node has captures");
    for (int64_t i = 0; i < std::ssize(graph_.inputs); ++i) {
      const ValueId id = graph_.inputs[i];
      if (i >= own) {
        names_[id] = captures[i - own];
      } else {
        DeclareInSubgraph(GraphProto::kInput, NameOf(id), id);
      }
    }
    for (const auto& [wanted, id] : graph_.outputs) {
      const std::string name = TakeName(wanted, "output");
      DeclareInSubgraph(GraphProto::kOutput, name, id);
      // Runtimes want each output to come from a node of the subgraph.
      if (names_[id].empty() && !graph_.values[id].constant) {
        names_[id] = name;
      } else {
        copies_.push_back({name, id});
      }
    }
    return Finish(/*keeps_float16=*/false);
  }

  absl::StatusOr<std::string> Finish(bool keeps_float16) {
    AddBytes(to_, GraphProto::kName,
             graph_.name.empty() ? "model" : graph_.name);
    const std::vector<std::string> declared = names_;
    for (ValueId id = 0; id < std::ssize(names_); ++id) {
      const Value& value = graph_.values[id];
      if (!value.constant) continue;
      std::string tensor = value.uninterpreted;
      AddBytes(tensor, TensorProto::kName, NameOf(id));
      STRIDER_RETURN_IF_ERROR(ExportTensor(*value.constant, tensor));
      AddBytes(to_, GraphProto::kInitializer, tensor);
    }
    for (const Node& node : graph_.nodes) STRIDER_RETURN_IF_ERROR(Add(node));
    for (const auto& [name, id] : copies_) {
      AddCopy(NameOf(id), name,
              keeps_float16 && IsFloat16(id) ? TensorProto::kFloat16 : 0);
    }
    // Any other value in use is declared only to carry what was said of it.
    for (ValueId id = 0; id < std::ssize(names_); ++id) {
      const std::optional<DeclaredType>& type = graph_.values[id].declared;
      if (names_[id] != declared[id] && type &&
          !type->uninterpreted_info.empty()) {
        AddBytes(to_, GraphProto::kValueInfo, ValueInfo(names_[id], *type));
      }
    }
    return std::move(to_);
  }

  bool IsFloat16(ValueId id) const {
    const std::optional<DeclaredType>& type = graph_.values[id].declared;
    return type && type->is_float16 && type->dtype == DType::kFloat32;
  }

  absl::Status Declare(wire::Tag role, const std::string& name, ValueId id) {
    const std::optional<DeclaredType>& type = graph_.values[id].declared;
    if (!type || !type->axes) {
      return Invalid(Quoted(name), " has no declared shape");
    }
    AddBytes(to_, role, ValueInfo(name, *type, IsFloat16(id)));
    return absl::OkStatus();
  }

  void DeclareInSubgraph(wire::Tag role, const std::string& name, ValueId id) {
    const std::optional<DeclaredType>& type = graph_.values[id].declared;
    std::string untyped;
    AddBytes(untyped, ValueInfoProto::kName, name);
    AddBytes(to_, role, type ? ValueInfo(name, *type) : untyped);
  }

  std::string TakeName(const std::string& wanted, const char* otherwise) {
    return writing_.values.Take(wanted.empty() ? otherwise : wanted);
  }

  // A Cast to the element type `code`, or with 0 an Identity.
  void AddCopy(const std::string& from, const std::string& to, int code) {
    std::string node;
    AddBytes(node, NodeProto::kOpType, code == 0 ? "Identity" : "Cast");
    AddBytes(node, NodeProto::kInput, from);
    AddBytes(node, NodeProto::kOutput, to);
    if (code != 0) {
      std::string attribute;
      AddBytes(attribute, AttributeProto::kName, "to");
      AddInt(attribute, AttributeProto::kType, AttributeProto::kInt);
      AddInt(attribute, AttributeProto::kI, code);
      AddBytes(node, NodeProto::kAttribute, attribute);
    }
    AddBytes(to_, GraphProto::kNode, node);
  }

  std::string NameOf(ValueId id) {
    if (id == kNoValue) return "";
    if (names_[id].empty())
      names_[id] = TakeName(graph_.values[id].name, "value");
    return names_[id];
  }

  absl::Status Add(const Node& node) {
    using P = NodeProto;
    std::string to = node.uninterpreted;
    const size_t dot = node.op.rfind('.');
    AddBytes(to, P::kOpType, node.op.substr(dot + 1));
    if (dot != std::string::npos) {
      AddBytes(to, P::kDomain, node.op.substr(0, dot));
      writing_.other_domains.insert(node.op.substr(0, dot));
    }
    writing_.opset = std::max(writing_.opset, node.opset);
    AddBytes(to, P::kName,
             writing_.nodes.Take(ScopedName(graph_.modules, node)));
    std::vector<std::string> captures;
    for (int64_t i = 0; i < std::ssize(node.inputs); ++i) {
      const std::string name = NameOf(node.inputs[i]);
      if (i < std::ssize(node.inputs) - node.captures) {
        AddBytes(to, P::kInput, name);
      } else {
        captures.push_back(name);
      }
    }
    for (const ValueId id : node.outputs) AddBytes(to, P::kOutput, NameOf(id));
    for (const auto& [name, value] : node.attributes) {
      std::string attribute;
      AddBytes(attribute, AttributeProto::kName, name);
      const auto* subgraph = std::get_if<Subgraph>(&value);
      STRIDER_RETURN_IF_ERROR(
          At("attribute " + Quoted(name),
             subgraph != nullptr ? AddSubgraph(**subgraph, captures, attribute)
                                 : ExportAttribute(value, attribute)));
      AddBytes(to, P::kAttribute, attribute);
    }
    AddBytes(to_, GraphProto::kNode, to);
    return absl::OkStatus();
  }

  absl::Status AddSubgraph(const Graph& subgraph,
                           absl::Span<const std::string> captures,
                           std::string& attribute) {
    STRIDER_ASSIGN_OR_RETURN(
        const std::string encoded,
        Exporter(writing_, subgraph).ExportSubgraph(captures));
    AddInt(attribute, AttributeProto::kType, AttributeProto::kGraph);
    AddBytes(attribute, AttributeProto::kG, encoded);
    return absl::OkStatus();
  }

  Writing& writing_;
  const Graph& graph_;
  std::string to_;
  std::vector<std::string> names_;  // By value.
  std::vector<Output> copies_;  // The outputs that need a node of their own.
};

void AddOpset(std::string& file, const std::string& domain, int version) {
  std::string opset;
  if (!domain.empty()) AddBytes(opset, OperatorSetIdProto::kDomain, domain);
  AddInt(opset, OperatorSetIdProto::kVersion, version);
  AddBytes(file, ModelProto::kOpsetImport, opset);
}

}  // namespace

absl::Status SaveOnnx(const QuantizedModel& quantized,
                      const std::string& path) {
  const Graph& graph = ModelAccess::GraphOf(quantized.model);
  Writing writing;
  const absl::StatusOr<std::string> encoded =
      Exporter(writing, graph).ExportModel();
  STRIDER_RETURN_IF_ERROR(At("cannot write " + path, encoded.status()));
  if (writing.opset == 0) writing.opset = kNewestOpset;  // It has no node.
  std::string file;
  AddInt(file, ModelProto::kIrVersion, IrVersion(writing.opset));
  AddBytes(file, ModelProto::kProducerName, "strider");
  AddOpset(file, "", writing.opset);
  // ONNX Runtime's operators, the only others that run, have one version.
  for (const std::string& domain : writing.other_domains)
    AddOpset(file, domain, 1);
  file += graph.uninterpreted_model;
  AddBytes(file, ModelProto::kGraph, *encoded);
  const size_t bytes = file.size();
  if (bytes >= std::numeric_limits<int>::max()) {
    return Unsupported("cannot write ", path, ": it would have ", bytes,
                       " bytes, but an ONNX file must be under 2 GiB");
  }
  return WriteFileAtomically(path, [&](std::ostream& out) {
    out << file;
    return absl::OkStatus();
  });
}

}  // namespace strider::model
