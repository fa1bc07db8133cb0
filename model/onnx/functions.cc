#include "strider/model/onnx/functions.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/onnx/convert.h"
#include "strider/model/onnx/model_file.h"
#include "strider/model/onnx/schema.h"

namespace strider::model {
namespace {

using wire::Message;

constexpr int kMaxNestedCalls = 64;

std::string_view Canonical(std::string_view domain) {
  return IsStandard(domain) ? "" : domain;
}

// What a list of nodes comes to when its calls are written out.
struct Size {
  int64_t nodes = 0;  // Calls count too.
  int64_t bytes = 0;  // Of functions, without data that stays in the file.
  int calls = 0;      // In the longest chain.
};

class Measurer {
 public:
  explicit Measurer(const Functions& functions) : functions_(functions) {}

  // `depth` counts the calls around the `nodes` of `body`.
  absl::Status Add(const Message& body, wire::Tag nodes, int depth, Size& sum) {
    for (const Message& node : body.Children(nodes)) {
      ++sum.nodes;
      for (const Message& attribute : node.Children(NodeProto::kAttribute)) {
        STRIDER_RETURN_IF_ERROR(Add(attribute.Child(AttributeProto::kG),
                                    GraphProto::kNode, depth, sum));
        const int64_t data = std::ssize(
            attribute.Child(AttributeProto::kT).Bytes(TensorProto::kRawData));
        if (depth > 0 && data >= kLargeTensor) sum.bytes -= data;
      }
      if (const auto function = functions_.CalledBy(node); !function.empty()) {
        STRIDER_ASSIGN_OR_RETURN(const Size size, SizeOf(function, depth + 1));
        sum.nodes += size.nodes;
        sum.bytes += size.bytes;
        sum.calls = std::max(sum.calls, size.calls + 1);
      }
      if (sum.nodes > kMaxNodes) {
        return Invalid("with its functions inlined, its nodes are above the ",
                       "limit of ", kMaxNodes);
      }
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<Size> SizeOf(std::string_view function, int depth) {
    const Message source(function);
    const auto [entry, is_new] = sizes_.try_emplace(function.data());
    if (!is_new && !entry->second) {
      return Invalid("function ", Quoted(source.Text(FunctionProto::kName)),
                     " calls itself");
    }
    Size size = entry->second.value_or(Size{.bytes = std::ssize(function)});
    if (depth + size.calls > kMaxNestedCalls) {
      return Invalid("it nests calls of functions ", depth + size.calls,
                     " deep, above the limit of ", kMaxNestedCalls);
    }
    if (!is_new) return size;
    STRIDER_RETURN_IF_ERROR(Add(source, FunctionProto::kNode, depth, size));
    sizes_[function.data()] = size;
    return size;
  }

  const Functions& functions_;
  // By place in the file. Absent while the function is being measured.
  absl::flat_hash_map<const void*, std::optional<Size>> sizes_;
};

}  // namespace

std::string OperatorOf(const Message& node) {
  const std::string domain = node.Text(NodeProto::kDomain);
  const std::string op = node.Text(NodeProto::kOpType);
  return IsStandard(domain) ? op : domain + "." + op;
}

absl::StatusOr<int> StandardOpset(const Message& importer, wire::Tag imports,
                                  int otherwise) {
  int64_t version = otherwise;
  for (const Message& opset : importer.Children(imports)) {
    if (!IsStandard(opset.Bytes(OperatorSetIdProto::kDomain))) continue;
    version = opset.Int(OperatorSetIdProto::kVersion);
    STRIDER_RETURN_IF_ERROR(
        CheckRange("the opset", version, 1, std::numeric_limits<int>::max()));
  }
  return static_cast<int>(version);
}

Functions::Functions(const Message& model) {
  using P = FunctionProto;
  for (const std::string_view bytes : model.Values(ModelProto::kFunctions)) {
    const Message function(bytes);
    functions_[{Canonical(function.Bytes(P::kDomain)), function.Bytes(P::kName),
                function.Bytes(P::kOverload)}] = bytes;
  }
}

std::string_view Functions::CalledBy(const Message& node) const {
  using P = NodeProto;
  if (functions_.empty()) return {};
  const auto entry =
      functions_.find({Canonical(node.Bytes(P::kDomain)),
                       node.Bytes(P::kOpType), node.Bytes(P::kOverload)});
  return entry == functions_.end() ? std::string_view() : entry->second;
}

absl::StatusOr<int64_t> Functions::InlinedBytes(const Message& graph) const {
  if (functions_.empty()) return 0;
  Size size;
  STRIDER_RETURN_IF_ERROR(
      Measurer(*this).Add(graph, GraphProto::kNode, 0, size));
  return size.bytes;
}

}  // namespace strider::model
