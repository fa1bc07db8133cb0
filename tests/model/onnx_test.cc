// Files that are wrong, are encoded unusually, or hold what Strider lacks.

#include "strider/model/onnx/onnx.h"

#include <bit>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "google/protobuf/text_format.h"
#include "strider/model/executor.h"
#include "strider/model/graph/graph.h"
#include "strider/model/profile.h"
#include "strider/tests/model/onnx_schema.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::model {
namespace {

namespace fs = std::filesystem;
using test::Fails;
using testing::ElementsAre;
using testing::HasSubstr;

// A length-delimited field, for encodings that protobuf reads but never writes.
std::string Field(int number, const std::string& bytes) {
  proto::OperatorSetIdProto holder;
  holder.mutable_unknown_fields()->AddLengthDelimited(number, bytes);
  return holder.SerializeAsString();
}

std::vector<std::string> Names(const Graph& graph,
                               const std::vector<ValueId>& ids) {
  std::vector<std::string> names;
  names.reserve(ids.size());
  for (const ValueId id : ids)
    names.push_back(id == kNoValue ? "" : graph.values[id].name);
  return names;
}

const Graph& SubgraphOf(const Node& node, const char* name) {
  return *std::get<Subgraph>(node.attributes.at(name));
}

class OnnxTest : public testing::Test {
 protected:
  // y = x + w, with 300 elements each.
  OnnxTest() {
    fs::remove_all(folder);
    fs::create_directories(folder);
    file.add_opset_import()->set_version(17);
    Describe(*graph.add_input(), "x", {300});
    graph.add_output()->set_name("y");
    AddNode("Add", {"x", "w"}, "y");
    weights.set_name("w");
    weights.set_data_type(proto::TensorProto::FLOAT);
    weights.add_dims(300);
    const std::vector<float> twos(300, 2);
    weights.set_raw_data(twos.data(), 1200);
  }

  static void Describe(proto::ValueInfoProto& value, const char* name,
                       const Shape& shape) {
    value.set_name(name);
    auto& type = *value.mutable_type()->mutable_tensor_type();
    type.set_elem_type(proto::TensorProto::FLOAT);
    for (const int64_t size : shape.dims()) {
      type.mutable_shape()->add_dim()->set_dim_value(size);
    }
  }

  proto::NodeProto& AddNode(const char* op,
                            const std::vector<std::string>& inputs,
                            const std::string& output) {
    proto::NodeProto& node = *graph.add_node();
    node.set_op_type(op);
    for (const std::string& input : inputs) node.add_input(input);
    node.add_output(output);
    return node;
  }

  void SetExternal(const char* key, const std::string& value) {
    weights.set_data_location(proto::TensorProto::EXTERNAL);
    auto& entry = *weights.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }

  std::string Write(const std::string& name, const std::string& bytes) const {
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return folder / name;
  }

  absl::StatusOr<Model> Load() const {
    return LoadOnnx(Write("model.onnx", file.SerializeAsString()));
  }

  // Files that are joined are one file, with the fields of both.
  absl::StatusOr<Model> LoadWith(const std::string& more) const {
    return LoadOnnx(Write("model.onnx", file.SerializeAsString() + more));
  }

  // Adds what `text` has, in protobuf's text format.
  static void Merge(const std::string& text, google::protobuf::Message& to) {
    ASSERT_TRUE(google::protobuf::TextFormat::MergeFromString(text, &to));
  }

  proto::FunctionProto& AddFunction(const std::string& name,
                                    const std::string& text) {
    proto::FunctionProto& function = *file.add_functions();
    function.set_name(name);
    Merge(text, function);
    return function;
  }

  Graph Imported() const { return ModelAccess::GraphOf(Load().value()); }

  // The last element of the output, for an input of ones.
  absl::StatusOr<float> Answer(const absl::StatusOr<Model>& model) {
    STRIDER_RETURN_IF_ERROR(model.status());
    const std::vector<float> ones(300, 1);
    STRIDER_ASSIGN_OR_RETURN(const std::vector<Tensor> out,
                             RunModel(*model, context, {{ones.data(), {300}}}));
    return out[0].elements<float>().back();
  }

