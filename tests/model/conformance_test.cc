// ONNX's own test cases. Those in conformance_right.txt are answered rightly,
// and the others refused as unsupported. A float32 case of supported operators
// and types may be refused only if conformance_exceptions.txt says why.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strider/core/io/float16.h"
#include "strider/model/executor.h"
#include "strider/model/graph/graph.h"
#include "strider/model/onnx/onnx.h"
#include "strider/model/operators/table.h"
#include "strider/tests/model/onnx_schema.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::model {
namespace {

namespace fs = std::filesystem;

template <typename Message>
Message Parse(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  Message message;
  EXPECT_TRUE(message.ParseFromIstream(&file)) << path;
  return message;
}

// The lists are of ONNX 1.12. Later releases add cases, and rename some.
constexpr bool kListsAreWhole = proto::IR_VERSION == 8;

const std::map<int, DType>& DTypes() {
  static const std::map<int, DType> dtypes = {
      {proto::TensorProto::FLOAT, DType::kFloat32},
      {proto::TensorProto::FLOAT16, DType::kFloat32},
      {proto::TensorProto::UINT8, DType::kUInt8},
      {proto::TensorProto::BOOL, DType::kBool},
      {proto::TensorProto::INT8, DType::kInt8},
      {proto::TensorProto::INT32, DType::kInt32},
      {proto::TensorProto::INT64, DType::kInt64}};
  return dtypes;
}

bool HasKnownType(const proto::ValueInfoProto& value) {
  return DTypes().contains(value.type().tensor_type().elem_type());
}

bool MustPass(const fs::path& folder) {
  const auto model = Parse<proto::ModelProto>(folder / "model.onnx");
  const proto::GraphProto& graph = model.graph();
  return std::ranges::all_of(graph.node(),
                             [](const proto::NodeProto& node) {
                               return node.op_type() == "Constant" ||
                                      FindOperator(node.op_type()) != nullptr;
                             }) &&
         std::ranges::all_of(graph.input(), HasKnownType) &&
         std::ranges::all_of(graph.output(), HasKnownType) &&
         (graph.input().empty() ||
          graph.input(0).type().tensor_type().elem_type() ==
              proto::TensorProto::FLOAT);
}

// The cases give their tensors as raw data, or a few as lists of floats.
Tensor ReadTensor(const fs::path& path) {
  const auto stored = Parse<proto::TensorProto>(path);
  const Shape shape(absl::MakeConstSpan(stored.dims()));
  if (stored.data_type() == proto::TensorProto::FLOAT16) {
    Tensor floats = Tensor::Allocate(DType::kFloat32, shape).value();
    std::vector<uint16_t> halves(shape.num_elements());
    stored.raw_data().copy(reinterpret_cast<char*>(halves.data()),
                           2 * halves.size());
    std::ranges::transform(halves, floats.data<float>(), HalfToFloat);
    return floats;
  }
  Tensor tensor =
      Tensor::Allocate(DTypes().at(stored.data_type()), shape).value();
  if (stored.float_data_size() == shape.num_elements() &&
      tensor.dtype() == DType::kFloat32) {
    std::ranges::copy(stored.float_data(), tensor.data<float>());
    return tensor;
  }
  const int64_t bytes = shape.ByteSize(tensor.dtype()).value();
  EXPECT_EQ(std::ssize(stored.raw_data()), bytes) << path;
  stored.raw_data().copy(static_cast<char*>(tensor.view().raw_data()), bytes);
  return tensor;
}

std::vector<Tensor> ReadTensors(const fs::path& folder, const char* role) {
  std::vector<Tensor> tensors;
  while (true) {
    const fs::path path = folder / "test_data_set_0" /
                          absl::StrCat(role, "_", tensors.size(), ".pb");
    if (!fs::exists(path)) return tensors;
    tensors.push_back(ReadTensor(path));
  }
}

// The cases pass everything as inputs, which models mostly hold fixed. So they
// are run both ways: with `fixed`, all but the first are constants.
absl::StatusOr<std::vector<Tensor>> Answer(const fs::path& folder,
                                           Context& context, bool fixed) {
  STRIDER_ASSIGN_OR_RETURN(const Model model, LoadOnnx(folder / "model.onnx"));
  std::vector<Tensor> inputs = ReadTensors(folder, "input");
  Graph graph = ModelAccess::GraphOf(model);
  while (fixed && inputs.size() > 1) {
    graph.values[graph.inputs.back()].constant =
        ConstantOf(std::move(inputs.back()));
    graph.inputs.pop_back();
    inputs.pop_back();
  }
  return RunModel(ModelAccess::ModelOf(std::move(graph)), context,
                  std::vector<ConstTensorView>(inputs.begin(), inputs.end()));
}

void ExpectSame(const Tensor& actual, const Tensor& expected) {
  ASSERT_EQ(actual.dtype(), expected.dtype());
  ASSERT_EQ(actual.shape(), expected.shape());
  const int64_t count = expected.shape().num_elements();
  if (expected.dtype() != DType::kFloat32) {
    EXPECT_TRUE(count == 0 ||
                std::memcmp(actual.view().raw_data(),
                            expected.view().raw_data(),
                            count * SizeOf(expected.dtype())) == 0);
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    const float got = actual.data<float>()[i];
    const float want = expected.data<float>()[i];
    if (got == want || (std::isnan(got) && std::isnan(want))) continue;
    // The tolerance of ONNX's own runner.
    ASSERT_NEAR(got, want, 1e-7 + 1e-3 * std::abs(want)) << "element " << i;
  }
}

std::set<std::string> Listed(const std::string& list) {
  std::set<std::string> names;
  std::ifstream file("tests/model/conformance_" + list + ".txt");
  for (std::string line; std::getline(file, line);) {
    if (!line.empty() && line[0] != '#') names.insert(line);
  }
  return names;
}

TEST(ConformanceTest, EveryCaseIsRightOrRefused) {
  ASSERT_OK_AND_ASSIGN(Context context, Context::Create({.threads = 2}));
  std::set<std::string> exceptions = Listed("exceptions");
  std::set<std::string> right = Listed("right");
  const std::set<std::string> disputed = Listed("disputed");
  for (const auto& suite : fs::directory_iterator("../onnx_testdata/files")) {
    for (const auto& entry : fs::directory_iterator(suite)) {
      const fs::path& folder = entry.path();
      const std::string name = folder.filename();
      SCOPED_TRACE(name);
      const absl::StatusOr<std::vector<Tensor>> actual =
          Answer(folder, context, /*fixed=*/true);
      if (!actual.ok()) {
        EXPECT_EQ(right.erase(name), 0U) << actual.status();
        EXPECT_TRUE(absl::IsUnimplemented(actual.status())) << actual.status();
        EXPECT_TRUE(!MustPass(folder) || exceptions.erase(name) == 1)
            << name << " " << actual.status();
        continue;
      }
      EXPECT_TRUE(right.erase(name) == 1 || !kListsAreWhole)
          << "Add " << name << " to conformance_right.txt.";
      const std::vector<Tensor> expected = ReadTensors(folder, "output");
      const absl::StatusOr<std::vector<Tensor>> unfixed =
          Answer(folder, context, /*fixed=*/false);
      // QLinearMatMul's scales have to be constant.
      EXPECT_EQ(unfixed.ok(), !name.starts_with("test_qlinearmatmul"))
          << unfixed.status();
      ASSERT_EQ(actual->size(), expected.size());
      if (disputed.contains(name)) continue;
      for (size_t i = 0; i < expected.size(); ++i) {
        ExpectSame((*actual)[i], expected[i]);
        if (unfixed.ok()) ExpectSame((*unfixed)[i], expected[i]);
      }
    }
  }
  if (!kListsAreWhole) return;
  EXPECT_THAT(right, testing::IsEmpty()) << "There are no such cases.";
  EXPECT_THAT(exceptions, testing::IsEmpty()) << "These are no exceptions.";
}

}  // namespace
}  // namespace strider::model
