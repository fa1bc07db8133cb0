// What a load, a quantization and a save keep of a file, by protobuf's reading.

#include "strider/model/onnx/save.h"

#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "google/protobuf/text_format.h"
#include "strider/model/graph/graph.h"
#include "strider/model/onnx/onnx.h"
#include "strider/tests/model/onnx_schema.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::model {
namespace {

using testing::ElementsAre;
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

// Saves the model of `text` as it loads, or as `edit` leaves it.
proto::ModelProto Resaved(const std::string& text,
                          void (*edit)(Graph&) = nullptr) {
  proto::ModelProto file;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &file));
  const std::string path = testing::TempDir() + "/resaved.onnx";
  std::ofstream(path, std::ios::binary) << file.SerializeAsString();
  Graph graph = ModelAccess::GraphOf(LoadOnnx(path).value());
  if (edit != nullptr) edit(graph);
  EXPECT_OK(SaveOnnx({.model = ModelAccess::ModelOf(std::move(graph))}, path));
  EXPECT_OK(LoadOnnx(path));
  std::ifstream saved(path, std::ios::binary);
  EXPECT_TRUE(file.ParseFromIstream(&saved));
  return file;
}

// Such as "Add a b > c", each followed by the nodes of its subgraphs.
std::vector<std::string> Lines(const proto::GraphProto& graph) {
  std::vector<std::string> lines;
  for (const proto::NodeProto& node : graph.node()) {
    lines.push_back(absl::StrCat(node.op_type(), " ",
                                 absl::StrJoin(node.input(), " "), " > ",
                                 node.output(0)));
    for (const proto::AttributeProto& attribute : node.attribute()) {
      for (const std::string& line : Lines(attribute.g()))
        lines.push_back("  " + line);
    }
  }
  return lines;
}

std::string Scalar(const char* role, const char* name, int type) {
  return absl::StrCat(role, " { name: '", name,
                      "' type { tensor_type { elem_type: ", type,
                      " shape {} } } } ");
}

TEST(SaveTest, TheFormatIsAsNewAsTheOpset) {
  for (const auto& [opset, version] : {std::pair{13, 7},
                                       {18, 8},
                                       {20, 9},
                                       {22, 10},
                                       {23, 11},
                                       {24, 12},
                                       {25, 13},
                                       {27, 13},
                                       {28, 14},
                                       {29, 14}}) {
    const proto::ModelProto saved = Resaved(
        absl::StrCat("opset_import { version: ", opset, " } graph { ",
                     Scalar("input", "x", 1), Scalar("output", "y", 1),
                     "node { op_type: 'Neg' input: 'x' output: 'y' } }"));
    EXPECT_EQ(saved.opset_import(0).version(), opset);
    EXPECT_EQ(saved.ir_version(), version);
  }
}

TEST(SaveTest, KeepsAFloat16Interface) {
  const proto::GraphProto saved =
      Resaved(absl::StrCat(
                  "opset_import { version: 17 } graph { ",
                  Scalar("input", "x", 10), Scalar("output", "y", 10),
                  Scalar("output", "x", 10),
                  "initializer { name: 'w' data_type: 10 int32_data: 0x4000 }",
                  "node { op_type: 'Add' input: ['x', 'w'] output: 'y' } }"))
          .graph();
  EXPECT_THAT(Lines(saved),
              ElementsAre("Cast x > x_float32", "Add x_float32 w > y_1",
                          "Cast y_1 > y"));
  EXPECT_EQ(saved.node(0).attribute(0).i(), proto::TensorProto::FLOAT);
  EXPECT_EQ(saved.node(2).attribute(0).i(), proto::TensorProto::FLOAT16);
  EXPECT_EQ(saved.initializer(0).data_type(), proto::TensorProto::FLOAT);
  for (const auto& info : {saved.input(0), saved.output(0), saved.output(1)}) {
    EXPECT_EQ(info.type().tensor_type().elem_type(),
              proto::TensorProto::FLOAT16);
  }
}

TEST(SaveTest, WritesSubgraphsUnderTheNamesAroundThem) {
  const std::string text =
      absl::StrCat("opset_import { version: 17 } graph { ",
                   Scalar("input", "x", 1), Scalar("output", "y", 1), R"(
      initializer { name: "c" data_type: 9 int32_data: 1 }
      node { op_type: "Neg" input: "x" output: "t"
             attribute { name: "f" type: FLOATS floats: [1, 2] }
             attribute { name: "s" type: STRINGS strings: "a" } }
      node { op_type: "If" input: "c" output: "y"
        attribute { name: "else_branch" g { output { name: "x" } } }
        attribute { name: "then_branch" g {
          node { op_type: "Abs" input: "x" output: "t" } output { name: "t" } } } } })");
  // As the quantizer does when it puts conversions before a node.
  const proto::GraphProto saved = Resaved(text, [](Graph& graph) {
                                    graph.nodes[1].inputs.back() =
                                        graph.nodes[0].outputs[0];
                                  }).graph();
  EXPECT_THAT(Lines(saved), ElementsAre("Neg x > t", "If c > y",
                                        "  Identity t > x_1", "  Abs t > t_1"));
  EXPECT_THAT(saved.node(1).attribute(0).g().input(), IsEmpty());
  EXPECT_EQ(saved.node(1).attribute(0).g().output(0).name(), "x_1");
  EXPECT_THAT(saved.node(0).attribute(0).floats(), ElementsAre(1, 2));
  EXPECT_THAT(saved.node(0).attribute(1).strings(), ElementsAre("a"));
  EXPECT_EQ(saved.initializer(0).data_type(), proto::TensorProto::BOOL);
  EXPECT_EQ(saved.initializer(0).raw_data(), "\1");
}

}  // namespace
}  // namespace strider::model