  const fs::path folder = fs::path(testing::TempDir()) / "models";
  Context context = Context::Create({.threads = 1}).value();
  proto::ModelProto file;
  proto::GraphProto& graph = *file.mutable_graph();
  proto::TensorProto& weights = *graph.add_initializer();
};

TEST_F(OnnxTest, RefusesWhatIsNoModel) {
  EXPECT_TRUE(
      Fails(LoadOnnx(folder / "absent.onnx"), "absent.onnx", "No such"));
  EXPECT_TRUE(Fails(LoadOnnx(folder), "not a regular file"));
  EXPECT_TRUE(Fails(LoadOnnx(Write("a.onnx", "PK\3\4 zip")), "not an ONNX"));
  const std::string bytes = file.SerializeAsString();
  for (size_t size = 0; size < bytes.size(); ++size) {
    ASSERT_TRUE(Fails(LoadOnnx(Write("cut.onnx", bytes.substr(0, size))),
                      "cut.onnx", "truncated"))
        << size;
  }
  EXPECT_EQ(Answer(Load()).value(), 3);
}

TEST_F(OnnxTest, AnInt8ConvolutionCostsWhatAFloatOneDoes) {
  graph.Clear();
  Describe(*graph.add_input(), "x", {1, 4, 8, 8});
  graph.mutable_input(0)->mutable_type()->mutable_tensor_type()->set_elem_type(
      proto::TensorProto::UINT8);
  graph.add_output()->set_name("y");
  const auto constant = [&](const char* name, int type, const Shape& shape,
                            int64_t element_bytes) {
    proto::TensorProto& tensor = *graph.add_initializer();

    tensor.set_name(name);
    tensor.set_data_type(type);
    for (const int64_t size : shape.dims()) tensor.add_dims(size);
    tensor.set_raw_data(std::string(shape.num_elements() * element_bytes, 1));
  };
  constant("s", proto::TensorProto::FLOAT, {}, 4);
  constant("z", proto::TensorProto::UINT8, {}, 1);
  constant("w", proto::TensorProto::INT8, {6, 4, 3, 3}, 1);
  constant("ws", proto::TensorProto::FLOAT, {6}, 4);
  constant("wz", proto::TensorProto::INT8, {6}, 1);
  constant("b", proto::TensorProto::INT32, {6}, 4);
  AddNode("QLinearConv", {"x", "s", "z", "w", "ws", "wz", "s", "z", "b"}, "y");
  ASSERT_OK_AND_ASSIGN(const Model model, Load());
  ASSERT_OK_AND_ASSIGN(const Profile profile, CountModel(model));
  EXPECT_EQ(profile.total.macs, 7776);
  EXPECT_EQ(profile.total.flops, 15552);
  EXPECT_EQ(profile.total.params, 222);
  EXPECT_EQ(profile.total.unknown_layers, 0);
  // The product of its scales of 2.4e-38 is no float, so it runs in float.
  ASSERT_OK_AND_ASSIGN(const Profile timed,
                       TimeModel(model, context, {}, {0, 1}));
  EXPECT_THAT(timed.layers[0].measured->kernel, testing::Not(HasSubstr("_i8")));
}

TEST_F(OnnxTest, NoDamagedByteCrashesIt) {
  const std::string bytes = file.SerializeAsString();
  const size_t data = bytes.find(weights.raw_data());
  int refused = 0;
  for (size_t i = 0; i < bytes.size(); i += i == data ? 1200 : 1) {
    for (const char flip : {'\x01', '\x08', '\x80'}) {
      std::string damaged = bytes;
      damaged[i] ^= flip;
      const absl::Status status =
          Answer(LoadOnnx(Write("damaged.onnx", damaged))).status();
      refused += status.ok() ? 0 : 1;
      EXPECT_EQ(status.message().find('\n'), std::string::npos);
    }
  }
  EXPECT_GT(refused, 100);
}

TEST_F(OnnxTest, SortsNodesAndRefusesACycle) {
  graph.mutable_node(0)->set_input(0, "later");
  EXPECT_TRUE(Fails(Load(), "'later' is used but never defined"));
  proto::NodeProto& later = AddNode("Neg", {"x"}, "later");
  EXPECT_EQ(Answer(Load()).value(), 1);
  later.set_input(0, "y");
  EXPECT_TRUE(Fails(Load(), "cycle"));
  later.set_output(0, "y");
  EXPECT_TRUE(Fails(Load(), "'y' is defined twice"));
}

TEST_F(OnnxTest, RefusesWeightsThatDoNotFitTheirShape) {
  weights.set_dims(0, 301);
  EXPECT_TRUE(Fails(Load(), "'w'", "1200 bytes", "needs 1204"));
  weights.clear_raw_data();
  weights.add_float_data(1);
  EXPECT_TRUE(Fails(Load(), "'w'", "4 bytes", "needs 1204"));
  weights.add_dims(int64_t{1} << 60);
  EXPECT_TRUE(Fails(Load(), "'w'"));
}

TEST_F(OnnxTest, ReadsExternalDataOnlyForARun) {
  const std::string data = "skipped!" + weights.raw_data();
  weights.clear_raw_data();
  SetExternal("location", "w.data");
  SetExternal("offset", "8");
  EXPECT_TRUE(Fails(Load(), "'w.data' is missing"));
  Write("w.data", data.substr(1));
  EXPECT_TRUE(Fails(Load(), "1200 bytes at offset 8", "only 1207"));
  Write("w.data", data);
  ASSERT_OK_AND_ASSIGN(const Model model, Load());
  EXPECT_EQ(Answer(model).value(), 3);
  fs::remove(folder / "w.data");
  EXPECT_EQ(CountModel(model).value().total.params, 300);
  EXPECT_TRUE(Fails(Answer(model), "cannot read weights", "w.data"));
}

TEST_F(OnnxTest, ExternalDataStaysInTheFolder) {
  const std::string outside = Write("../outside.data", weights.raw_data());
  fs::create_symlink(outside, folder / "link.data");
  for (const std::string& location :
       {outside, std::string("../outside.data"),
        std::string("a/../../outside.data"), std::string("link.data")}) {
    SetExternal("location", location);
    EXPECT_TRUE(Fails(Load(), "outside the model's folder")) << location;
  }
}

TEST_F(OnnxTest, RefusesAShapeTooLargeForMemory) {
  graph.clear_input();
  Describe(*graph.add_input(), "x", {int64_t{1} << 40, 300});
  ASSERT_OK_AND_ASSIGN(const Model model, Load());
  EXPECT_OK(CountModel(model));
  EXPECT_TRUE(Fails(Executor::Create(model, context), "GiB of memory"));
}

TEST_F(OnnxTest, FlagsUnknownOperatorsAndNamesThemAll) {
  AddNode("Mystery", {"y", "w"}, "a").set_domain("com.example");
  AddNode("Relu", {"a"}, "b");
  AddNode("Det", {"b"}, "c");
  Describe(*graph.add_value_info(), "c", {300});
  AddNode("Relu", {"c"}, "d");
  AddNode("Relu", {"d"}, "e").add_attribute()->set_name("twist");
  ASSERT_OK_AND_ASSIGN(const Model model, Load());
  ASSERT_OK_AND_ASSIGN(const Profile profile, CountModel(model));
  std::vector<int64_t> unknown;
  unknown.reserve(profile.layers.size());
  for (const Row& row : profile.layers) unknown.push_back(row.unknown_layers);
  EXPECT_THAT(unknown, ElementsAre(0, 1, 1, 1, 0, 1));
  EXPECT_EQ(profile.layers[1].params, 300);
  EXPECT_THAT(profile.layers[1].out_shapes, ElementsAre(std::nullopt));
  EXPECT_EQ(profile.total.unknown_layers, 4);
  EXPECT_EQ(profile.total.flops, 600);
  const char* names = "Det, Relu (attribute 'twist'), com.example.Mystery";
  EXPECT_THAT(profile.notices, ElementsAre(HasSubstr(names)));
  EXPECT_TRUE(Fails(Answer(model), names));
}

TEST_F(OnnxTest, AnAliasOfAWeightIsThatWeight) {
  AddNode("Identity", {"w"}, "alias");
  AddNode("Mul", {"y", "alias"}, "z");
  graph.mutable_output(0)->set_name("z");
  ASSERT_OK_AND_ASSIGN(const Profile profile, CountModel(Load().value()));
  ASSERT_EQ(profile.layers.size(), 2U);
  EXPECT_EQ(profile.layers[1].params, 300);
  EXPECT_EQ(profile.total.params, 300);
  EXPECT_EQ(Answer(Load()).value(), 6);
}

// Folded without a limit, this would take 2^100 steps.
TEST_F(OnnxTest, FoldsConstantsInLinearTime) {
  std::string last = "w";
  for (int i = 0; i < 100; ++i) {
    AddNode("Add", {last, last}, absl::StrCat(i));
    last = absl::StrCat(i);
  }
  graph.mutable_node(0)->set_input(1, last);
  EXPECT_EQ(Answer(Load()).value(), 0x1p101F);
}

TEST_F(OnnxTest, ReadsNumbersPackedOrNotAndInSeveralRuns) {
  weights.clear_raw_data();
  weights.clear_dims();
  for (int i = 0; i < 298; ++i) weights.add_float_data(2);
  // Of the two, protobuf packs only the floats. These do the opposite.
  weights.mutable_unknown_fields()->AddLengthDelimited(1, "\x01\xAC\x02");
  weights.mutable_unknown_fields()->AddFixed32(4, std::bit_cast<uint32_t>(5.F));
  EXPECT_TRUE(Fails(Load(), "1196 bytes", "needs 1200"));
  weights.mutable_unknown_fields()->AddFixed32(4, std::bit_cast<uint32_t>(7.F));
  ASSERT_OK_AND_ASSIGN(const Profile profile, CountModel(Load().value()));
  EXPECT_THAT(profile.layers[0].out_shapes, ElementsAre(Shape{1, 300}));
  EXPECT_EQ(Answer(Load()).value(), 8);
}

TEST_F(OnnxTest, TheLastValueCountsAndMessagesMerge) {
  const proto::NodeProto add = graph.node(0);
  const proto::ValueInfoProto x = graph.input(0);
  graph.clear_node();
  graph.clear_input();
  // Its type comes in two parts, and the last of an axis's oneof is a size.
  const std::string axis = Field(2, "n") + "\x08\xAC\x02";
  const std::string input = Field(1, "x") + Field(2, Field(1, "\x08\x01")) +
                            Field(2, Field(1, Field(2, Field(1, axis))));
  const std::string node = add.SerializeAsString() + Field(4, "Sub");
  ASSERT_OK_AND_ASSIGN(const Model model, LoadWith(Field(7, Field(11, input)) +
                                                   Field(7, Field(1, node))));
  EXPECT_EQ(Answer(model).value(), -1);
  EXPECT_TRUE(Fails(CountModel(model, {{Shape{1}}}), "300"));
  *graph.add_node() = add;
  EXPECT_TRUE(Fails(LoadWith(Field(7, Field(11, x.SerializeAsString() +
                                                    Field(2, Field(4, ""))))),
                    "a type other than tensor"));
}

TEST_F(OnnxTest, AFieldOfTheWrongWireTypeIsUnknown) {
  file.mutable_unknown_fields()->AddVarint(7, 1);
  file.mutable_opset_import(0)->mutable_unknown_fields()->AddLengthDelimited(
      2, "\x63");
  graph.mutable_unknown_fields()->AddFixed64(1, 1);
  graph.mutable_node(0)->mutable_unknown_fields()->AddVarint(1, 1);
  graph.mutable_node(0)->mutable_unknown_fields()->AddFixed32(4, 1);
  weights.mutable_unknown_fields()->AddFixed32(1, 1);
  weights.mutable_unknown_fields()->AddVarint(9, 1);
  EXPECT_EQ(Answer(Load()).value(), 3);
}

TEST_F(OnnxTest, FindsDamageWithinAnyFieldThatItReadsOrCarries) {
  for (const std::string& damage : {
           Field(14, "\x0A\x05key"),                  // Metadata.
           Field(7, Field(1, Field(9, "\x0A"))),      // A node's.
           Field(7, Field(5, Field(1, "\x80"))),      // Packed sizes.
           Field(7, Field(5, Field(4, "12345"))),     // Packed floats.
           std::string("\x32\x81\x80\x80\x80\x10!"),  // 2^32 + 1 bytes.
       }) {
    EXPECT_TRUE(Fails(LoadWith(damage), "not an ONNX model"));
  }
}

TEST_F(OnnxTest, ReadsEveryFormOfAConstant) {
  graph.clear_initializer();
  proto::AttributeProto& value = *AddNode("Constant", {}, "c").add_attribute();
  proto::AttributeProto& to = *AddNode("Cast", {"c"}, "w").add_attribute();
  to.set_name("to");
  to.set_i(proto::TensorProto::FLOAT);
  const auto answer = [&](const char* name) {
    value.set_name(name);
    absl::StatusOr<float> result = Answer(Load());
    value.Clear();
    return result;
  };
  value.set_f(0.5);
  EXPECT_EQ(answer("value_float").value(), 1.5);
  value.set_i(-4);
  EXPECT_EQ(answer("value_int").value(), -3);
  for (int i = 0; i < 300; ++i) value.add_floats(static_cast<float>(i));
  EXPECT_EQ(answer("value_floats").value(), 300);
  for (int i = 0; i < 300; ++i) value.add_ints(-i);
  EXPECT_EQ(answer("value_ints").value(), -298);
  value.set_s("text");
  EXPECT_TRUE(Fails(answer("value_string"), "element type string"));
}

TEST_F(OnnxTest, LeavesLargeWeightsInTheFileAndSurvivesItsLoss) {
  const auto expect_in_file = [&] {
    ASSERT_OK_AND_ASSIGN(const Model model, Load());
    EXPECT_EQ(Answer(model).value(), 3);
    fs::resize_file(folder / "model.onnx", 0);
    EXPECT_OK(CountModel(model));
    EXPECT_TRUE(Fails(Answer(model), "cannot read weights", "model.onnx"));
  };
  expect_in_file();
  weights.clear_raw_data();
  for (int i = 0; i < 300; ++i) weights.add_float_data(2);
  expect_in_file();
  *AddNode("Constant", {}, "w").add_attribute()->mutable_t() = weights;
  graph.clear_initializer();
  expect_in_file();
}

TEST_F(OnnxTest, AModelOutlivesTheNameOfItsFile) {
  ASSERT_OK_AND_ASSIGN(const Model model, Load());
  fs::rename(Write("other", std::string(4096, 0)), folder / "model.onnx");
  EXPECT_EQ(Answer(model).value(), 3);
  fs::remove(folder / "model.onnx");
  EXPECT_EQ(Answer(model).value(), 3);
}

TEST_F(OnnxTest, AskingForItsShapeDoesNotMakeATensorAModulesOutput) {
  graph.clear_node();
  AddNode("Add", {"x", "w"}, "t").set_name("/block/Add");
  AddNode("Shape", {"t"}, "size").set_name("/block/Shape");
  AddNode("Reshape", {"t", "size"}, "y").set_name("/block/Reshape");
  ASSERT_OK_AND_ASSIGN(const Profile profile,
                       CountModel(Load().value(), {.depth = 1}));
  EXPECT_THAT(profile.layers.at(0).out_shapes, ElementsAre(Shape{300}));
}

TEST_F(OnnxTest, ReadsAnyOpsetAndNoticesOneThatItDoesNotKnow) {
  file.set_ir_version(99);
  for (const int opset : {1, 22, 29, 30}) {
    file.mutable_opset_import(0)->set_version(opset);
    EXPECT_EQ(Answer(Load()).value(), 3);
    EXPECT_EQ(Imported().nodes[0].opset, opset);
    EXPECT_EQ(Imported().notices.size(), opset == 30 ? 1U : 0U);
  }
  EXPECT_THAT(Imported().notices, ElementsAre(HasSubstr("Opset 30 is newer")));
  file.mutable_opset_import(0)->set_version(-1);
  EXPECT_TRUE(Fails(Load(), "opset is -1"));
}

TEST_F(OnnxTest, ReadsTheAttributesOfTheFirstOpset) {
  file.mutable_opset_import(0)->set_version(1);
  Merge(R"(attribute { name: "consumed_inputs" ints: [0, 0] })",
        *graph.mutable_node(0));
  Merge(R"(attribute { name: "to" s: "FLOAT" })", AddNode("Cast", {"y"}, "z"));
  graph.mutable_output(0)->set_name("z");
  EXPECT_EQ(Answer(Load()).value(), 3);
}

TEST_F(OnnxTest, WidensFloat16AndNarrowsDoubles) {
  weights.set_data_type(proto::TensorProto::FLOAT16);
  weights.clear_raw_data();
  for (int i = 0; i < 300; ++i) weights.add_int32_data(0xC100);  // -2.5
  EXPECT_EQ(Answer(Load()).value(), -1.5);
  EXPECT_THAT(Imported().notices,
              ElementsAre(HasSubstr("float16 is computed in float32")));
  weights.set_dims(0, 2);
  weights.add_dims(300);
  const std::vector<uint16_t> halves(600, 0x3400);  // 0.25
  weights.set_raw_data(halves.data(), 1200);
  ASSERT_OK_AND_ASSIGN(const Model model, Load());
  EXPECT_EQ(Answer(model).value(), 1.25);
  fs::resize_file(folder / "model.onnx", 0);
  EXPECT_TRUE(Fails(Answer(model), "cannot read weights"));

  weights.set_data_type(proto::TensorProto::DOUBLE);
  EXPECT_TRUE(Fails(Load(), "1200 bytes", "double 2x300 needs 4800"));
  weights.clear_raw_data();
  for (int i = 0; i < 600; ++i) weights.add_double_data(i);
  EXPECT_EQ(Answer(Load()).value(), 600);
  EXPECT_THAT(Imported().notices, ElementsAre(HasSubstr("doubles")));
}

TEST_F(OnnxTest, AFloat16ConvolutionBetweenCastsRunsAndIsCounted) {
  graph.Clear();
  Describe(*graph.add_input(), "x", {1, 3, 8, 8});
  Merge(R"(
    node { op_type: "Cast" input: "x" output: "h" attribute { name: "to" i: 10 } }
    node { op_type: "Conv" input: ["h", "w"] output: "c" }
    node { op_type: "Cast" input: "c" output: "y" attribute { name: "to" i: 1 } }
    initializer { name: "w" data_type: 10 dims: [4, 3, 3, 3] }
    value_info { name: "y" type { tensor_type { elem_type: 10 } } }
    output { name: "y" type { tensor_type { elem_type: 1 } } })",
        graph);
  for (int i = 0; i < 108; ++i)
    graph.mutable_initializer(0)->add_int32_data(0x3800);  // 0.5
  ASSERT_OK_AND_ASSIGN(const Model model, Load());
  EXPECT_EQ(CountModel(model).value().total.macs, 3888);
  const std::vector<float> ones(192, 1);
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> out,
                       RunModel(model, context, {{ones.data(), {1, 3, 8, 8}}}));
  EXPECT_THAT(out[0].elements<float>(), testing::Each(13.5));
  const Graph& read = ModelAccess::GraphOf(model);
  EXPECT_FALSE(read.values[read.outputs[0].value].declared->is_float16);
}

