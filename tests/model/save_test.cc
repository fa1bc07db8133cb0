// What a load, a quantization and a save keep of a file, by protobuf's reading.

#include "strider/model/onnx/save.h"

#include <fstream>
#include <string>
#include <vector>

#include "google/protobuf/text_format.h"
#include "strider/model/onnx/onnx.h"
#include "strider/tests/model/onnx_schema.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::model {
namespace {

using testing::IsEmpty;

// The product is quantized. What follows it stays in float.
constexpr char kModel[] = R"(
  ir_version: 8  producer_name: "other"  producer_version: "2.1"
  domain: "org.example"  model_version: 5  doc_string: "model"
  metadata_props { key: "labels" value: "cat,dog" }
  metadata_props { key: "licence" value: "MIT" }
  opset_import { version: 17 }
  opset_import { domain: "local" version: 1 }
  functions { name: "Unused" domain: "local" }
  training_info { update_binding { key: "w" value: "new_w" } }
  graph {
    doc_string: "graph"
    quantization_annotation { tensor_name: "w" }
    input {
      name: "x"  doc_string: "input"
      type {
        denotation: "TENSOR"
        tensor_type { elem_type: 1  shape {
          dim { dim_param: "n" denotation: "DATA_BATCH" } dim { dim_value: 2 }
        } }
      }
    }
    initializer { name: "w" data_type: 1 dims: [2, 2] float_data: [1, 2, 3, 4] }
    initializer { name: "p" data_type: 1 float_data: 2 doc_string: "tensor" }
    node { op_type: "MatMul" input: ["x", "w"] output: "a" doc_string: "int8" }
    node { op_type: "Tanh" input: "a" output: "b" }
    node { op_type: "Pow" input: ["b", "p"] output: "y" doc_string: "float" }
    node { op_type: "Neg" input: "x" output: "idle" }
    value_info { name: "b" doc_string: "inner" type { tensor_type { elem_type: 1 } } }
    value_info { name: "idle" doc_string: "gone" type { tensor_type { elem_type: 1 } } }
    output {
      name: "y"  doc_string: "output"
      type { tensor_type { elem_type: 1  shape { dim {} dim { dim_value: 2 } } } }
    }
    output { name: "a" doc_string: "no shape" type { tensor_type { elem_type: 1 } } }
  })";

// One field of each wire type, with numbers that ONNX does not use.
template <typename Message>
void AddUnknownFields(Message& message) {
  google::protobuf::UnknownFieldSet& fields = *message.mutable_unknown_fields();
  fields.AddVarint(100, message.ByteSizeLong());
  fields.AddFixed32(101, 7);
  fields.AddFixed64(102, 8);
  fields.AddLengthDelimited(1 << 28, "\xFF no message");
}

// All fields but those named are the same in both.
template <typename Message>
void ExpectKept(Message message, Message saved,
                const std::vector<std::string>& rewritten) {
  for (Message* each : {&message, &saved}) {
    for (const std::string& name : rewritten) {
      Message::GetReflection()->ClearField(
          each, Message::descriptor()->FindFieldByName(name));
    }
  }
  EXPECT_EQ(saved.DebugString(), message.DebugString());
}

TEST(SaveTest, CarriesWhatItDoesNotInterpret) {
  proto::ModelProto given;
  ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(kModel, &given));
  proto::GraphProto& graph = *given.mutable_graph();
  AddUnknownFields(given);
  AddUnknownFields(graph);
  AddUnknownFields(*graph.mutable_input(0));
  AddUnknownFields(*graph.mutable_output(0));
  AddUnknownFields(*graph.mutable_value_info(0));
  AddUnknownFields(*graph.mutable_initializer(1));
  for (proto::NodeProto& node : *graph.mutable_node()) AddUnknownFields(node);
  const std::string path = testing::TempDir() + "/carried.onnx";
  std::ofstream(path, std::ios::binary) << given.SerializeAsString();

  ASSERT_OK_AND_ASSIGN(const Model model, LoadOnnx(path));
  ASSERT_OK_AND_ASSIGN(Context context, Context::Create({.threads = 1}));
  const auto read = [](int64_t index) {
    const float x[] = {static_cast<float>(index), -1};
    std::vector<Tensor> sample;
    sample.push_back(Tensor::CopyOf({x, {1, 2}}, Layout::kContiguous).value());
    return sample;
  };
  ASSERT_OK_AND_ASSIGN(
      const QuantizedModel quantized,
      QuantizeModel(model, context, {3, read}, {.timed_runs = 0}));
  ASSERT_OK(SaveOnnx(quantized, path));
  EXPECT_OK(LoadOnnx(path));
  proto::ModelProto saved;
  std::ifstream file(path, std::ios::binary);
  ASSERT_TRUE(saved.ParseFromIstream(&file));

  auto& filled_in =
      *graph.mutable_output(1)->mutable_type()->mutable_tensor_type();
  for (int i = 0; i < 2; ++i) filled_in.mutable_shape()->add_dim();
  ExpectKept(given, saved,
             {"producer_name", "producer_version", "opset_import", "functions",
              "training_info", "graph"});
  ExpectKept(
      graph, saved.graph(),
      {"name", "node", "initializer", "value_info", "quantization_annotation"});
  ASSERT_EQ(saved.graph().value_info_size(), 1);
  ExpectKept(graph.value_info(0), saved.graph().value_info(0), {});
  int found = 0;
  for (const proto::NodeProto& node : saved.graph().node()) {
    for (const proto::NodeProto& original : graph.node()) {
      if (original.op_type() != node.op_type()) continue;
      ExpectKept(original, node, {"name", "input", "output"});
      ++found;
    }
  }
  for (const proto::TensorProto& tensor : saved.graph().initializer()) {
    if (tensor.name() != "p") continue;
    ExpectKept(graph.initializer(1), tensor, {"float_data", "raw_data"});
    EXPECT_THAT(tensor.float_data(), IsEmpty());
    ++found;
  }
  EXPECT_EQ(found, 4);

  // These would be untrue of the new file, or name what it lacks.
  EXPECT_EQ(saved.producer_name(), "strider");
  EXPECT_FALSE(saved.has_producer_version());
  EXPECT_EQ(saved.opset_import_size(), 1);
  EXPECT_THAT(saved.functions(), IsEmpty());
  EXPECT_THAT(saved.training_info(), IsEmpty());
  EXPECT_THAT(saved.graph().quantization_annotation(), IsEmpty());
}

}  // namespace
}  // namespace strider::model
