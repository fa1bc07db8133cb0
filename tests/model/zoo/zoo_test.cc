#include "strider/model/zoo/zoo.h"

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <set>

#include "absl/strings/str_cat.h"
#include "strider/core/memory.h"
#include "strider/core/npy.h"
#include "strider/model/executor.h"
#include "strider/model/graph/constant.h"
#include "strider/model/graph/graph.h"
#include "strider/model/profile.h"
#include "strider/model/quantize/quantize.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::model {
namespace {

using test::Fails;

constexpr char kData[] = "tests/model/zoo/data/";

std::vector<std::string> Group(const std::string& group) {
  std::vector<std::string> names;
  for (const BuiltIn& model : BuiltInModels()) {
    if (model.IsIn(group)) names.push_back(model.name);
  }
  return names;
}

uint64_t Fnv1a(const std::string& text) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001B3;
  return hash;
}

// Of each weight's name and shape.
uint64_t HashOfWeights(const Graph& graph) {
  uint64_t sum = 0;
  for (const Value& value : graph.values) {
    if (value.constant == nullptr) continue;
    const auto& [dtype, shape] = value.constant->type;
    if (dtype != DType::kFloat32 || shape.rank() == 0) continue;
    sum += Fnv1a(value.name + " " + shape.ToString());
  }
  return sum;
}

// Of the name and type of each module that has children in PyTorch.
uint64_t HashOfModules(const ModuleTree& modules) {
  const std::set<std::string> leaves = {"LayerNorm2d", "Linear", "SiLU"};
  uint64_t sum = 0;
  for (int i = 1; i < modules.size(); ++i) {
    if (leaves.contains(modules[i].type)) continue;
    sum += Fnv1a(modules.Path(i) + " " + modules[i].type);
  }
  return sum;
}

TEST(ZooTest, CountsAndNamesAreTorchvisions) {
  std::ifstream file(std::string(kData) + "torchvision.csv");
  std::set<std::string> expected;
  for (std::string line; std::getline(file, line);) expected.insert(line);
  std::set<std::string> rows = {"model,input,macs,params,weights,modules"};
  for (const std::string& name : Group("torchvision_all")) {
    ASSERT_OK_AND_ASSIGN(const Model model, BuiltInModel(name));
    ASSERT_OK_AND_ASSIGN(const Profile profile, CountModel(model));
    const Row& total = profile.total;
    const Graph& graph = ModelAccess::GraphOf(model);
    rows.insert(absl::StrCat(name, ",", total.in_shapes.at(0)->ToString(), ",",
                             total.macs, ",", total.params, ",",
                             HashOfWeights(graph), ",",
                             HashOfModules(graph.modules)));
  }
  EXPECT_THAT(rows, testing::ContainerEq(expected));
}

TEST(ZooTest, TheTorchvisionGroupHasOnlyTheClassicFamilies) {
  EXPECT_THAT(Group("torchvision"),
              testing::AllOf(testing::SizeIs(27),
                             testing::Each(testing::ContainsRegex(
                                 "resne|alexnet|vgg|squeezenet|densenet|"
                                 "mobilenet_v2"))));
  EXPECT_THAT(Group(""), testing::IsEmpty());
}

TEST(ZooTest, CountingHoldsNoWeights) {
  const int64_t before = AllocatedBytes();
  ASSERT_OK_AND_ASSIGN(const Model model, BuiltInModel("vgg19_bn"));
  ASSERT_OK(CountModel(model));
  EXPECT_LT(AllocatedBytes() - before, 4096);
}

void ExpectMatchesPyTorch(const std::string& name, const Shape& shape,
                          const std::optional<Shape>& built_for = {}) {
  SCOPED_TRACE(name);
  ASSERT_OK_AND_ASSIGN(const Model model, BuiltInModel(name, built_for));
  ASSERT_OK_AND_ASSIGN(Tensor input, Tensor::Allocate(DType::kFloat32, shape));
  FillUniform("input", -1, 1, input.elements<float>());
  ASSERT_OK_AND_ASSIGN(Context context, Context::Create({.threads = 2}));
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> outputs,
                       RunModel(model, context, {input}, {.prepack = true}));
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
    ExpectMatchesPyTorch(name, {2, 5, 9, 11}, Shape{1, 5, 4, 4});
  }
}