TEST_F(OnnxTest, BooleansAreZeroOrOne) {
  Merge(R"(initializer { name: "a" data_type: 9 dims: 3 raw_data: "\2\0\1" }
           initializer { name: "b" data_type: 9 dims: 3 int32_data: [256, 0, 1] })",
        graph);
  for (const int id : {1, 2}) {
    ASSERT_OK_AND_ASSIGN(const Tensor tensor,
                         Imported().values[id].constant->Load());
    EXPECT_EQ(tensor.dtype(), DType::kBool);
    EXPECT_EQ(
        std::string(static_cast<const char*>(tensor.view().raw_data()), 3),
        std::string("\1\0\1", 3));
  }
}

TEST_F(OnnxTest, RefusesTypesByNameAndTogetherWithOperators) {
  AddNode("Mystery", {"x"}, "m");
  Merge("type { tensor_type { elem_type: 11 } }", *graph.mutable_output(0));
  ASSERT_OK_AND_ASSIGN(const Model model, Load());
  EXPECT_TRUE(Fails(Answer(model),
                    "Add (output 'y' has element type double), Mystery"));
  Merge(R"(input { name: "d" type { tensor_type { elem_type: 11 } } }
           input { name: "b" type { tensor_type { elem_type: 16 } } })",
        graph);
  EXPECT_TRUE(absl::IsUnimplemented(Load().status()));
  EXPECT_TRUE(Fails(Load(), "'d' is unsupported: element type double",
                    "'b' is unsupported: element type bfloat16", "Mystery"));
}

