// Each limit of docs/limits.md that no library's own test reaches, and small
// files that ask for much. All run with little memory to spare.

#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "strider/benchmarks/workloads/workload.h"
#include "strider/core/io/npz.h"
#include "strider/core/npy.h"
#include "strider/model/executor.h"
#include "strider/model/onnx/onnx.h"
#include "strider/model/profile.h"
#include "strider/model/quantize/labels/labels.h"
#include "strider/observers/state_json.h"
#include "strider/report/compare/compare.h"
#include "strider/tests/fuzz/files.h"
#include "strider/tests/model/onnx_schema.h"
#include "strider/tests/support/heap_counter.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::fuzz {
namespace {

using model::Model;
using test::Fails;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

std::string Repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

// It takes no room on the disk.
std::string FileOfZeros(int64_t bytes) {
  std::string path = WriteScratch("zeros", "");
  std::filesystem::resize_file(path, bytes);
  return path;
}

class LimitsTest : public testing::Test {
 protected:
  LimitsTest() {
    constexpr rlim_t kSpareBytes = 128 << 20;
    rlim_t pages = 0;
    EXPECT_TRUE(std::ifstream("/proc/self/statm") >> pages);
    EXPECT_EQ(getrlimit(RLIMIT_AS, &before_), 0);
    const rlimit cap = {pages * getpagesize() + kSpareBytes, before_.rlim_max};
    EXPECT_EQ(setrlimit(RLIMIT_AS, &cap), 0);
  }
  ~LimitsTest() override { setrlimit(RLIMIT_AS, &before_); }

