// The files of tools/make_onnx_fixtures.py.

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "strider/core/npy.h"
#include "strider/model/executor.h"
#include "strider/model/onnx/onnx.h"
#include "strider/model/profile.h"
#include "strider/tests/support/heap_counter.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::model {
namespace {

using testing::Contains;
using testing::HasSubstr;

std::vector<Shape> StoredShapes() { return {{3, 3, 22, 18}, {3, 5}}; }

Tensor Stored(const std::string& name, Layout layout) {
  return Tensor::CopyOf(ReadNpy("tests/model/data/" + name + ".npy").value(),
                        layout)
      .value();
}

double RelativeError(const Tensor& actual, const Tensor& expected) {
  if (actual.shape() != expected.shape()) return INFINITY;
  double error = 0;
  double norm = 0;
  for (int64_t i = 0; i < expected.shape().num_elements(); ++i) {
    const double value = expected.data<float>()[i];
    error += std::pow(actual.data<float>()[i] - value, 2);
    norm += value * value;
  }
  return std::sqrt(error / norm);
}

class ExportedTest : public testing::TestWithParam<std::string> {
 protected:
  Model model = LoadOnnx("tests/model/data/" + GetParam() + ".onnx").value();
  Context context = Context::Create({.threads = 2}).value();
};

TEST_P(ExportedTest, AgreesWithOnnxRuntimeAndAllocatesNothing) {
  for (const Layout layout : {Layout::kContiguous, Layout::kChannelsLast}) {
    for (const bool fuse : {true, false}) {
      ASSERT_OK_AND_ASSIGN(
          Executor executor,
          Executor::Create(model, context, {StoredShapes(), layout, fuse}));
      ASSERT_OK_AND_ASSIGN(std::vector<Tensor> out, executor.AllocateOutputs());
      ASSERT_EQ(out.size(), 2U);
      for (Tensor& y : out) std::ranges::fill(y.elements<float>(), NAN);
      const Tensor image = Stored("input0", layout);
      const Tensor offset = Stored("input1", layout);
      const auto run = [&] {
        EXPECT_TRUE(
            executor.Run(context, {image, offset}, {out[0], out[1]}).ok());
      };
      run();
      EXPECT_LT(RelativeError(out[0], Stored("output0", layout)), 1e-5);
      EXPECT_LT(RelativeError(out[1], Stored("output1", layout)), 1e-5);
      EXPECT_EQ(test::CountAllocations(run), 0);
    }
  }
}

TEST_P(ExportedTest, BindsTheBatch) {
  ASSERT_OK_AND_ASSIGN(const Profile one, CountModel(model));
  ASSERT_OK_AND_ASSIGN(const Profile three,
                       CountModel(model, {StoredShapes()}));
  EXPECT_THAT(one.notices,
              Contains(HasSubstr("dynamic batch axis, taken as 1")));
  EXPECT_THAT(three.notices, testing::IsEmpty());
  EXPECT_EQ(one.total.macs, 693608);  // PyTorch's FlopCounterMode, halved.
  EXPECT_EQ(three.total.macs, 3 * one.total.macs);
  EXPECT_TRUE(test::Fails(CountModel(model, {{{3, 3, 22, 18}, {2, 5}}}),
                          "'batch' = 2", "is 3"));
  EXPECT_TRUE(test::Fails(CountModel(model, {{{3, 3, 20, 18}, {3, 5}}}),
                          "batch x 3 x 22 x 18"));
}

TEST_P(ExportedTest, HasPyTorchsNamesAndFuses) {
  ASSERT_OK_AND_ASSIGN(const Profile profile,
                       TimeModel(model, context, {.view = View::kAll},
                                 {.warmup = 0, .runs = 1}));
  std::map<std::string, Row> rows;
  std::map<std::string, int> alone;  // Layers that take time, by type.
  for (const Row& row : profile.layers) {
    rows[row.name] = row;
    if (!row.is_module && row.measured->lat > 0) ++alone[row.type];
  }
  EXPECT_EQ(rows["layer1.0.conv1"].params, 8 * 8 * 3 * 3 + 8);
  EXPECT_EQ(rows["mobile2.conv.1.0"].type, "Conv");
  EXPECT_EQ(rows["dense.denselayer2.norm1"].params, 2 * 12);
  EXPECT_EQ(rows["fc"].macs, 8 * 5);
  EXPECT_TRUE(rows["layer1.1"].is_module);
  EXPECT_TRUE(rows.contains("shuffle.split") || rows.contains("shuffle.slice"));
  ASSERT_TRUE(rows.contains("layer1.0.add"));
  EXPECT_EQ(rows["layer1.0.add"].measured->fused_into, "layer1.0.conv2");
  EXPECT_EQ(alone["Relu"] + alone["Clip"], 0);
  EXPECT_EQ(alone["Erf"], 0);
  EXPECT_EQ(alone["Transpose"], 0);
  EXPECT_EQ(alone["Sigmoid"], 1);  // The gate of a squeeze-and-excitation.
  EXPECT_EQ(alone["HardSigmoid"], 1);
}

INSTANTIATE_TEST_SUITE_P(, ExportedTest,
                         testing::Values("torchscript9", "torchscript11",
                                         "torchscript13", "torchscript17",
                                         "dynamo18", "dynamo19", "dynamo20",
                                         "dynamo21"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace strider::model