TEST_F(OnnxTest, MakesSparseTensorsDense) {
  graph.clear_initializer();
  proto::SparseTensorProto& sparse = *graph.add_sparse_initializer();
  Merge(R"(values { name: "w" data_type: 1 dims: 2 float_data: [4, 7] }
           indices { data_type: 7 dims: 2 int64_data: [3, 599] }
           dims: [2, 300])",
        sparse);
  EXPECT_EQ(Answer(Load()).value(), 8);
  sparse.mutable_indices()->set_int64_data(1, 598);
  EXPECT_EQ(Answer(Load()).value(), 1);
  sparse.mutable_indices()->set_int64_data(1, 600);
  EXPECT_TRUE(Fails(Answer(Load()), "sparse tensor is 600", "599"));
  sparse.clear_indices();
  Merge("indices { data_type: 7 dims: 4 int64_data: [0, 3, 1, 299] }", sparse);
  EXPECT_TRUE(Fails(Load(), "'w'", "indices of 4"));
  sparse.mutable_indices()->set_dims(0, 2);
  sparse.mutable_indices()->add_dims(2);
  *AddNode("Constant", {}, "w").add_attribute()->mutable_sparse_tensor() =
      sparse;
  graph.clear_sparse_initializer();
  EXPECT_EQ(Answer(Load()).value(), 8);
}

