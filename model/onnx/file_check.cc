#include <algorithm>
#include <array>
#include <iterator>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/model/onnx/model_file.h"
#include "strider/model/onnx/schema.h"

namespace strider::model {
namespace {

constexpr int64_t kMaxOthers = 4 * kMaxNodes;
constexpr int kMaxNestedMessages = 100;  // As in protobuf.
constexpr int kMaxNestedGraphs = 30;     // Each is three messages deeper.

// What a field's bytes hold.
enum Content {
  kModel,
  kGraph,
  kFunction,
  kNode,
  kAttribute,
  kTensor,
  kSparse,
  kInfo,
  kType,
  kContainer,
  kMap,
  kTensorType,
  kShape,
  kFlat,  // A message with no other in it.
  kText,
  kNumbers,  // Packed.
};

// A field to look into. Those with a name are counted, over the whole file.
struct Part {
  Content of;
  wire::Tag tag;
  Content is;
  const char* name = nullptr;
  int64_t most = kMaxOthers;
};

constexpr Part kParts[] = {
    {kModel, ModelProto::kGraph, kGraph, "graphs"},
    {kModel, ModelProto::kOpsetImport, kFlat},
    {kModel, ModelProto::kMetadataProps, kFlat},
    {kModel, ModelProto::kFunctions, kFunction, "functions", kMaxNodes},
    {kFunction, FunctionProto::kNode, kNode, "nodes of functions", kMaxNodes},
    {kFunction, FunctionProto::kInput, kText, "inputs of functions"},
    {kFunction, FunctionProto::kOutput, kText, "outputs of functions"},
    {kFunction, FunctionProto::kDefaults, kAttribute, "default attributes"},
    {kFunction, FunctionProto::kOpsetImport, kFlat},
    {kGraph, GraphProto::kNode, kNode, "nodes", kMaxNodes},
    {kGraph, GraphProto::kInitializer, kTensor, "initializers"},
    {kGraph, GraphProto::kSparseInitializer, kSparse},
    {kGraph, GraphProto::kInput, kInfo, "inputs"},
    {kGraph, GraphProto::kOutput, kInfo, "outputs"},
    {kGraph, GraphProto::kValueInfo, kInfo, "declared types"},
    {kGraph, GraphProto::kMetadataProps, kFlat},
    {kNode, NodeProto::kInput, kText, "inputs of nodes"},
    {kNode, NodeProto::kOutput, kText, "outputs of nodes"},
    {kNode, NodeProto::kAttribute, kAttribute, "attributes"},
    {kNode, NodeProto::kMetadataProps, kFlat},
    {kAttribute, AttributeProto::kT, kTensor},
    {kAttribute, AttributeProto::kSparseTensor, kSparse},
    {kAttribute, AttributeProto::kStrings, kText, "listed strings"},
    {kAttribute, AttributeProto::kG, kGraph, "subgraphs"},
    {kAttribute, AttributeProto::kGraphs, kGraph, "listed subgraphs"},
    {kAttribute, AttributeProto::kTp, kType},
    {kAttribute, AttributeProto::kTypeProtos, kType},
    {kAttribute, AttributeProto::kFloats, kNumbers},
    {kAttribute, AttributeProto::kInts, kNumbers},
    {kTensor, TensorProto::kDims, kNumbers},
    {kTensor, TensorProto::kFloatData, kNumbers},
    {kTensor, TensorProto::kInt32Data, kNumbers},
    {kTensor, TensorProto::kInt64Data, kNumbers},
    {kTensor, TensorProto::kDoubleData, kNumbers},
    {kTensor, TensorProto::kExternalData, kFlat},
    {kTensor, TensorProto::kMetadataProps, kFlat},
    {kSparse, SparseTensorProto::kValues, kTensor},
    {kSparse, SparseTensorProto::kIndices, kTensor},
    {kSparse, SparseTensorProto::kDims, kNumbers},
    {kInfo, ValueInfoProto::kType, kType},
    {kInfo, ValueInfoProto::kMetadataProps, kFlat},
    {kType, TypeProto::kTensor, kTensorType},
    {kType, TypeProto::kSequence, kContainer},
    {kType, TypeProto::kOptional, kContainer},
    {kType, TypeProto::kMap, kMap},
    {kContainer, TypeProto::kItemType, kType},
    {kMap, TypeProto::kMappedType, kType},
    {kTensorType, TypeProto::kShape, kShape},
    {kShape, TypeProto::kDim, kFlat},
};

struct Census {
  void Walk(std::string_view message, Content content, int depth,
            int graphs_around) {
    if (content == kGraph) deepest = std::max(deepest, ++graphs_around);
    damaged |= depth > kMaxNestedMessages;
    if (damaged || deepest > kMaxNestedGraphs) return;
    const bool whole = wire::ForEachField(message, [&](const wire::Field& f) {
      const Part* part = std::ranges::find_if(kParts, [&](const Part& p) {
        return p.of == content && f.tag == wire::Tag{p.tag.number};
      });
      if (part == std::end(kParts)) return;
      ++counts[part - kParts];
      if (part->is == kNumbers) {
        const size_t width = part->tag.type == wire::kFixed64 ? 8 : 4;
        damaged |= part->tag.type == wire::kVarint
                       ? !wire::ForEachVarint(f.value, [](int64_t) {})
                       : f.value.size() % width != 0;
      } else if (part->is != kText) {
        Walk(f.value, part->is, depth + 1, graphs_around);
      }
    });
    damaged |= !whole;
  }

  std::array<int64_t, std::size(kParts)> counts = {};
  int deepest = 0;
  bool damaged = false;
};

}  // namespace

absl::Status CheckGraphDepth(int depth) {
  if (depth <= kMaxNestedGraphs) return absl::OkStatus();
  return Invalid("it nests graphs ", depth, " deep, above the limit of ",
                 kMaxNestedGraphs);
}

absl::Status CheckFile(std::string_view bytes) {
  Census census;
  census.Walk(bytes, kModel, 0, 0);
  STRIDER_RETURN_IF_ERROR(CheckGraphDepth(census.deepest));
  for (size_t i = 0; i < std::size(kParts); ++i) {
    if (!kParts[i].name || census.counts[i] <= kParts[i].most) continue;
    return Invalid("its ", census.counts[i], " ", kParts[i].name,
                   " are above the limit of ", kParts[i].most);
  }
  const wire::Message model(bytes);
  if (census.damaged || !model.Has(ModelProto::kGraph) ||
      !model.Has(ModelProto::kOpsetImport)) {
    return Invalid("not an ONNX model, or a truncated one");
  }
  return absl::OkStatus();
}

}  // namespace strider::model