TEST(ZooTest, EachArchitectureMatchesTorchvision) {
  if (std::getenv("STRIDER_TEST_EMULATED") != nullptr) GTEST_SKIP();
  for (const char* name :
       {"alexnet", "convnext_tiny", "densenet121", "efficientnet_b0",
        "efficientnet_v2_s", "googlenet", "mnasnet0_5", "mobilenet_v2",
        "mobilenet_v3_small", "regnet_x_400mf", "regnet_y_400mf", "resnet18",
        "resnext50_32x4d", "squeezenet1_0", "vgg11_bn"}) {
    ExpectMatchesPyTorch(name, {1, 3, 70, 67});
  }
  ExpectMatchesPyTorch("inception_v3", {1, 3, 107, 110});
  // These two compute shapes, which have to follow the batch.
  ExpectMatchesPyTorch("shufflenet_v2_x0_5", {2, 3, 70, 67});
  ExpectMatchesPyTorch("vit_b_16", {2, 3, 32, 32}, Shape{1, 3, 32, 32});
}

TEST(ZooTest, ModelsQuantizeAndStillTakeAnyBatch) {
  if (std::getenv("STRIDER_TEST_EMULATED") != nullptr) GTEST_SKIP();
  const auto noise = [](int64_t index) -> absl::StatusOr<std::vector<Tensor>> {
    STRIDER_ASSIGN_OR_RETURN(Tensor image,
                             Tensor::Allocate(DType::kFloat32, {1, 3, 32, 32}));
    FillUniform(absl::StrCat(index), -1, 1, image.elements<float>());
    std::vector<Tensor> sample;
    sample.push_back(std::move(image));
    return sample;
  };
  ASSERT_OK_AND_ASSIGN(Context context, Context::Create({.threads = 2}));
  for (const char* name : {"shufflenet_v2_x0_5", "mobilenet_v3_small"}) {
    SCOPED_TRACE(name);
    ASSERT_OK_AND_ASSIGN(const Model model, BuiltInModel(name));
    ASSERT_OK_AND_ASSIGN(
        const QuantizedModel int8,
        QuantizeModel(model, context, {2, noise},
                      {.observer = ObserverKind::kMinMax, .timed_runs = 0}));
    // Every convolution has an int8 kernel, but the noisiest few go without.
    int in_float = 0;
    for (const QuantizedLayer& layer : int8.report.layers) {
      if (layer.quantized || !layer.type.starts_with("Conv")) continue;
      EXPECT_EQ(layer.why_float, "noisy") << layer.name;
      ++in_float;
    }
    EXPECT_LE(in_float, 5);
    const ProfileOptions batch = {.input_shapes = {{3, 3, 32, 32}}};
    ASSERT_OK_AND_ASSIGN(const Profile before, CountModel(model, batch));
    ASSERT_OK_AND_ASSIGN(const Profile after, CountModel(int8.model, batch));
    EXPECT_EQ(after.total.macs, before.total.macs);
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

TEST(ZooTest, NamesTheLayerThatAnImageIsTooSmallFor) {
  EXPECT_TRUE(Fails(Total("vit_b_32", Shape{1, 3, 31, 31}), "conv_proj"));
  EXPECT_TRUE(Fails(Total("convnext_tiny", Shape{1, 3, 31, 31}), "features.6"));
  EXPECT_TRUE(Fails(Total("inception_v3", Shape{1, 3, 74, 74}), "Mixed_7a"));
  // Every later layer is then built on a mistake.
  for (const std::string& name : Group("torchvision_all")) {
    EXPECT_TRUE(Fails(BuiltInModel(name, Shape{1, 3, -1, 8}), "input")) << name;
  }
}

}  // namespace
}  // namespace strider::model