TEST_F(OnnxTest, ReadsListsOfFloatsAndStrings) {
  Merge(R"(attribute { name: "f" floats: [1.5, 2] }
           attribute { name: "none" type: FLOATS }
           attribute { name: "s" strings: ["a", ""] })",
        *graph.mutable_node(0));
  const Attributes read = Imported().nodes[0].attributes;
  EXPECT_THAT(std::get<std::vector<float>>(read.at("f")), ElementsAre(1.5, 2));
  EXPECT_THAT(std::get<std::vector<float>>(read.at("none")), ElementsAre());
  EXPECT_THAT(std::get<std::vector<std::string>>(read.at("s")),
              ElementsAre("a", ""));
}

TEST_F(OnnxTest, SubgraphsCaptureWhatTheyReadFromOutside) {
  Merge(R"(node { op_type: "Loop" output: "l" attribute { name: "body" g {
    input { name: "i" } input { name: "go" } output { name: "go" }
    output { name: "r" type { tensor_type { elem_type: 1 } } }
    node { op_type: "If" input: "go" output: "r"
      attribute { name: "then_branch" g { output { name: "later" } } }
      attribute { name: "else_branch" g {
        initializer { name: "x" data_type: 1 float_data: 1 }
        node { op_type: "Add" input: ["t", "w"] output: "e" }
        node { op_type: "Mul" input: ["x", "i"] output: "t" }
        output { name: "e" } } } } } } })",
        graph);
  EXPECT_TRUE(Fails(Load(), "'then_branch'", "'later' is used but never"));
  AddNode("Neg", {"x"}, "later");
  const Graph read = Imported();
  const Node& loop = read.nodes.back();
  EXPECT_THAT(Names(read, loop.inputs), ElementsAre("", "", "w", "later"));
  EXPECT_EQ(loop.captures, 2);
  const Graph& body = SubgraphOf(loop, "body");
  EXPECT_THAT(Names(body, body.inputs), ElementsAre("i", "go", "w", "later"));
  EXPECT_TRUE(body.values[body.outputs[1].value].declared);
  const Node& choice = body.nodes[0];
  EXPECT_THAT(Names(body, choice.inputs), ElementsAre("go", "i", "w", "later"));
  EXPECT_EQ(choice.captures, 3);
  for (const char* name : {"then_branch", "else_branch"}) {
    const Graph& branch = SubgraphOf(choice, name);
    EXPECT_THAT(Names(branch, branch.inputs), ElementsAre("i", "w", "later"));
  }
  EXPECT_EQ(SubgraphOf(choice, "else_branch").nodes[0].op, "Mul");
  graph.mutable_node(2)->set_input(0, "l");
  EXPECT_TRUE(Fails(Load(), "cycle"));
}

