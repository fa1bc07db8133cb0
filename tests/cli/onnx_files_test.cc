// `strider info`, and `strider run` on files of every element type.

#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "google/protobuf/text_format.h"
#include "strider/tests/model/onnx_schema.h"
#include "tests/cli/model_commands_test.h"

namespace strider::test {
namespace {

using Json = nlohmann::json;
using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

class OnnxFilesTest : public ModelCommandsTest {
 protected:
  // From protobuf's text format.
  void WriteModel(const std::string& text) {
    proto::ModelProto model;
    ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(
        "opset_import { version: 17 } " + text, &model));
    std::ofstream(folder() / "m.onnx", std::ios::binary)
        << model.SerializeAsString();
  }

  // y = op(x), where both have the element type `code`.
  void WriteLayer(const char* op, int code, const char* attributes = "") {
    const std::string type =
        absl::StrCat("type { tensor_type { elem_type: ", code, " } }");
    WriteModel(absl::StrCat("graph { input { name: 'x' ", type,
                            " } output { name: 'y' ", type,
                            " } node { op_type: '", op,
                            "' input: 'x' output: 'y' ", attributes, " } }"));
  }

  Json Info(const std::string& arguments) {
    return Json::parse(Text("info --format json " + arguments));
  }
};

TEST_F(OnnxFilesTest, RunsOnEveryTypeAndOnScalarsAndEmptyArrays) {
  const int64_t bytes[] = {1, 0x0100, 0x010001};  // Valid in every type.
  for (const auto& [dtype, code] : {std::pair{DType::kFloat32, 1},
                                    {DType::kUInt8, 2},
                                    {DType::kInt8, 3},
                                    {DType::kInt32, 6},
                                    {DType::kInt64, 7},
                                    {DType::kBool, 9}}) {
    WriteLayer("Identity", code);
    for (const Shape& shape : {Shape(), Shape{2, 0}, Shape{3}}) {
      ASSERT_OK(WriteNpy(folder() / "x.npy", {bytes, dtype, shape}));
      Text("run m.onnx -i x.npy -o y.npy");
      EXPECT_EQ(Contents("y.npy"), Contents("x.npy"))
          << code << shape.ToString();
    }
  }
  ExpectRefusal("run m.onnx -i x.npy -o ./x.npy", "an input's file");
  Text("run m.onnx -i x.npy -o batch");
  ExpectRefusal("observe batch --observer minmax --save ./batch",
                "an input's file");
  EXPECT_EQ(Contents("batch"), Contents("x.npy"));
  Text("run data/no_input.onnx -o y.npy");
  EXPECT_THAT(Values("y.npy"), ElementsAre(1, 2));
}

TEST_F(OnnxFilesTest, KeepsAFloat16InterfaceAndSaysHowItComputes) {
  WriteLayer("Neg", 10);
  Write("x.npy", {2049, 2051, -0.1F}, {3});
  const Outcome outcome = Shell("./strider run m.onnx -i x.npy -o y.npy");
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_THAT(outcome.err, HasSubstr("float16 is computed in float32"));
  EXPECT_THAT(Contents("y.npy"), HasSubstr("'<f2'"));
  EXPECT_THAT(Values("y.npy"), ElementsAre(-2048, -2052, 1638 * 0x1p-14F));
  EXPECT_EQ(Shell("./strider run m.onnx -i y.npy -o z.npy").exit_code, 0);
  EXPECT_THAT(Values("z.npy"), ElementsAre(2048, 2052, -1638 * 0x1p-14F));
}

TEST_F(OnnxFilesTest, InfoDescribesAFileThatCannotLoad) {
  WriteModel(R"(
    ir_version: 8  producer_name: "maker"  producer_version: "1.2"
    opset_import { domain: "example" version: 3 }
    metadata_props { key: "labels" value: "cat\n\033\"dog\"\377" }
    functions { name: "Twice" input: "a" output: "c"
      node { op_type: "Relu" input: "a" output: "b" }
      node { op_type: "Relu" input: "b" output: "c" } }
    graph {
      input { name: "x" type { tensor_type { elem_type: 10 shape {
        dim { dim_param: "batch" } dim { dim_value: 3 } dim {} } } } }
      input { name: "d" type { tensor_type { elem_type: 11 shape {} } } }
      input { name: "w" type { tensor_type { elem_type: 16 } } }
      initializer { name: "w" data_type: 16 int32_data: 0 }
      node { op_type: "Twice" input: "x" output: "t" }
      node { op_type: "Add" input: ["t", "w"] output: "u" }
      node { op_type: "Repeat" domain: "example" output: "y" attribute { name: "body" g {
        node { op_type: "Twice" input: "u" output: "v" }
        node { op_type: "Mystery" input: "v" output: "o" }
        output { name: "o" } } } }
      output { name: "y" type { sequence_type {} } }
      output { name: "t" }
    })");
  EXPECT_EQ(Info("m.onnx"), Json::parse(Contents("data/info_v1.json")));
  EXPECT_THAT(
      Text("info m.onnx"),
      AllOf(HasSubstr("Producer: maker 1.2\nIR version: 8\nOpsets: ai.onnx 17, "
                      "example 3\n"),
            ContainsRegex("x +float16 +batch x 3 x \\?"),
            ContainsRegex("Relu +4\n"),
            HasSubstr("  Add (element type bfloat16)\n  Mystery\n"),
            Not(HasSubstr("\033")), EndsWith("Strider cannot run it.\n")));
}

TEST_F(OnnxFilesTest, InfoChecksFormsOnceItHasShapes) {
  WriteLayer("Relu", 1, "attribute { name: 'twist' i: 1 }");
  EXPECT_EQ(Info("m.onnx")["runs"], nullptr);
  EXPECT_THAT(Text("info m.onnx"), HasSubstr("not checked without -i"));
  const Json checked = Info("m.onnx -i 2x3");
  EXPECT_EQ(checked["runs"], false);
  EXPECT_EQ(checked["unsupported"][0], "Relu (attribute 'twist')");
  WriteLayer("Softmax", 1, "attribute { name: 'axis' i: 2 }");
  EXPECT_THAT(Info("m.onnx -i 2x3")["errors"].dump(), HasSubstr("Softmax"));
  EXPECT_EQ(Info("m.onnx -i 2x3x4")["runs"], true);
  EXPECT_EQ(Info("data/unknown.onnx")["forms_checked"], false);
  ExpectRefusal("info data/pair.onnx -i 1x3 -i 1x2", "is 1x3");
  ExpectRefusal("info data/pair.onnx --format csv", "table or json");
  ExpectRefusal("info data/info_v1.json", "not an ONNX model");
  ExpectRefusal("info nas_ops", "group");
}

TEST_F(OnnxFilesTest, InfoNeedsNoWeightsAndShortensOnlyText) {
  const std::string words(5000, 'w');
  WriteModel("metadata_props { key: 'words' value: '" + words + R"(' }
    graph {
      initializer { name: "w" data_type: 1 data_location: EXTERNAL
                    external_data { key: "location" value: "lost" } }
      node { op_type: "Mystery" input: "w" output: "y" } output { name: "y" } })");
  EXPECT_EQ(Info("m.onnx")["metadata"]["words"], words);
  EXPECT_THAT(Text("info m.onnx"), AllOf(HasSubstr("w... (5000 bytes)\n"),
                                         HasSubstr("'lost' is missing"),
                                         HasSubstr("operators:\n  Mystery\n")));
}

TEST_F(OnnxFilesTest, InfoDescribesABuiltInModel) {
  const Json info = Info("resnet18 -i 2x3x64x64");
  EXPECT_EQ(info["operators"]["Conv"], 20);
  EXPECT_EQ(info["outputs"][0]["checked_at"], Json({2, 1000}));
  EXPECT_EQ(info["outputs"][0]["type"], "float32");
  EXPECT_THAT(Text("info resnet18"), EndsWith("Strider can run it.\n"));
}

}  // namespace
}  // namespace strider::test
