#include "strider/model/executor.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strider/model/builder.h"
#include "strider/model/graph/constant.h"
#include "strider/model/graph/graph.h"
#include "strider/model/profile.h"
#include "strider/profiler/profiler.h"
#include "strider/reference/conv.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::model {
namespace {

using test::Fails;
using Floats = std::vector<float>;
using Handle = ModelBuilder::Value;

constexpr int kChannels = 5;
constexpr int kPixels = 4 * 3;
constexpr ConvOptions kSame = {.padding = Padding::Same()};

Shape Image() { return {2, kChannels, 4, 3}; }

Floats Values(const ConstTensorView& view) {
  const Tensor copy = Tensor::CopyOf(view, Layout::kContiguous).value();
  return {copy.elements<float>().begin(), copy.elements<float>().end()};
}

// Tensors of one shape, wired at random, so that every chance to fuse, to work
// in place or to reuse memory comes up, and every reason not to.
Model RandomModel(std::mt19937& random) {
  ModelBuilder net("random");
  std::vector<Handle> values = {net.Input("a", Image()),
                                net.Input("b", Image())};
  const auto any = [&] { return values[random() % values.size()]; };
  for (int i = 0; i < 14; ++i) {
    const std::string name = absl::StrCat(i);
    const Handle x = random() % 4 == 0 ? any() : values.back();
    const int kind = random() % 9;
    values.push_back(
        kind < 3 ? net.Conv(name, x, {kChannels, {3, 3}, kSame, kind == 0, 1})
        : kind == 3 ? net.BatchNorm(name, x)
        : kind == 4 ? net.Relu(name, x)
        : kind == 5 ? net.Clip(name, x, -0.5F, 0.75F)
        : kind == 6 ? net.Add(name, x, any())
        : kind == 7 ? net.Add(name, any(), x)
                    : net.Dropout(name, x));
  }
  net.Output("last", values.back());
  net.Output("any", any());
  return std::move(net).Build().value();
}

// Node by node, each into memory of its own.
std::vector<Floats> Interpret(const Graph& graph,
                              const std::vector<Floats>& inputs) {
  std::map<ValueId, Floats> values;
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    const ConstantPtr& constant = graph.values[id].constant;
    if (constant) values[id] = Values(constant->Load().value());
  }
  for (size_t i = 0; i < inputs.size(); ++i)
    values[graph.inputs[i]] = inputs[i];
  for (const Node& node : graph.nodes) {
    const auto in = [&](int i) { return values.at(node.inputs[i]).data(); };
    Floats& y = values[node.outputs[0]] = values.at(node.inputs[0]);
    if (node.op == "Conv") {
      reference::Conv conv = {
          kSame, {in(0), Image()}, {in(1), {kChannels, kChannels, 3, 3}}};
      if (node.inputs.size() > 2) conv.bias = {in(2), {kChannels}};
      EXPECT_OK(reference::Compute(conv, {y.data(), Image()}));
    }
    for (int i = 0; i < std::ssize(y); ++i) {
      const int c = i / kPixels % kChannels;
      if (node.op == "Relu") y[i] = std::max(y[i], 0.0F);
      if (node.op == "Clip") y[i] = std::clamp(y[i], -0.5F, 0.75F);
      if (node.op == "Add") y[i] += in(1)[i];
      if (node.op != "BatchNormalization") continue;
      y[i] =
          (y[i] - in(3)[c]) / std::sqrt(in(4)[c] + 1e-5F) * in(1)[c] + in(2)[c];
    }
  }
  return {values.at(graph.outputs[0].value), values.at(graph.outputs[1].value)};
}

class ExecutorTest : public testing::Test {
 protected:
  ExecutorTest() {
    for (const char* name : {"a", "b"}) {
      FillUniform(name, -1, 1,
                  absl::MakeSpan(inputs.emplace_back(Image().num_elements())));
    }
  }

  Tensor Input(int i, Layout layout = Layout::kContiguous) const {
    return Tensor::CopyOf({inputs[i].data(), Image()}, layout).value();
  }

  void ExpectRightOutputs(const Model& model, const ExecutorOptions& options) {
    const std::vector<Floats> expected =
        Interpret(ModelAccess::GraphOf(model), inputs);
    ASSERT_OK_AND_ASSIGN(Executor executor,
                         Executor::Create(model, context, options));
    for (int run = 0; run < 2; ++run) {
      const Tensor a = Input(0, options.layout);
      const Tensor b = Input(1, options.layout);
      ASSERT_OK_AND_ASSIGN(std::vector<Tensor> out, executor.AllocateOutputs());
      for (Tensor& y : out) std::ranges::fill(y.elements<float>(), NAN);
      ASSERT_OK(executor.Run(context, {a, b}, {out[0], out[1]}));
      for (const int i : {0, 1}) {
        ASSERT_THAT(Values(out[i]),
                    testing::Pointwise(testing::FloatNear(2e-5), expected[i]));
      }
      ASSERT_EQ(Values(a), inputs[0]);
      ASSERT_EQ(Values(b), inputs[1]);
    }
  }