TEST_F(OnnxTest, InlinesFunctionsWithTheirArgumentsAndOverloads) {
  // a * k, clipped if a bound is given. It also returns `a`, and b again.
  proto::FunctionProto& scale = AddFunction("Scale", R"(
    domain: "f" input: ["a", "top"] output: ["b", "a", "b"]
    opset_import { version: 13 }
    node { op_type: "Constant" output: "k" attribute { name: "value_float" ref_attr_name: "by" } }
    node { op_type: "Mul" input: ["a", "k"] output: "w" }
    node { op_type: "Clip" input: ["w", "", "top"] output: "b" })");
  proto::AttributeProto fallback;
  Merge(R"(name: "by" f: 10)", fallback);
  scale.mutable_unknown_fields()->AddLengthDelimited(
      11, fallback.SerializeAsString());
  AddFunction(
      "Scale",
      R"(domain: "f" input: "a" output: "b" node { op_type: "Neg" input: "a" output: "b" })")
      .mutable_unknown_fields()
      ->AddLengthDelimited(13, "negative");
  AddFunction("Outer", R"(domain: "f" input: ["p", "q"] output: "r"
    node { op_type: "Scale" domain: "f" input: ["p", "q"] output: ["", "same", "t"]
           attribute { name: "by" ref_attr_name: "factor" } }
    node { op_type: "Add" input: ["t", "same"] output: "r" })");
  Merge(R"(initializer { name: "top" data_type: 1 float_data: 4 })", graph);
  graph.mutable_output(0)->set_name("z");
  proto::NodeProto& call = AddNode("Outer", {"y"}, "z");
  call.set_domain("f");
  EXPECT_EQ(Answer(Load()).value(), 33);
  Merge(R"(attribute { name: "factor" f: 2 })", call);
  EXPECT_EQ(Answer(Load()).value(), 9);
  call.add_input("top");
  EXPECT_EQ(Answer(Load()).value(), 7);
  call.set_op_type("Scale");
  EXPECT_EQ(Answer(Load()).value(), 4);
  EXPECT_EQ(Imported().nodes.back().opset, 13);
  call.mutable_unknown_fields()->AddLengthDelimited(8, "negative");
  EXPECT_TRUE(Fails(Load(), "function 'Scale'", "called with 2 inputs"));
  call.mutable_input()->RemoveLast();
  EXPECT_EQ(Answer(Load()).value(), -3);
}

