// Models on a GPU, real or doubled, against the same on the CPU.

#include <string>
#include <vector>

#include "strider/model/builder.h"
#include "strider/model/executor.h"
#include "strider/model/graph/graph.h"
#include "strider/model/profile.h"
#include "strider/model/zoo/zoo.h"
#include "strider/tests/cuda/gpu_test.h"
#include "strider/tests/model/graph_writer.h"

namespace strider::test {
namespace {

using model::Attributes;
using model::Model;
using Ints = std::vector<int64_t>;

// One node. The operands after the first `inputs` are constants.
Model OneNode(const std::string& op, const std::vector<Tensor>& operands,
              size_t inputs, const Attributes& attributes) {
  model::Graph graph = {.name = op};
  model::Node node = {.op = op, .attributes = attributes};
  for (const Tensor& operand : operands) {
    model::Value value = {.name = std::to_string(node.inputs.size())};
    if (node.inputs.size() < inputs) {
      value.declared = {.dtype = operand.dtype()};
      graph.inputs.push_back(static_cast<model::ValueId>(graph.values.size()));
    } else {
      value.constant = model::ConstantOf(
          Tensor::CopyOf(operand, Layout::kContiguous).value());
    }
    node.inputs.push_back(graph.AddValue(value));
  }
  node.outputs = {graph.AddValue({.name = "y"})};
  graph.outputs = {{"y", node.outputs[0]}};
  graph.nodes = {node};
  return model::ModelAccess::ModelOf(std::move(graph));
}

class GpuModelTest : public GpuTest {
 protected:
  absl::StatusOr<Tensor> Output(const Model& model, Context& context,
                                absl::Span<const Tensor> inputs, Layout layout,
                                bool fuse) {
    model::ExecutorOptions options = {.layout = layout, .fuse = fuse};
    std::vector<Tensor> placed;
    for (const Tensor& input : inputs) {
      options.input_shapes.push_back(input.shape());
      placed.push_back(
          CopyToDevice(context, Tensor::CopyOf(input, layout).value()).value());
    }
    STRIDER_ASSIGN_OR_RETURN(model::Executor executor,
                             model::Executor::Create(model, context, options));
    std::vector<Tensor> outputs = executor.AllocateOutputs(context).value();
    Tensor poison = std::move(executor.AllocateOutputs().value()[0]);
    for (float& value : poison.elements<float>()) value = 12345;
    STRIDER_RETURN_IF_ERROR(context.Copy(poison, outputs[0]));
    STRIDER_RETURN_IF_ERROR(executor.Run(
        context, std::vector<ConstTensorView>(placed.begin(), placed.end()),
        {outputs[0].view()}));
    return CopyToCpu(context, outputs[0]);
  }

  void ExpectAgreement(const Model& model, absl::Span<const Tensor> inputs,
                       Layout layout, double bound, bool fuse = true) {
    SCOPED_TRACE(model.name() + " " + LayoutName(layout));
    ASSERT_OK_AND_ASSIGN(const Tensor expected,
                         Output(model, cpu(), inputs, layout, fuse));
    ASSERT_OK_AND_ASSIGN(const Tensor actual,
                         Output(model, gpu(), inputs, layout, fuse));
    EXPECT_LE(RelativeError(actual, expected), bound);
  }

  std::vector<Tensor> Operands(const std::vector<Shape>& shapes) {
    std::vector<Tensor> operands;
    operands.reserve(shapes.size());
    for (const Shape& shape : shapes) {
      operands.push_back(random_.Floats(shape, 4));
    }
    return operands;
  }