  Context context = Context::Create({.threads = 2}).value();
  std::mt19937 random{1};
  std::vector<Floats> inputs;
};

TEST_F(ExecutorTest, AgreesWithAPlainInterpreter) {
  for (int trial = 0; trial < 300 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const Model model = RandomModel(random);
    for (const Layout layout : {Layout::kContiguous, Layout::kChannelsLast}) {
      ExpectRightOutputs(model, {.layout = layout, .fuse = true});
      ExpectRightOutputs(model, {.layout = layout, .fuse = false});
    }
  }
}

TEST_F(ExecutorTest, ChecksItsArguments) {
  const Model model = RandomModel(random);
  ASSERT_OK_AND_ASSIGN(Executor executor, Executor::Create(model, context));
  ASSERT_OK_AND_ASSIGN(std::vector<Tensor> out, executor.AllocateOutputs());
  Tensor a = Input(0);
  const Tensor turned = Input(0, Layout::kChannelsLast);
  const ConstTensorView small(inputs[0].data(), {1, kChannels, 4, 3});
  EXPECT_TRUE(Fails(executor.Run(context, {a}, {out[0], out[1]}), "2 input"));
  EXPECT_TRUE(Fails(executor.Run(context, {a, small}, {out[0], out[1]}),
                    "input 1", "1x5x4x3", "2x5x4x3"));
  EXPECT_TRUE(Fails(executor.Run(context, {a, turned}, {out[0], out[1]}),
                    "channels-last"));
  EXPECT_TRUE(Fails(executor.Run(context, {a, a}, {out[0], a}), "overlap"));
  EXPECT_TRUE(
      Fails(executor.Run(context, {a, a}, {out[0], out[0]}), "overlap"));
  const int64_t integer = 0;
  EXPECT_TRUE(Fails(RunModel(model, context, {a, {&integer, {1}}}), "'b'",
                    "int64", "float32"));
}

TEST_F(ExecutorTest, RunsAnEmptyBatch) {
  const ConstTensorView none(inputs[0].data(), {0, kChannels, 4, 3});
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> out,
                       RunModel(RandomModel(random), context, {none, none}));
  EXPECT_EQ(out[0].shape(), none.shape());
}

TEST_F(ExecutorTest, ALongChainNeedsTwoTensors) {
  constexpr int kLayers = 50000;
  ModelBuilder net("long");
  const Handle input = net.Input("x", {16});
  Handle sum = input;
  for (int i = 0; i < kLayers; i += 2) {
    const auto block = net.Module(absl::StrCat(i), "Block");
    sum = net.Add("", sum, net.Relu("", input));
  }
  net.Output("y", sum);
  ASSERT_OK_AND_ASSIGN(const Model model, std::move(net).Build());
  const Floats ones(16, 1);
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> out,
                       RunModel(model, context, {{ones.data(), {16}}}));
  EXPECT_EQ(Values(out[0]), Floats(16, kLayers / 2.0F + 1));
  ASSERT_OK_AND_ASSIGN(const Profile profile,
                       TimeModel(model, context, {.view = View::kAll},
                                 {.warmup = 0, .runs = 1}));
  EXPECT_EQ(profile.layers.size(), 1U + kLayers / 2 + kLayers);
  EXPECT_EQ(profile.peak_bytes, 2 * 64);
}

TEST_F(ExecutorTest, TracesShowTheModules) {
  if (!profiler::kTracingCompiledIn) GTEST_SKIP();
  ModelBuilder net("net");
  Handle x = net.Input("x", Image());
  for (const char* name : {"a", "b"}) {
    const auto outer = net.Module(name, "Outer");
    {
      const auto inner = net.Module("inner", "Inner");
      x = net.Relu("relu", x);
    }
    x = net.Relu("relu", x);
  }
  net.Output("y", x);
  ASSERT_OK_AND_ASSIGN(profiler::Session session, profiler::Session::Start());
  ASSERT_OK(RunModel(std::move(net).Build().value(), context, {Input(0)}));
  ASSERT_OK(session.Stop());
  const profiler::Trace& trace = session.trace();
  std::vector<std::string> links;
  for (const profiler::Span& span : trace.spans) {
    if (span.category != profiler::Category::kUserAnnotation) continue;
    if (span.parent == profiler::kNone) continue;
    links.push_back(trace.names[trace.spans[span.parent].name] + " > " +
                    trace.names[span.name]);
  }
  EXPECT_THAT(links, testing::ElementsAre(
                         "net > a", "a > a.inner", "a.inner > a.inner.relu",
                         "a > a.relu", "net > b", "b > b.inner",
                         "b.inner > b.inner.relu", "b > b.relu"));
}

}  // namespace
}  // namespace strider::model