TEST_F(OnnxTest, FunctionsAndSubgraphsNestEitherWay) {
  AddFunction("Leak", R"(input: "a" output: "b"
    node { op_type: "LeakyRelu" input: "a" output: "b" attribute { name: "alpha" ref_attr_name: "slope" } })");
  AddFunction("Maybe", R"(input: ["c", "v"] output: "r"
    node { op_type: "If" input: "c" output: "r" attribute { name: "then_branch" g {
      node { op_type: "Leak" input: "v" output: "o" attribute { name: "slope" ref_attr_name: "s" } }
      output { name: "o" } } } })");
  Merge(R"(attribute { name: "s" f: 0.5 })", AddNode("Maybe", {"x", "y"}, "z"));
  const Graph read = Imported();
  EXPECT_THAT(Names(read, read.nodes[1].inputs), ElementsAre("x", "y"));
  const Graph& branch = SubgraphOf(read.nodes[1], "then_branch");
  EXPECT_EQ(branch.nodes.at(0).inputs, branch.inputs);
  EXPECT_EQ(std::get<float>(branch.nodes[0].attributes.at("alpha")), 0.5);
}

TEST_F(OnnxTest, ACallIsAModule) {
  graph.Clear();
  Describe(*graph.add_input(), "x", {1, 1, 2, 2});
  AddFunction("Block", R"(input: ["a", "w"] output: "c"
    node { op_type: "Conv" name: "Conv_0" input: ["a", "w"] output: "b" }
    node { op_type: "Relu" name: "Relu_1" input: "b" output: "c" })");
  Merge(R"(
    initializer { name: "stem.conv.weight" data_type: 1 dims: [1, 1, 1, 1] float_data: -1 }
    initializer { name: "blocks.0.conv.weight" data_type: 1 dims: [1, 1, 1, 1] float_data: 2 }
    initializer { name: "w" data_type: 1 dims: [1, 1, 1, 1] float_data: 3 }
    node { op_type: "Block" name: "/stem/act/Block" input: ["x", "stem.conv.weight"] output: "a" }
    node { op_type: "Block" name: "Block_7" input: ["a", "blocks.0.conv.weight"] output: "b" }
    node { op_type: "Block" name: "head" input: ["b", "w"] output: "y" }
    output { name: "y" })",
        graph);
  ASSERT_OK_AND_ASSIGN(const Model model, Load());
  std::string names;
  ASSERT_OK_AND_ASSIGN(const Profile profile, CountModel(model));
  for (const Row& row : profile.layers) names += row.name + " ";
  EXPECT_EQ(
      names,
      "stem.conv stem.relu blocks.0.conv blocks.0.relu head.conv head.relu ");
  const float x[] = {1, -1, -2, 3};
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> out,
                       RunModel(model, context, {{x, {1, 1, 2, 2}}}));
  EXPECT_THAT(out[0].elements<float>(), ElementsAre(0, 6, 12, 0));
}

TEST_F(OnnxTest, RefusesFunctionsThatExpandWithoutMeasure) {
  // Each calls the next `times` times, and the last calls `last`.
  const auto chain = [&](int length, int times, const std::string& last) {
    file.clear_functions();
    for (int i = 0; i < length; ++i) {
      proto::FunctionProto& function = AddFunction(absl::StrCat("F", i), "");
      for (int j = 0; j < times; ++j) {
        function.add_node()->set_op_type(
            i + 1 < length ? absl::StrCat("F", i + 1) : last);
      }
    }
    return Load();
  };
  graph.add_node()->set_op_type("F0");
  EXPECT_TRUE(Fails(chain(3, 1, "F1"), "function 'F1' calls itself"));
  EXPECT_OK(chain(64, 1, "Neg"));
  EXPECT_TRUE(Fails(chain(65, 1, "Neg"), "65 deep", "limit of 64"));
  EXPECT_TRUE(Fails(chain(60, 2, "Neg"), "inlined", "limit of 1000000"));
  EXPECT_TRUE(Fails(chain(16, 2, std::string(4000, 'n')), "limit of 128 MiB"));
}

}  // namespace
}  // namespace strider::model
