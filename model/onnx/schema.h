// The fields of onnx.proto that Strider reads, writes or must not carry over.

#ifndef STRIDER_MODEL_ONNX_SCHEMA_H_
#define STRIDER_MODEL_ONNX_SCHEMA_H_

#include "strider/model/onnx/wire.h"

namespace strider::model {

struct ModelProto {
  static constexpr wire::Tag kIrVersion{1, wire::kVarint}, kProducerName{2},
      kProducerVersion{3}, kGraph{7}, kOpsetImport{8}, kMetadataProps{14},
      kTrainingInfo{20}, kFunctions{25}, kConfiguration{26};
};

struct OperatorSetIdProto {
  static constexpr wire::Tag kDomain{1}, kVersion{2, wire::kVarint};
};

struct StringStringEntryProto {
  static constexpr wire::Tag kKey{1}, kValue{2};
};

struct GraphProto {
  static constexpr wire::Tag kNode{1}, kName{2}, kInitializer{5}, kInput{11},
      kOutput{12}, kValueInfo{13}, kQuantizationAnnotation{14},
      kSparseInitializer{15}, kMetadataProps{16};
};

struct NodeProto {
  static constexpr wire::Tag kInput{1}, kOutput{2}, kName{3}, kOpType{4},
      kAttribute{5}, kDomain{7}, kOverload{8}, kMetadataProps{9},
      kDeviceConfigurations{10};
};

struct FunctionProto {
  static constexpr wire::Tag kName{1}, kInput{4}, kOutput{5}, kNode{7},
      kOpsetImport{9}, kDomain{10}, kDefaults{11}, kOverload{13};
};

struct AttributeProto {
  enum Kind {
    kFloat = 1,
    kInt = 2,
    kString = 3,
    kTensor = 4,
    kGraph = 5,
    kFloatList = 6,
    kIntList = 7,
    kStringList = 8
  };
  static constexpr wire::Tag kName{1}, kF{2, wire::kFixed32},
      kI{3, wire::kVarint}, kS{4}, kT{5}, kG{6}, kFloats{7, wire::kFixed32},
      kInts{8, wire::kVarint}, kStrings{9}, kGraphs{11}, kTp{14},
      kTypeProtos{15}, kType{20, wire::kVarint}, kRefAttrName{21},
      kSparseTensor{22};
};

struct TensorProto {
  // Element types.
  static constexpr int kFloat = 1, kInt64 = 7, kString = 8, kBool = 9,
                       kFloat16 = 10, kDouble = 11;
  static constexpr int kExternal = 1;  // A location.
  static constexpr wire::Tag kDims{1, wire::kVarint},
      kDataType{2, wire::kVarint}, kSegment{3}, kFloatData{4, wire::kFixed32},
      kInt32Data{5, wire::kVarint}, kStringData{6},
      kInt64Data{7, wire::kVarint}, kName{8}, kRawData{9},
      kDoubleData{10, wire::kFixed64}, kUint64Data{11, wire::kVarint},
      kExternalData{13}, kDataLocation{14, wire::kVarint}, kMetadataProps{16};
};

struct SparseTensorProto {
  static constexpr wire::Tag kValues{1}, kIndices{2}, kDims{3, wire::kVarint};
};

struct ValueInfoProto {
  static constexpr wire::Tag kName{1}, kType{2}, kMetadataProps{4};
};

// With the messages within it: containers, a tensor's type, its shape, an axis.
struct TypeProto {
  static constexpr wire::Tag kTensor{1}, kSequence{4}, kMap{5}, kSparse{8},
      kOptional{9};
  static constexpr wire::Tag kItemType{1}, kMappedType{2};
  static constexpr wire::Tag kElemType{1, wire::kVarint}, kShape{2}, kDim{1};
  static constexpr wire::Tag kDimValue{1, wire::kVarint}, kDimParam{2};
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_ONNX_SCHEMA_H_
