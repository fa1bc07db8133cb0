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
#include "strider/model/onnx/schema.h"
#include "strider/model/onnx/scopes.h"
#include "strider/model/operators/integer.h"

namespace strider::model {
namespace {

using proto::AttributeProto;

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

absl::Status ExportTensor(const Constant& constant, proto::TensorProto& to) {
  STRIDER_ASSIGN_OR_RETURN(const Tensor tensor, constant.Load());
  to.set_data_type(OnnxCode(tensor.dtype()));
  for (const int64_t size : tensor.shape().dims()) to.add_dims(size);
  const auto* bytes = static_cast<const char*>(tensor.view().raw_data());
  to.mutable_raw_data()->assign(bytes, bytes + constant.type.bytes());
  return absl::OkStatus();
}

absl::Status ExportAttribute(const Attribute& from, AttributeProto& to) {
  if (const auto* integer = std::get_if<int64_t>(&from)) {
    to.set_type(AttributeProto::INT);
    to.set_i(*integer);
  } else if (const auto* real = std::get_if<float>(&from)) {
    to.set_type(AttributeProto::FLOAT);
    to.set_f(*real);
  } else if (const auto* text = std::get_if<std::string>(&from)) {
    to.set_type(AttributeProto::STRING);
    to.set_s(*text);
  } else if (const auto* list = std::get_if<std::vector<int64_t>>(&from)) {
    to.set_type(AttributeProto::INTS);
    to.mutable_ints()->Add(list->begin(), list->end());
  } else if (const auto* tensor = std::get_if<ConstantPtr>(&from)) {
    to.set_type(AttributeProto::TENSOR);
    return ExportTensor(**tensor, *to.mutable_t());
  } else {
    return Unsupported("cannot write attribute ", Quoted(to.name()));
  }
  return absl::OkStatus();
}

absl::Status Declare(const std::string& name, const Value& value,
                     proto::ValueInfoProto& to) {
  if (!value.declared || !value.declared->axes) {
    return Invalid(Quoted(name), " has no declared shape");
  }
  to.set_name(name);
  auto& type = *to.mutable_type()->mutable_tensor_type();
  type.set_elem_type(OnnxCode(value.declared->dtype));
  proto::TensorShapeProto& shape = *type.mutable_shape();
  for (const DeclaredAxis& axis : *value.declared->axes) {
    auto& dim = *shape.add_dim();
    if (!axis.symbol.empty()) dim.set_dim_param(axis.symbol);
    if (axis.fixed) dim.set_dim_value(*axis.size);
  }
  return absl::OkStatus();
}

class Exporter {
 public:
  Exporter(const Graph& graph, proto::GraphProto& to)
      : graph_(graph), to_(to), names_(graph.values.size()) {}

  absl::Status Export() {
    to_.set_name(graph_.name.empty() ? "model" : graph_.name);
    // These come first, so that they keep their names.
    for (const ValueId id : graph_.inputs) {
      STRIDER_RETURN_IF_ERROR(
          Declare(NameOf(id), graph_.values[id], *to_.add_input()));
    }
    std::vector<Output> aliases;
    for (const auto& [wanted, id] : graph_.outputs) {
      const std::string name =
          !wanted.empty() && names_[id] == wanted
              ? wanted
              : value_names_.Take(wanted.empty() ? "output" : wanted);
      if (names_[id].empty()) names_[id] = name;
      if (names_[id] != name) aliases.push_back({name, id});
      STRIDER_RETURN_IF_ERROR(
          Declare(name, graph_.values[id], *to_.add_output()));
    }
    for (ValueId id = 0; id < std::ssize(names_); ++id) {
      const ConstantPtr& constant = graph_.values[id].constant;
      if (!constant) continue;
      proto::TensorProto& tensor = *to_.add_initializer();
      tensor.set_name(NameOf(id));
      STRIDER_RETURN_IF_ERROR(ExportTensor(*constant, tensor));
    }
    for (const Node& node : graph_.nodes) STRIDER_RETURN_IF_ERROR(Add(node));
    for (const auto& [name, id] : aliases) {
      proto::NodeProto& identity = *to_.add_node();
      identity.set_op_type("Identity");
      identity.add_input(names_[id]);
      identity.add_output(name);
    }
    return absl::OkStatus();
  }

 private:
  std::string NameOf(ValueId id) {
    if (id == kNoValue) return "";
    if (names_[id].empty()) {
      const std::string& wanted = graph_.values[id].name;
      names_[id] = value_names_.Take(wanted.empty() ? "value" : wanted);
    }
    return names_[id];
  }

  absl::Status Add(const Node& node) {
    proto::NodeProto& to = *to_.add_node();
    to.set_op_type(node.op);
    to.set_name(node_names_.Take(ScopedName(graph_.modules, node)));
    for (const ValueId id : node.inputs) to.add_input(NameOf(id));
    for (const ValueId id : node.outputs) to.add_output(NameOf(id));
    for (const auto& [name, value] : node.attributes) {
      AttributeProto& attribute = *to.add_attribute();
      attribute.set_name(name);
      STRIDER_RETURN_IF_ERROR(ExportAttribute(value, attribute));
    }
    return absl::OkStatus();
  }

  const Graph& graph_;
  proto::GraphProto& to_;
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
  proto::ModelProto file;
  file.set_ir_version(IrVersion(opset));
  file.set_producer_name("strider");
  file.add_opset_import()->set_version(opset);
  STRIDER_RETURN_IF_ERROR(At("cannot write " + path,
                             Exporter(graph, *file.mutable_graph()).Export()));
  const size_t bytes = file.ByteSizeLong();
  if (bytes >= std::numeric_limits<int>::max()) {
    return Unsupported("cannot write ", path, ": it would have ", bytes,
                       " bytes, but an ONNX file must be under 2 GiB");
  }
  return WriteFileAtomically(path, [&](std::ostream& out) {
    if (!file.SerializeToOstream(&out)) out.setstate(std::ios::badbit);
    return absl::OkStatus();
  });
}

}  // namespace strider::model