  // With `special`, the first input also holds NaN and the infinities.
  void CheckNode(const std::string& op, const std::vector<Shape>& shapes,
                 size_t inputs = 1, const Attributes& attributes = {},
                 bool special = false) {
    std::vector<Tensor> operands = Operands(shapes);
    if (special) {
      float* values = operands[0].data<float>();
      values[3] = NAN;
      values[40] = INFINITY;
      values[77] = -INFINITY;
    }
    const Model model = OneNode(op, operands, inputs, attributes);
    for (const Layout layout : {Layout::kContiguous, Layout::kChannelsLast}) {
      ExpectAgreement(model, {operands.data(), inputs}, layout, 1e-5);
    }
  }

  void CheckGraph(model::GraphWriter& writer, model::ValueId output) {
    const Model model = writer.ModelGiving({output});
    const std::vector<Tensor> inputs = Operands(writer.shapes);
    for (const Layout layout : {Layout::kContiguous, Layout::kChannelsLast})
      ExpectAgreement(model, inputs, layout, 1e-5);
  }

  const Shape image_ = {2, 5, 19, 23};
};

TEST_F(GpuModelTest, Activations) {
  for (const char* op : {"Relu",       "Abs",       "Erf",
                         "Exp",        "Gelu",      "HardSigmoid",
                         "HardSwish",  "LeakyRelu", "Neg",
                         "Reciprocal", "Sigmoid",   "Softplus",
                         "Sqrt",       "Tanh",      "Elu",
                         "Selu",       "Celu",      "Mish",
                         "Softsign",   "Swish",     "ThresholdedRelu",
                         "Log",        "Sin",       "Cos",
                         "Floor",      "Ceil",      "Round",
                         "Sign"}) {
    CheckNode(op, {image_}, 1, {}, /*special=*/true);
  }
  CheckNode("Gelu", {image_}, 1, {{"approximate", "tanh"}}, true);
  CheckNode("Clip", {image_}, 1, {{"min", -1.0F}, {"max", 2.0F}}, true);
  CheckNode("Clip", {image_}, 1, {{"min", 2.0F}, {"max", -1.0F}}, true);
}

TEST_F(GpuModelTest, ArithmeticBroadcasts) {
  for (const char* op :
       {"Add", "Sub", "Mul", "Div", "Pow", "Sum", "Min", "Max"}) {
    CheckNode(op, {image_, image_}, 2);
    CheckNode(op, {image_, {5, 1, 1}});
    CheckNode(op, {{2, 1, 19, 1}, {1, 5, 1, 23}}, 2);
    CheckNode(op, {{}, {7}}, 2);
  }
  CheckNode("Add", {{0, 3}, {3}});
  CheckNode("PRelu", {image_, {5, 1, 1}});
}

TEST_F(GpuModelTest, Pooling) {
  for (int i = 0; i < 40; ++i) {
    const auto pair = [&](int low, int high) {
      return Ints{random_.Int(low, high), random_.Int(low, high)};
    };
    Ints pads = pair(0, 3);
    for (const int64_t after : pair(0, 3)) pads.push_back(after);
    CheckNode(i % 2 == 0 ? "MaxPool" : "AveragePool", {image_}, 1,
              {{"kernel_shape", pair(1, 4)},
               {"strides", pair(1, 4)},
               {"dilations", pair(1, 3)},
               {"pads", pads},
               {"ceil_mode", random_.Int(0, 1)},
               {"count_include_pad", random_.Int(0, 1)}},
              /*special=*/true);
  }
  for (const Ints& size : {Ints{1, 1}, Ints{7, 6}, Ints{30, 23}}) {
    CheckNode("AdaptiveAveragePool", {image_}, 1, {{"output_size", size}});
  }
  CheckNode("GlobalAveragePool", {image_});
  CheckNode("GlobalMaxPool", {image_}, 1, {}, true);
  CheckNode("ReduceMean", {image_}, 1,
            {{"axes", Ints{-1, 2}}, {"keepdims", int64_t{0}}});
}

TEST_F(GpuModelTest, ALargeAverageDoesNotDrift) {
  std::vector<Tensor> input;
  input.push_back(model::TensorOf<float>({1, 2, 512, 512}, {200.1F}));
  for (const Layout layout : {Layout::kContiguous, Layout::kChannelsLast}) {
    ASSERT_OK_AND_ASSIGN(const Tensor means,
                         Output(OneNode("GlobalAveragePool", input, 1, {}),
                                gpu(), input, layout, true));
    EXPECT_THAT(means.elements<float>(), testing::Each(200.1F));
  }
}

TEST_F(GpuModelTest, Softmax) {
  for (int64_t axis = 0; axis < 4; ++axis) {
    CheckNode("Softmax", {image_}, 1, {{"axis", axis}}, /*special=*/true);
    model::GraphWriter old;
    const model::ValueId y =
        old.Op("Softmax", {old.Input(image_)}, {{"axis", axis}});
    old.graph.nodes[0].opset = 11;  // It flattens.
    CheckGraph(old, y);
  }
  std::vector<Tensor> rising = Operands({{1, 1000000}});
  for (int i = 0; i < 1000000; ++i)
    rising[0].data<float>()[i] = static_cast<float>(i) * 1e-6F;
  ExpectAgreement(OneNode("Softmax", rising, 1, {}), rising,
                  Layout::kContiguous, 1e-6);
  CheckNode("Softmax", {{3, 5000}}, 1, {}, true);
  CheckNode("Softmax", {{1, 700, 50}}, 1, {{"axis", int64_t{1}}});
}

TEST_F(GpuModelTest, SlicesAndSplits) {
  for (int i = 0; i < 20; ++i) {
    model::GraphWriter g;
    const auto two = [&] {
      return g.List({random_.Int(-25, 25), random_.Int(-25, 25)});
    };
    const Ints steps = {random_.OneOf({1, 2, -1, -3}),
                        random_.OneOf({1, 5, -2})};
    CheckGraph(g,
               g.Op("Slice", {g.Input(image_), two(), two(),
                              g.List({random_.Int(0, 2), -1}), g.List(steps)}));
  }
  for (const int64_t axis : {1, -2}) {
    model::GraphWriter g;
    const auto parts =
        g.Ops("Split", {g.Input({2, 5, 5, 3}), g.List({1, 0, 4})}, 3,
              {{"axis", axis}});
    CheckGraph(
        g, g.Op("Concat", {parts[2], parts[1], parts[0]}, {{"axis", axis}}));
  }
}

TEST_F(GpuModelTest, Resize) {
  for (int i = 0; i < 36; ++i) {
    model::GraphWriter g;
    const std::string coordinates =
        std::array{"half_pixel", "align_corners", "asymmetric",
                   "tf_crop_and_resize"}[i % 4];
    const Ints sizes = {1, random_.OneOf({3, 3, 4}), random_.Int(1, 14),
                        random_.Int(1, 14)};
    CheckGraph(g,
               g.Op("Resize",
                    {g.Input({1, 3, 7, 9}),
                     g.Fixed<float>({8}, {0, 0, -0.2F, 0.3F, 1, 1, 0.8F, 1.4F}),
                     model::kNoValue, g.List(sizes)},
                    {{"mode", std::array{"nearest", "linear", "cubic"}[i % 3]},
                     {"coordinate_transformation_mode", coordinates},
                     {"antialias", i % 3 == 0 ? 0 : random_.Int(0, 1)},
                     {"extrapolation_value", 7.0F}}));
  }
}

TEST_F(GpuModelTest, TransposedConvolution) {
  for (int i = 0; i < 30; ++i) {
    const int64_t rank = i % 5 == 0 ? 1 : 2;
    const auto some = [&](int64_t count, int low, int high) {
      Ints list(count);
      for (int64_t& value : list) value = random_.Int(low, high);
      return list;
    };
    const auto shape_of = [&](int64_t first, int64_t second, int low,
                              int high) {
      Ints dims = some(rank, low, high);
      dims.insert(dims.begin(), {first, second});
      return Shape(dims);
    };
    const int64_t groups = random_.Int(1, 3);
    model::GraphWriter g;
    std::vector inputs = {
        g.Input(shape_of(2, 2 * groups, 4, 7)),
        g.Fixed(random_.Floats(shape_of(2 * groups, 3, 1, 4)))};
    if (i % 4 != 0) inputs.push_back(g.Fixed(random_.Floats({3 * groups})));
    const model::Attributes attributes = {{"group", groups},
                                          {"strides", some(rank, 2, 3)},
                                          {"dilations", some(rank, 1, 2)},
                                          {"pads", some(2 * rank, 0, 2)},
                                          {"output_padding", some(rank, 0, 1)}};
    model::ValueId y = g.Op("ConvTranspose", inputs, attributes);
    if (i % 2 == 0) {
      const model::ValueId other = g.Op("Sigmoid", {y});
      y = g.Op(
          "Relu",
          {g.Op("Add", {g.Op("ConvTranspose", inputs, attributes), other})});
    }
    CheckGraph(g, y);
  }
}

TEST_F(GpuModelTest, Movement) {
  CheckNode("Concat", {image_, {2, 3, 19, 23}, {2, 0, 19, 23}, {2, 1, 19, 23}},
            3, {{"axis", int64_t{1}}});
  CheckNode("Concat", {image_, {2, 5, 19, 2}}, 2, {{"axis", int64_t{-1}}});
  CheckNode("Transpose", {image_});
  CheckNode("Transpose", {{2, 3, 2, 3, 2, 3, 2, 3}}, 1,
            {{"perm", Ints{7, 5, 3, 1, 6, 4, 2, 0}}});
  CheckNode("Flatten", {image_});
  CheckNode("Identity", {image_});
  CheckNode("Cast", {image_}, 1, {{"to", int64_t{1}}});  // To float32.

  std::vector<Tensor> operands = Operands({{5, 1, 23}});
  operands.push_back(Tensor::Allocate(DType::kInt64, {4}).value());
  std::ranges::copy(image_.dims(), operands[1].data<int64_t>());
  ExpectAgreement(OneNode("Expand", operands, 1, {}), {operands.data(), 1},
                  Layout::kContiguous, 0);
}

TEST_F(GpuModelTest, FullyConnectedLayers) {
  CheckNode("Gemm", {{3, 10}, {7, 10}, {7}}, 1, {{"transB", int64_t{1}}});
  CheckNode("Gemm", {{3, 10}, {10, 7}, {1, 7}});
  CheckNode("MatMul", {image_, {23, 6}});
}

TEST_F(GpuModelTest, AResidualMayComeInTheOtherLayout) {
  model::ModelBuilder net("residual");
  const auto x = net.Input("x", image_);
  const auto conv = net.Conv("conv", x, {.channels = 5, .bias = true});
  net.Output("y", net.Relu("", net.Add("", conv, x)));
  ExpectAgreement(std::move(net).Build().value(), Operands({image_}),
                  Layout::kContiguous, 1e-5);
}

TEST_F(GpuModelTest, BuiltInModelsMatchTheCpu) {
  const std::vector<Tensor> photo = Operands({{1, 3, 32, 32}});
  for (const char* name :
       {"resnet18", "mobilenet_v2", "squeezenet1_0", "densenet121"}) {
    ExpectAgreement(model::BuiltInModel(name).value(), photo,
                    Layout::kContiguous, 1e-4);
  }
  const std::vector<Tensor> map = Operands({{2, 8, 9, 9}});
  for (const model::BuiltIn& entry : model::BuiltInModels()) {
    if (entry.IsIn("torchvision_all")) continue;
    for (const bool fuse : {true, false}) {
      ExpectAgreement(model::BuiltInModel(entry.name, map[0].shape()).value(),
                      map, Layout::kChannelsLast, 1e-4, fuse);
    }
  }
}

TEST_F(GpuModelTest, TimesAndCountsMemoryOnTheDevice) {
  const Model model = model::BuiltInModel("sep_conv_3x3", image_).value();
  // Each in the layout that its convolutions write.
  ASSERT_OK_AND_ASSIGN(
      const auto on_gpu,
      TimeModel(model, gpu(), {},
                {.warmup = 1, .runs = 3, .layout = Layout::kContiguous}));
  ASSERT_OK_AND_ASSIGN(const auto on_cpu,
                       TimeModel(model, cpu(), {}, {.warmup = 1, .runs = 3}));
  for (size_t i = 0; i < on_gpu.layers.size(); ++i) {
    const model::Measurement& actual = on_gpu.layers[i].measured.value();
    const model::Measurement& expected = on_cpu.layers[i].measured.value();
    EXPECT_EQ(actual.lat > 0, actual.fused_into.empty());
    EXPECT_EQ(actual.backend, actual.fused_into.empty() ? "cuda" : "");
    EXPECT_EQ(actual.dev_mem_alloc, expected.dev_mem_alloc);
    EXPECT_EQ(actual.dev_mem_delta, expected.dev_mem_delta);
  }
}

TEST_F(GpuModelTest, WhatTheGpuLacksIsNamed) {
  const auto create = [&](const char* op, const std::vector<Shape>& shapes) {
    const Model model = OneNode(op, Operands(shapes), shapes.size(), {});
    return model::Executor::Create(model, gpu(), {.input_shapes = shapes});
  };
  EXPECT_TRUE(Fails(create("Tan", {image_}), "cuda lacks: Tan"));
  EXPECT_TRUE(Fails(create("Conv", {image_, {1, 5, 1, 1}}),
                    "Conv (weights that are not constant)"));
  EXPECT_TRUE(Fails(create("MatMul", {{2, 3}, {3, 4}}), "MatMul (not a fully"));
  EXPECT_OK(create("Sum", {{2}, {2}, {2}}));
  EXPECT_TRUE(Fails(create("NonZero", {{2}}), "cuda lacks: NonZero"));
  EXPECT_TRUE(Fails(create("ReduceMax", {image_}), "cuda lacks: ReduceMax"));
  EXPECT_TRUE(Fails(create("ConvTranspose", {image_, {5, 1, 1, 1}}),
                    "ConvTranspose (weights"));
  EXPECT_TRUE(Fails(create("ReduceMean", {image_}), "ReduceMean (axes"));

  std::vector<Tensor> bytes;
  bytes.push_back(Tensor::Allocate(DType::kUInt8, {2, 3}).value());
  EXPECT_TRUE(Fails(model::Executor::Create(OneNode("Transpose", bytes, 1, {}),
                                            gpu(), {.input_shapes = {{2, 3}}}),
                    "Transpose (uint8)"));
}

TEST_F(GpuModelTest, AnExecutorKeepsToItsDevice) {
  const std::vector<Tensor> inputs = Operands({image_});
  const Model model = OneNode("Relu", inputs, 1, {});
  auto executor =
      model::Executor::Create(model, gpu(), {.input_shapes = {image_}}).value();
  Tensor there = Up(inputs[0]);
  Tensor here = Down(there);
  EXPECT_TRUE(Fails(executor.Run(gpu(), {here.view()}, {there.view()}),
                    "input is on cpu"));
  EXPECT_TRUE(Fails(executor.Run(gpu(), {there.view()}, {here.view()}),
                    "output is on cpu"));
  EXPECT_TRUE(Fails(executor.Run(cpu(), {inputs[0].view()}, {here.view()}),
                    "context is on cpu", "cuda:0"));

  ASSERT_OK_AND_ASSIGN(const auto outputs,
                       RunModel(model, gpu(), {here.view()}));
  EXPECT_EQ(
      RelativeError(outputs[0], RunModel(model, cpu(), {here.view()})->at(0)),
      0);
}

}  // namespace
}  // namespace strider::test
