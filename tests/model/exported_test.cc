// The files of tools/make_onnx_fixtures.py and make_quantized_fixtures.py.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "strider/core/npy.h"
#include "strider/model/executor.h"
#include "strider/model/graph/graph.h"
#include "strider/model/onnx/onnx.h"
#include "strider/model/onnx/save.h"
#include "strider/model/profile.h"
#include "strider/model/quantize/quantize.h"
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
  EXPECT_EQ(alone["Sigmoid"] + alone["HardSigmoid"], 0);
}

TEST_P(ExportedTest, QuantizesToAFileThatIsTheModel) {
  const Tensor inputs[] = {Stored("input0", Layout::kContiguous),
                           Stored("input1", Layout::kContiguous)};
  const auto read = [&](int64_t index) {
    std::vector<Tensor> sample;
    for (const Tensor& input : inputs) {
      Shape shape = input.shape();
      shape[0] = 1;
      const float* row = input.data<float>() + index * shape.num_elements();
      sample.push_back(
          Tensor::CopyOf({row, shape}, Layout::kContiguous).value());
    }
    return sample;
  };
  ASSERT_OK_AND_ASSIGN(
      const QuantizedModel quantized,
      QuantizeModel(model, context, {3, read}, {.timed_runs = 0}));
  const std::string path = testing::TempDir() + "/int8.onnx";
  ASSERT_OK(SaveOnnx(quantized, path));
  ASSERT_OK_AND_ASSIGN(const Model file, LoadOnnx(path));
  EXPECT_EQ(file.input_names(), model.input_names());
  EXPECT_EQ(file.output_names(), model.output_names());

  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> out,
                       RunModel(file, context, {inputs[0], inputs[1]}));
  const double error =
      std::max(RelativeError(out[0], Stored("output0", Layout::kContiguous)),
               RelativeError(out[1], Stored("output1", Layout::kContiguous)));
  EXPECT_NEAR(-20 * std::log10(error), quantized.report.output_sqnr_db, 0.1);
  EXPECT_GT(quantized.report.output_sqnr_db, 10);

  ASSERT_OK_AND_ASSIGN(const Profile before, CountModel(model));
  ASSERT_OK_AND_ASSIGN(const Profile after,
                       TimeModel(file, context, {}, {.warmup = 0, .runs = 1}));
  EXPECT_EQ(after.total.macs, before.total.macs);
  const auto products = [](const Profile& profile) {
    std::map<std::string, const Row*> rows;
    for (const Row& row : profile.layers) {
      if (row.macs > 0) rows[row.name] = &row;
    }
    return rows;
  };
  const auto originals = products(before);
  const auto rows = products(after);
  ASSERT_EQ(rows.size(), originals.size());
  for (const auto& [name, row] : rows) {
    ASSERT_TRUE(originals.contains(name)) << name;
    // One without a bias gains the correction as its bias.
    EXPECT_THAT(row->params - originals.at(name)->params,
                testing::AnyOf(0, (*row->out_shapes[0])[1]))
        << name;
  }
  for (const QuantizedLayer& layer : quantized.report.layers) {
    if (!rows.contains(layer.name) || layer.why_float == "noisy") continue;
    EXPECT_THAT(rows.at(layer.name)->measured->kernel,
                testing::ContainsRegex("_(i8|i16|f32)"));
  }
}

// The same graph, with the integers that each layer rounds as its outputs.
Graph WithRoundedOutputs(Graph graph) {
  graph.outputs.clear();
  for (const Node& node : graph.nodes) {
    if (node.op.find('Q') == std::string::npos) continue;
    graph.outputs.push_back({"", node.outputs[0]});
  }
  return graph;
}

// Makes the layers read `given` in place of the graph's outputs.
void Feed(absl::Span<const Tensor> given, Graph& graph) {
  for (size_t i = 0; i < given.size(); ++i) {
    graph.inputs.push_back(
        graph.AddValue({.declared = DeclaredType{given[i].dtype()}}));
    for (Node& node : graph.nodes) {
      std::ranges::replace(node.inputs, graph.outputs[i].value,
                           graph.inputs.back());
    }
  }
}

class QuantizedFileTest : public testing::TestWithParam<std::string> {
 protected:
  const std::string folder = "tests/model/quantized/";
  Model model = LoadOnnx(folder + GetParam() + ".onnx").value();
  Context context = Context::Create({.threads = 2}).value();
};

TEST_P(QuantizedFileTest, EachLayerIsWithinAStepOfOnnxRuntime) {
  ASSERT_OK_AND_ASSIGN(const Tensor images, ReadNpy(folder + "images.npy"));
  ASSERT_OK_AND_ASSIGN(const Tensor stored,
                       ReadNpy(folder + GetParam() + ".npy"));
  Graph graph = WithRoundedOutputs(ModelAccess::GraphOf(model));
  // This run only finds the shapes.
  ASSERT_OK_AND_ASSIGN(
      std::vector<Tensor> expected,
      RunModel(ModelAccess::ModelOf(graph), context, {images}));
  std::vector<ConstTensorView> inputs = {images};
  absl::Span<const uint8_t> rest = stored.elements<uint8_t>();
  for (Tensor& tensor : expected) {
    const size_t bytes = tensor.shape().num_elements();
    ASSERT_LE(bytes, rest.size());
    std::memcpy(tensor.view().raw_data(), rest.data(), bytes);
    rest.remove_prefix(bytes);
    inputs.push_back(tensor);
  }
  ASSERT_TRUE(rest.empty());

  Feed(expected, graph);
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> actual,
                       RunModel(ModelAccess::ModelOf(graph), context, inputs));
  const auto integer = [](const Tensor& tensor, int64_t i) -> int {
    if (tensor.dtype() == DType::kUInt8) return tensor.data<uint8_t>()[i];
    return tensor.data<int8_t>()[i];
  };
  for (size_t t = 0; t < actual.size(); ++t) {
    for (int64_t i = 0; i < actual[t].shape().num_elements(); ++i) {
      ASSERT_NEAR(integer(actual[t], i), integer(expected[t], i), 1) << t;
    }
  }
}

TEST_P(QuantizedFileTest, StaysInIntegers) {
  ASSERT_OK_AND_ASSIGN(const Profile profile,
                       TimeModel(model, context, {}, {.warmup = 0, .runs = 1}));
  EXPECT_EQ(profile.total.params, 224 + 296 + 36 + 156 + 130);
  const auto converts = [](const Row& row) {
    return row.type.ends_with("uantizeLinear") &&
           row.measured->fused_into.empty();
  };
  // That file has a Concat and an AveragePool in float.
  EXPECT_EQ(std::ranges::count_if(profile.layers, converts),
            GetParam() == "operators" ? 5 : 2);
}

INSTANTIATE_TEST_SUITE_P(, QuantizedFileTest,
                         testing::Values("qdq_uint8", "qdq_int8", "operators"),
                         [](const auto& info) { return info.param; });

INSTANTIATE_TEST_SUITE_P(, ExportedTest,
                         testing::Values("torchscript9", "torchscript11",
                                         "torchscript13", "torchscript17",
                                         "dynamo18", "dynamo19", "dynamo20",
                                         "dynamo21"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace strider::model
