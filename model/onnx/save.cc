#include "strider/model/onnx/save.h"

#include <algorithm>
#include <limits>
#include <ostream>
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
  return opset >= 21 ? 10 : opset >= 19 ? 9 : opset >= 15 ? 8 : 7;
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

absl::Status ExportAttribute(const std::string& name, const Attribute& from,
                             std::string& to) {
  using P = AttributeProto;
  AddBytes(to, P::kName, name);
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
  } else if (const auto* constant = std::get_if<ConstantPtr>(&from)) {
    std::string tensor;
    STRIDER_RETURN_IF_ERROR(ExportTensor(**constant, tensor));
    AddInt(to, P::kType, P::kTensor);
    AddBytes(to, P::kT, tensor);
  } else {
    return Unsupported("cannot write attribute ", Quoted(name));
  }
  return absl::OkStatus();
}

std::string ValueInfo(const std::string& name, const DeclaredType& declared) {
  std::string tensor;
  AddInt(tensor, TypeProto::kElemType, OnnxCode(declared.dtype));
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
  explicit Exporter(const Graph& graph)
      : graph_(graph), to_(graph.uninterpreted), names_(graph.values.size()) {}

  absl::StatusOr<std::string> Export() && {
    AddBytes(to_, GraphProto::kName,
             graph_.name.empty() ? "model" : graph_.name);
    // These come first, so that they keep their names.
    for (const ValueId id : graph_.inputs) {
      STRIDER_RETURN_IF_ERROR(Declare(GraphProto::kInput, NameOf(id), id));
    }
    std::vector<Output> aliases;
    for (const auto& [wanted, id] : graph_.outputs) {
      const std::string name =
          !wanted.empty() && names_[id] == wanted
              ? wanted
              : value_names_.Take(wanted.empty() ? "output" : wanted);
      if (names_[id].empty()) names_[id] = name;
      if (names_[id] != name) aliases.push_back({name, id});
      STRIDER_RETURN_IF_ERROR(Declare(GraphProto::kOutput, name, id));
    }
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
    for (const auto& [name, id] : aliases) {
      std::string identity;
      AddBytes(identity, NodeProto::kOpType, "Identity");
      AddBytes(identity, NodeProto::kInput, names_[id]);
      AddBytes(identity, NodeProto::kOutput, name);
      AddBytes(to_, GraphProto::kNode, identity);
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

 private:
  absl::Status Declare(wire::Tag role, const std::string& name, ValueId id) {
    const std::optional<DeclaredType>& type = graph_.values[id].declared;
    if (!type || !type->axes) {
      return Invalid(Quoted(name), " has no declared shape");
    }
    AddBytes(to_, role, ValueInfo(name, *type));
    return absl::OkStatus();
  }

  std::string NameOf(ValueId id) {
    if (id == kNoValue) return "";
    if (names_[id].empty()) {
      const std::string& wanted = graph_.values[id].name;
      names_[id] = value_names_.Take(wanted.empty() ? "value" : wanted);
    }
    return names_[id];
  }

  absl::Status Add(const Node& node) {
    using P = NodeProto;
    std::string to = node.uninterpreted;
    AddBytes(to, P::kOpType, node.op);
    AddBytes(to, P::kName, node_names_.Take(ScopedName(graph_.modules, node)));
    for (const ValueId id : node.inputs) AddBytes(to, P::kInput, NameOf(id));
    for (const ValueId id : node.outputs) AddBytes(to, P::kOutput, NameOf(id));
    for (const auto& [name, value] : node.attributes) {
      std::string attribute;
      STRIDER_RETURN_IF_ERROR(ExportAttribute(name, value, attribute));
      AddBytes(to, P::kAttribute, attribute);
    }
    AddBytes(to_, GraphProto::kNode, to);
    return absl::OkStatus();
  }

  const Graph& graph_;
  std::string to_;
  std::vector<std::string> names_;  // By value.
  UniqueNames value_names_;
  UniqueNames node_names_;
};

}  // namespace

absl::Status SaveOnnx(const QuantizedModel& quantized,
                      const std::string& path) {
  const Graph& graph = ModelAccess::GraphOf(quantized.model);
  int opset = 0;
  for (const Node& node : graph.nodes) opset = std::max(opset, node.opset);
  const absl::StatusOr<std::string> encoded = Exporter(graph).Export();
  STRIDER_RETURN_IF_ERROR(At("cannot write " + path, encoded.status()));
  std::string opset_import;
  AddInt(opset_import, OperatorSetIdProto::kVersion, opset);
  std::string file;
  AddInt(file, ModelProto::kIrVersion, IrVersion(opset));
  AddBytes(file, ModelProto::kProducerName, "strider");
  AddBytes(file, ModelProto::kOpsetImport, opset_import);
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
