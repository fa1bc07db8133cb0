#include "strider/model/zoo/zoo.h"

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "strider/core/memory.h"
#include "strider/core/npy.h"
#include "strider/model/executor.h"
#include "strider/model/graph/constant.h"
#include "strider/model/graph/graph.h"
#include "strider/model/profile.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::model {
namespace {

using test::Fails;

constexpr char kData[] = "tests/model/zoo/data/";

std::vector<std::string> Group(const std::string& group) {
  std::vector<std::string> names;
  for (const BuiltIn& model : BuiltInModels()) {
    if (model.group == group) names.push_back(model.name);
  }
  return names;
}

// The sum of the FNV-1a hashes of each weight's name and shape.
uint64_t HashOfWeights(const Model& model) {
  uint64_t sum = 0;
  for (const Value& value : ModelAccess::GraphOf(model).values) {
    if (value.constant == nullptr || value.constant->type.shape.rank() == 0) {
      continue;
    }
    uint64_t hash = 0xCBF29CE484222325;
    for (const unsigned char byte :
         value.name + " " + value.constant->type.shape.ToString()) {
      hash = (hash ^ byte) * 0x100000001B3;
    }
    sum += hash;
  }
  return sum;
}

TEST(ZooTest, CountsAndNamesAreTorchvisions) {
  std::ifstream file(std::string(kData) + "torchvision.csv");
  std::set<std::string> expected;
  for (std::string line; std::getline(file, line);) expected.insert(line);
  std::set<std::string> rows = {"model,macs,params,weights"};
  for (const std::string& name : Group("torchvision")) {
    ASSERT_OK_AND_ASSIGN(const Model model, BuiltInModel(name));
    ASSERT_OK_AND_ASSIGN(const Profile profile, CountModel(model));
    rows.insert(absl::StrCat(name, ",", profile.total.macs, ",",
                             profile.total.params, ",", HashOfWeights(model)));
  }
  EXPECT_THAT(rows, testing::ContainerEq(expected));
}

TEST(ZooTest, CountingHoldsNoWeights) {
  const int64_t before = AllocatedBytes();
  ASSERT_OK_AND_ASSIGN(const Model model, BuiltInModel("vgg19_bn"));
  ASSERT_OK(CountModel(model));
  EXPECT_LT(AllocatedBytes() - before, 4096);
}

void ExpectMatchesPyTorch(const std::string& name, const Shape& shape) {
  SCOPED_TRACE(name);
  ASSERT_OK_AND_ASSIGN(const Model model, BuiltInModel(name, shape));
  ASSERT_OK_AND_ASSIGN(Tensor input, Tensor::Allocate(DType::kFloat32, shape));
  FillUniform("input", -1, 1, input.elements<float>());
  ASSERT_OK_AND_ASSIGN(Context context, Context::Create({.threads = 2}));
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> outputs,
                       RunModel(model, context, {input}));
  ASSERT_OK_AND_ASSIGN(const Tensor expected, ReadNpy(kData + name + ".npy"));
  ASSERT_EQ(outputs.at(0).shape(), expected.shape());
  double error = 0;
  double norm = 0;
  for (int64_t i = 0; i < expected.shape().num_elements(); ++i) {
    const double want = expected.data<float>()[i];
    error += std::pow(outputs[0].data<float>()[i] - want, 2);
    norm += want * want;
  }
  EXPECT_LT(std::sqrt(error / norm), 1e-4);
}

TEST(ZooTest, RectNetMatchesPyTorch) {
  ExpectMatchesPyTorch("rectnet", {2, 16, 9, 11});
}

TEST(ZooTest, NasOpsMatchPyTorch) {
  EXPECT_EQ(Group("nas_ops").size(), 12);
  for (const std::string& name : Group("nas_ops")) {
    ExpectMatchesPyTorch(name, {2, 5, 9, 11});
  }
}

TEST(ZooTest, EachArchitectureMatchesTorchvision) {
  if (std::getenv("STRIDER_TEST_EMULATED") != nullptr) GTEST_SKIP();
  for (const char* name : {"resnet18", "resnext50_32x4d", "alexnet", "vgg11_bn",
                           "squeezenet1_0", "densenet121", "mobilenet_v2"}) {
    ExpectMatchesPyTorch(name, {1, 3, 70, 67});
  }
}

absl::StatusOr<Row> Total(const char* name,
                          const std::optional<Shape>& input = std::nullopt) {
  STRIDER_ASSIGN_OR_RETURN(const Model model, BuiltInModel(name, input));
  STRIDER_ASSIGN_OR_RETURN(const Profile profile, CountModel(model));
  return profile.total;
}

TEST(ZooTest, TakesSettings) {
  ASSERT_OK_AND_ASSIGN(Row total, Total("rectnet"));
  EXPECT_EQ(total.params, 4 * 8 * (16 * 16 * 9 + 16));
  EXPECT_EQ(total.macs, int64_t{4} * 8 * 16 * 16 * 9 * 128 * 224 * 224);
  ASSERT_OK_AND_ASSIGN(total, Total("rectnet:C=3,w=2,l=5"));
  EXPECT_EQ(total.params, 2 * 5 * (3 * 3 * 9 + 3));
  EXPECT_EQ(total.in_shapes.at(0), Shape({128, 3, 224, 224}));
  ASSERT_OK_AND_ASSIGN(total, Total("conv_1x1"));
  EXPECT_EQ(total.macs, 64 * 64 * 8 * 224 * 224);
  ASSERT_OK_AND_ASSIGN(total, Total("conv_1x1", Shape{1, 7, 2, 2}));
  EXPECT_EQ(total.macs, 7 * 7 * 4);
}

TEST(ZooTest, RefusesBadNamesAndSettings) {
  EXPECT_TRUE(absl::IsNotFound(BuiltInModel("resnet19").status()));
  EXPECT_TRUE(Fails(BuiltInModel("resnet18:C=3"), "takes none"));
  EXPECT_TRUE(Fails(BuiltInModel("conv_1x1:w=3"), "'w=3'", "C=N"));
  EXPECT_TRUE(Fails(BuiltInModel("rectnet:"), "w=N"));
  EXPECT_TRUE(Fails(BuiltInModel("rectnet:l=0"), "from 1 to 256"));
  EXPECT_TRUE(Fails(BuiltInModel("rectnet:l=2,l=3"), "repeated"));
  EXPECT_TRUE(Fails(Total("rectnet:C=8", Shape{1, 4, 5, 5}), "8 channels"));
  EXPECT_TRUE(Fails(Total("resnet18", Shape{1, 4, 64, 64}), "3 channels"));
  EXPECT_TRUE(Fails(Total("resnet18", Shape{3, 64, 64}), "NxCxHxW"));
  EXPECT_TRUE(Fails(Total("alexnet", Shape{1, 3, 16, 16}), "features.5"));
}

}  // namespace
}  // namespace strider::model