 private:
  rlimit before_ = {};
};

TEST_F(LimitsTest, FilesThatAreTooLarge) {
  EXPECT_TRUE(Fails(model::LoadOnnx(FileOfZeros(int64_t{1} << 31)),
                    "2147483648 bytes", "under 2 GiB"));
  const std::string path = FileOfZeros((256 << 20) + 1);
  EXPECT_TRUE(Fails(LoadObserver(path), "268435457 bytes", "256 MiB"));
  EXPECT_TRUE(
      Fails(report::CompareFiles(path, path), "268435457 bytes", "256 MiB"));
  EXPECT_TRUE(Fails(bench::LoadWorkload(path), "over 16 MiB"));
}

TEST_F(LimitsTest, AModelThatCannotBeMapped) {
  EXPECT_TRUE(Fails(model::LoadOnnx(FileOfZeros(1 << 30)), "out of memory"));
}

TEST_F(LimitsTest, JsonThatIsNestedTooDeeply) {
  const std::string path = WriteScratch("deep.json", std::string(8 << 20, '['));
  EXPECT_TRUE(Fails(LoadObserver(path), "65 deep", "limit of 64"));
  EXPECT_TRUE(
      Fails(report::CompareFiles(path, path), "65 deep", "limit of 64"));
}

TEST_F(LimitsTest, ArraysThatClaimTooMuch) {
  const auto read = [](const std::string& shape) {
    std::string header =
        "{'descr': '<f4', 'fortran_order': False, 'shape': (" + shape + ")}";
    header.resize(255, ' ');
    return ReadNpy(WriteScratch(
        "array.npy", std::string("\x93NUMPY\1\0\xFF\0", 10) + header + "1234"));
  };
  EXPECT_OK(read(Repeated("1,", 64)));
  EXPECT_TRUE(Fails(read(Repeated("1,", 65)), "rank 65", "limit of 64"));
  EXPECT_TRUE(Fails(read("1000000000,"), "needs 4000000000 bytes"));
  EXPECT_TRUE(Fails(read("4294967296, 4294967296"), "limit of 2^56"));
  EXPECT_TRUE(
      Fails(ReadNpy(WriteScratch(
                "array.npy", std::string("\x93NUMPY\2\0\xFF\xFF\xFF\xFF", 12))),
            "4294967295 bytes", "limit of 1048576"));
}

TEST_F(LimitsTest, ArchivesThatClaimTooMuch) {
  for (const char* name : {"single", "compressed"}) {
    std::string bytes =
        ReadFixture(absl::StrCat("tests/model/samples/data/", name, ".npz"));
    // The size of the first member, in the archive's directory.
    bytes.replace(bytes.find("PK\1\2") + 24, 4, "\xFF\xFF\xFF\x7F");
    const std::string path = WriteScratch("arrays.npz", bytes);
    EXPECT_TRUE(Fails(
        internal::NpzArray::Open(path, internal::ReadNpzNames(path).value()[0]),
        "claims 2147483647 bytes"));
  }
}

TEST_F(LimitsTest, LabelsThatAreTooLarge) {
  const std::string path = FileOfZeros((64 << 20) + 1);
  EXPECT_TRUE(Fails(model::Classes::Read(path), "64 MiB"));
  EXPECT_TRUE(Fails(model::ReadLabelTable(path, {}, {}), "64 MiB"));
}

TEST_F(LimitsTest, RowsMayEndBeforeTheIgnoredColumnsOfAWideHeader) {
  const std::string header = "c,h,w,k,kh,kw" + std::string(200'000, ',') + "\n";
  ASSERT_OK_AND_ASSIGN(
      const bench::Workload workload,
      bench::ParseWorkload(header + Repeated("1,2,3,4,1,1\n", 20'000)));
  EXPECT_EQ(workload.layers.size(), 20'000U);
  EXPECT_EQ(workload.layers.back().k, 4);
}

// A model whose input is "x", of four floats.
class ModelLimitsTest : public LimitsTest {
 protected:
  ModelLimitsTest() {
    file.add_opset_import()->set_version(17);
    proto::ValueInfoProto& input = *graph.add_input();
    input.set_name("x");
    auto& type = *input.mutable_type()->mutable_tensor_type();
    type.set_elem_type(proto::TensorProto::FLOAT);
    type.mutable_shape()->add_dim()->set_dim_value(4);
  }

  std::string Op(const char* op, const std::vector<std::string>& inputs) {
    proto::NodeProto& node = *graph.add_node();
    node.set_op_type(op);
    for (const std::string& input : inputs) node.add_input(input);
    node.add_output(absl::StrCat("n", graph.node_size()));
    return node.output(0);
  }

  std::string Integers(const std::vector<int64_t>& values) {
    proto::TensorProto& tensor = *graph.add_initializer();
    tensor.set_name(absl::StrCat("c", graph.initializer_size()));
    tensor.set_data_type(proto::TensorProto::INT64);
    tensor.add_dims(std::ssize(values));
    for (const int64_t value : values) tensor.add_int64_data(value);
    return tensor.name();
  }

  // 0, 1, 2 and so on.
  std::string Range(int64_t count) {
    return Op("Range", {Integers({0}), Integers({count}), Integers({1})});
  }

  absl::StatusOr<Model> Load(const std::string& output) {
    graph.clear_output();
    graph.add_output()->set_name(output);
    return model::LoadOnnx(
        WriteScratch("model.onnx", file.SerializeAsString()));
  }

  std::vector<std::string> Notices(const std::string& output) {
    return model::CountModel(Load(output).value()).value().notices;
  }

  Tensor Run(const Model& model) {
    const float x[] = {1, 2, 3, 4};
    return std::move(model::RunModel(model, context, {{x, {4}}}).value()[0]);
  }

  Context context = Context::Create({.threads = 1}).value();
  proto::ModelProto file;
  proto::GraphProto& graph = *file.mutable_graph();
};

TEST_F(ModelLimitsTest, TooManyParts) {
  // Files that are joined are one file, with the parts of all.
  const auto load = [](const proto::ModelProto& part, int times) {
    return model::LoadOnnx(
        WriteScratch("model.onnx", Repeated(part.SerializeAsString(), times)));
  };
  graph.Clear();
  for (int i = 0; i < 1000; ++i) graph.add_node();
  EXPECT_TRUE(Fails(load(file, 1001), "1001000 nodes", "limit of 1000000"));
  graph.Clear();
  proto::NodeProto& node = *graph.add_node();
  for (int i = 0; i < 1000; ++i) node.add_attribute();
  EXPECT_TRUE(
      Fails(load(file, 4001), "4001000 attributes", "limit of 4000000"));
}

TEST_F(ModelLimitsTest, GraphsThatAreNestedTooDeeply) {
  const std::string output = Op("If", {"x"});
  proto::NodeProto* node = graph.mutable_node(0);
  for (int depth = 2; depth <= 30; ++depth) {
    node = node->add_attribute()->mutable_g()->add_node();
  }
  EXPECT_OK(Load(output));
  node->add_attribute()->mutable_g();
  EXPECT_TRUE(Fails(Load(output), "graphs 31 deep", "limit of 30"));
}

TEST_F(ModelLimitsTest, TypesThatAreNestedTooDeeply) {
  proto::TypeProto* type = graph.add_value_info()->mutable_type();
  for (int depth = 3; depth < 99; depth += 2) {
    type = type->mutable_sequence_type()->mutable_elem_type();
  }
  proto::TypeProto::Optional& hundredth = *type->mutable_optional_type();
  EXPECT_OK(Load("x"));
  hundredth.mutable_elem_type();
  EXPECT_TRUE(Fails(Load("x"), "not an ONNX model"));
}

TEST_F(ModelLimitsTest, DeepModulesAreFlattenedAndLongNamesRefused) {
  const std::string output = Op("Relu", {"x"});
  graph.mutable_node(0)->set_name(Repeated("/m", 100'000) + "/Relu");
  ASSERT_OK_AND_ASSIGN(const Model model, Load(output));
  EXPECT_EQ(model::CountModel(model).value().layers[0].name,
            "m" + Repeated(".m", 63));
  graph.mutable_node(0)->set_name(std::string(16384, 'n'));
  EXPECT_OK(Load(output));
  graph.mutable_node(0)->set_name("/" + std::string(16385, 'm') + "/Relu");
  EXPECT_TRUE(Fails(Load(output), "16385 bytes", "limit of 16384"));
}

TEST_F(ModelLimitsTest, ARankThatIsTooHigh) {
  EXPECT_THAT(Notices(Op("Reshape", {"x", Integers({1, 1, 1, 1, 1, 1, 1, 4})})),
              ElementsAre());
  EXPECT_THAT(
      Notices(Op("Reshape", {"x", Integers({1, 1, 1, 1, 1, 1, 1, 1, 4})})),
      Contains(HasSubstr("rank 9, above the limit of 8")));
}

TEST_F(ModelLimitsTest, CountingComputesNoHugeConstant) {
  const auto reshaped = [&](int64_t count) {
    return Op("Reshape",
              {"x", Op("Slice", {Range(count), Integers({4}), Integers({5})})});
  };
  EXPECT_THAT(Notices(reshaped(100'000)), ElementsAre());
  EXPECT_THAT(Notices(reshaped(1'000'000'000)),
              Contains(HasSubstr("'shape' is not known before the run")));
  const std::string zeros = Op("ConstantOfShape", {Integers({1 << 30})});
  const std::string output = Op("QuantizeLinear", {zeros, zeros});
  proto::AttributeProto& axis =
      *graph.mutable_node()->rbegin()->add_attribute();
  axis.set_name("axis");
  axis.set_i(0);
  // It is counted without its scales, and only the Reshape is not.
  EXPECT_THAT(Notices(output), ElementsAre(HasSubstr("leave out 1 layer ")));
}

TEST_F(ModelLimitsTest, APlanKnowsTheMemoryOfWhatIsNotFolded) {
  const auto last_of = [&](int64_t count) {
    return Op("Gather", {Range(count), Integers({-1})});
  };
  ASSERT_OK_AND_ASSIGN(const Model large, Load(last_of(3'000'000)));
  EXPECT_THAT(Run(large).elements<int64_t>(), ElementsAre(2'999'999));
  ASSERT_OK_AND_ASSIGN(const Model huge, Load(last_of(int64_t{1} << 50)));
  EXPECT_TRUE(Fails(model::Executor::Create(huge, context), "GiB of memory"));
}

TEST_F(ModelLimitsTest, SplittingAConstantCostsInProportionToTheParts) {
  const auto allocations = [&](int parts) {
    graph.clear_node();
    Op("Split", {Range(parts)});
    proto::NodeProto& split = *graph.mutable_node(1);
    for (int i = 1; i < parts; ++i) split.add_output(absl::StrCat("part", i));
    std::string sum = split.output(0);
    for (int i = 1; i < parts; ++i) sum = Op("Add", {sum, split.output(i)});
    const Model model = Load(sum).value();
    return test::CountAllocations([&] {
      EXPECT_THAT(Run(model).elements<int64_t>(),
                  ElementsAre(parts * (parts - 1) / 2));
    });
  };
  EXPECT_LT(allocations(3000), 11 * allocations(300));
}

TEST_F(ModelLimitsTest, AnEmptyTensorCostsNothingWhateverItsOtherAxes) {
  const Shape shape = {int64_t{1} << 50, 0};
  const std::string empty = Op("ConstantOfShape", {Integers({shape[0], 0})});
  EXPECT_EQ(Run(Load(Op("Softmax", {empty})).value()).shape(), shape);
  const std::string unfolded = Op("Add", {empty, Op("ReduceMean", {"x"})});
  EXPECT_EQ(Run(Load(Op("Softmax", {unfolded})).value()).shape(), shape);
}

TEST_F(ModelLimitsTest, AnyTwoOfManyOutputsMustBeApart) {
  constexpr int kOutputs = 50;
  for (int i = 0; i < kOutputs; ++i)
    graph.add_output()->set_name(Op("Neg", {"x"}));
  ASSERT_OK_AND_ASSIGN(
      const Model model,
      model::LoadOnnx(WriteScratch("model.onnx", file.SerializeAsString())));
  ASSERT_OK_AND_ASSIGN(model::Executor executor,
                       model::Executor::Create(model, context));
  // They touch, in a shuffled order, with the input last.
  std::vector<float> memory(4 * kOutputs + 4, 1);
  const auto at = [&](int offset) { return TensorView(&memory[offset], {4}); };
  std::vector<TensorView> outputs;
  outputs.reserve(kOutputs);
  for (int i = 0; i < kOutputs; ++i)
    outputs.push_back(at(i * 7 % kOutputs * 4));
  const std::vector<ConstTensorView> input = {at(4 * kOutputs)};
  ASSERT_OK(executor.Run(context, input, outputs));
  EXPECT_EQ(std::accumulate(memory.begin(), memory.end(), 0.0),
            4 - 4 * kOutputs);
  for (int i = 0; i < kOutputs; ++i) {
    std::vector<TensorView> moved = outputs;
    moved[i] = at(i * 7 % kOutputs * 4 + 1);
    EXPECT_TRUE(
        Fails(executor.Run(context, input, moved), "overlap by 4 bytes"));
  }
}

}  // namespace
}  // namespace strider::fuzz
