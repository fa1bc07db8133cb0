#include "strider/model/session.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <thread>
#include <vector>

#include "strider/core/memory.h"
#include "strider/core/npy.h"
#include "strider/model/executor.h"
#include "strider/reference/conv.h"
#include "strider/tests/model/graph_writer.h"
#include "strider/tests/support/conv_cases.h"
#include "strider/tests/support/heap_counter.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::model {
namespace {

namespace fs = std::filesystem;
using test::Fails;
using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;

constexpr int64_t kChannels = 16;

Tensor Line(int64_t width, int64_t height = 6) {
  return test::Random(width).Floats({1, kChannels, height, width});
}

class SessionTest : public testing::Test, protected GraphWriter {
 protected:
  ValueId Weights(const Shape& shape) {
    return Fixed(random.Floats(shape, 0.1F));
  }

  ValueId Conv(ValueId x, ValueId weights) {
    return Op("Conv", {x, weights}, {{"pads", Integers{1, 1, 1, 1}}});
  }

  // Every way in which a plan makes weights of weights: a batch norm and a
  // scale folded in, a transposition, a dequantization and a recurrence's
  // slices. Only the sizes of its input are open.
  Model Recognizer() {
    const Shape filter = {kChannels, kChannels, 3, 3};
    const Shape row = {kChannels};
    ValueId x = Conv(Input(), Weights(filter));
    x = Op("BatchNormalization",
           {x, Weights(row), Weights(row), Weights(row), Fixed(row, {0.01F})});
    x = Op("Mul", {Conv(Op("Relu", {x}), Weights(filter)),
                   Fixed({kChannels, 1, 1}, {2, 3})});
    const ValueId step = Real(0.02F);
    const ValueId zero = Fixed<uint8_t>({}, {128});
    x = Op("DequantizeLinear",
           {Op("QuantizeLinear", {x, step, zero}), step, zero});
    x = Conv(x, Op("DequantizeLinear",
                   {Fixed<int8_t>(filter, {3, -7, 1, 90, -41}), Real(0.001F)}));
    x = Op("ReduceMean", {x, List({2})}, {{"keepdims", int64_t{0}}});
    x = Op("Transpose", {x}, {{"perm", Integers{2, 0, 1}}});
    x = Op("GRU", {x, Weights({2, 96, kChannels}), Weights({2, 96, 32})},
           {{"direction", std::string("bidirectional")},
            {"hidden_size", int64_t{32}}});
    return ModelGiving(
        {Op("MatMul", {x, Op("Transpose", {Weights({200, 32})})})});
  }

  std::vector<float> Alone(const Model& model, const Tensor& input) {
    return ValuesOf(
        RunModel(model, context, {input}, {.prepack = true}).value()[0]);
  }

  Context context = Context::Create({.threads = 1}).value();
  test::Random random{5};
};

TEST_F(SessionTest, MatchesTheReferenceAtEveryShapeAndLayout) {
  const Tensor weights = random.Floats({32, kChannels, 3, 3});
  const Model model = ModelGiving({Conv(
      Input(), Fixed(Tensor::CopyOf(weights, Layout::kContiguous).value()))});
  const ConvOptions same = {.padding = Padding::Same()};
  for (const bool prepack : {true, false}) {
    ASSERT_OK_AND_ASSIGN(
        const Session session,
        Session::Create(model, {.threads = 2, .prepack = prepack}));
    // These take cropped taps, direct and Winograd kernels.
    for (const int64_t side : {40, 1, 3, 13, 40}) {
      for (const Layout layout : {Layout::kContiguous, Layout::kChannelsLast}) {
        const Tensor input = Tensor::CopyOf(Line(side, side), layout).value();
        Tensor output = TensorOf<float>({1, 32, side, side}, {NAN});
        ASSERT_OK(session.RunInto({input}, {output}));
        EXPECT_TRUE(reference::Compare({same, input, weights}, output)->ok())
            << side;
      }
    }
  }
}

TEST_F(SessionTest, ThreadsAtManyShapesGetTheBitsOfOne) {
  const Model model = Recognizer();
  std::vector<std::vector<float>> expected(40);
  for (int i = 0; i < 40; ++i) expected[i] = Alone(model, Line(i + 1));
  // Plans are then dropped while they run.
  ASSERT_OK_AND_ASSIGN(const Session session,
                       Session::Create(model, {.threads = 2, .max_plans = 3}));
  std::vector<std::jthread> callers;
  callers.reserve(4);
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&, caller] {
      for (int run = 0; run < 40; ++run) {
        const int i = (run + caller / 2 * 20) % 40;
        EXPECT_EQ(ValuesOf(session.Run({Line(i + 1)}).value()[0]), expected[i]);
      }
    });
  }
}

TEST_F(SessionTest, ThreadsShareStagesAndStatisticsThatArriveWithTheInput) {
  const ValueId x = Input();
  const ValueId shift = Input();
  const ValueId one = Fixed({2});
  const ValueId y =
      Op("BatchNormalization", {x, one, shift, Fixed({2}, {0}), one},
         {{"epsilon", 0.0F}});
  const ValueId places = Op("NonZero", {Op("Greater", {y, Real(0)})});
  ASSERT_OK_AND_ASSIGN(const Session session,
                       Session::Create(ModelGiving(
                           {Op("GatherND", {y, Op("Transpose", {places})})})));
  std::vector<std::jthread> callers;
  callers.reserve(3);
  for (int caller = 0; caller < 3; ++caller) {
    callers.emplace_back([&, added = static_cast<float>(caller)] {
      std::vector<float> positive = {added - 1, added};
      std::erase_if(positive, [](float value) { return value <= 0; });
      for (int run = 0; run < 50; ++run) {
        const auto outputs =
            session.Run({TensorOf({1, 2}, {-1, 0}), TensorOf({2}, {added})});
        EXPECT_EQ(ValuesOf(outputs.value()[0]), positive);
      }
    });
  }
}

TEST_F(SessionTest, ShapesShareTheirWeights) {
  ASSERT_OK_AND_ASSIGN(const Session session,
                       Session::Create(Recognizer(), {.threads = 1}));
  const int64_t unplanned = AllocatedBytes();
  // Any of these may want a packing that the others do not.
  for (const int width : {24, 16, 8}) ASSERT_OK(session.Run({Line(width)}));
  const int64_t planned = AllocatedBytes();
  EXPECT_GT(planned - unplanned, 100'000);
  for (int width = 17; width < 24; ++width)
    ASSERT_OK(session.Run({Line(width)}));
  EXPECT_LT(AllocatedBytes() - planned, 50'000);
}

TEST_F(SessionTest, WeightsThatDependOnTheShapeAreNotMixedUp) {
  const ValueId x = Input();
  const ValueId size = Op("Shape", {x}, {{"end", int64_t{1}}});
  const ValueId table = Weights({340, 4});
  // Each length has a part of the table and a scale of its own, of one shape.
  const ValueId part =
      Op("Slice", {table, size, Op("Add", {size, List({300})})});
  const ValueId scale = Op("Cast", {size}, {{"to", int64_t{1}}});
  const Model model =
      ModelGiving({Op("Mul", {Op("MatMul", {x, part}), scale})});
  ASSERT_OK_AND_ASSIGN(const Session session, Session::Create(model));
  for (const int64_t rows : {1, 2, 3, 40, 2}) {
    const Tensor input = random.Floats({rows, 300});
    EXPECT_EQ(ValuesOf(session.Run({input}).value()[0]), Alone(model, input));
  }
}

TEST_F(SessionTest, AWarmShapeAllocatesNothingWhileItsPlanIsKept) {
  ASSERT_OK_AND_ASSIGN(
      const Session session,
      Session::Create(Recognizer(), {.threads = 2, .max_plans = 2}));
  const Tensor inputs[] = {Line(30), Line(9), Line(14)};
  std::vector<Tensor> outputs;
  for (const Tensor& input : inputs)
    outputs.push_back(std::move(session.Run({input}).value()[0]));
  const auto allocations = [&](int i) {
    return test::CountAllocations(
        [&] { EXPECT_OK(session.RunInto({inputs[i]}, {outputs[i]})); });
  };
  EXPECT_EQ(allocations(2), 0);
  EXPECT_EQ(allocations(1), 0);
  EXPECT_GT(allocations(0), 0);
  EXPECT_EQ(allocations(1), 0);
  EXPECT_GT(allocations(2), 0);
}

TEST_F(SessionTest, WithoutPrepackingNoWeightsStay) {
  const Model model =
      ModelGiving({Conv(Input(), Weights({512, kChannels, 3, 3}))});
  const auto kept = [&](bool prepack) {
    const Session session =
        Session::Create(model, {.threads = 1, .prepack = prepack}).value();
    const int64_t before = AllocatedBytes();
    EXPECT_OK(session.Run({Line(2, 2)}));
    return (AllocatedBytes() - before) /
           (512.0 * kChannels * 9 * sizeof(float));
  };
  EXPECT_GE(kept(true), 1);
  EXPECT_LT(kept(false), 0.5);
}

TEST_F(SessionTest, StopsBetweenLayersWhenCancelled) {
  ASSERT_OK_AND_ASSIGN(const Session session, Session::Create(Recognizer()));
  int asked = 0;
  const auto result = session.Run({Line(8)}, [&] { return ++asked == 3; });
  EXPECT_TRUE(absl::IsCancelled(result.status()));
  EXPECT_EQ(asked, 3);
  EXPECT_OK(session.Run({Line(8)}));
}

TEST_F(SessionTest, NamesWhatIsWrong) {
  const Model model = Recognizer();
  EXPECT_TRUE(Fails(Session::Create(model, {.threads = -1}), "threads is -1"));
  EXPECT_TRUE(
      Fails(Session::Create(model, {.max_plans = 0}), "max_plans is 0"));
  ASSERT_OK_AND_ASSIGN(const Session session, Session::Create(model));
  Tensor input = Line(8);
  EXPECT_TRUE(Fails(session.Run({input, input}), "takes 1 input", "not 2"));
  EXPECT_TRUE(Fails(session.Run({TensorOf<int32_t>({1}, {1})}), "is int32"));
  EXPECT_TRUE(Fails(session.RunInto({input}, {input}), "output 0 is"));
  EXPECT_TRUE(Fails(Session::Create(ModelGiving({Op("Det", {Input()})})),
                    "unsupported operators: Det"));
  EXPECT_TRUE(Fails(Session::FromBytes("not a model"), "ONNX"));
  EXPECT_FALSE(Session::FromBytes("").ok());
  EXPECT_TRUE(
      Fails(Session::FromFile("missing.onnx"), "missing.onnx", "No such"));
}

class SessionFileTest : public testing::Test {
 protected:
  static std::string Bytes(const char* name) {
    std::ifstream file(Data(name), std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }
  static fs::path Data(const char* name) {
    return fs::path("tests/model/data") / name;
  }

  // They are PyTorch's.
  static void ExpectRightOutputs(
      const absl::StatusOr<std::vector<Tensor>>& outputs) {
    ASSERT_OK(outputs);
    for (size_t i = 0; const char* name : {"output0.npy", "output1.npy"}) {
      EXPECT_THAT(
          ValuesOf((*outputs)[i++]),
          Pointwise(FloatNear(1e-4), ValuesOf(ReadNpy(Data(name)).value())));
    }
  }

  const Tensor first = ReadNpy(Data("input0.npy")).value();
  const Tensor second = ReadNpy(Data("input1.npy")).value();
};

TEST_F(SessionFileTest, OutlivesItsFiles) {
  const fs::path folder = fs::path(testing::TempDir()) / "session";
  fs::create_directories(folder);
  const char* const names[] = {"dynamo18.onnx", "dynamo18.onnx.data"};
  for (const char* name : names) std::ofstream(folder / name) << Bytes(name);
  ASSERT_OK_AND_ASSIGN(const Session session,
                       Session::FromFile(folder / names[0]));
  for (const char* name : names)
    std::ofstream(folder / name) << std::string(Bytes(name).size(), 'x');
  fs::remove_all(folder);
  ExpectRightOutputs(session.Run({first, second}));
  EXPECT_EQ(session.model().name(), "dynamo18");
}

TEST_F(SessionFileTest, OutlivesItsBytes) {
  std::string bytes = Bytes("torchscript13.onnx");
  ASSERT_OK_AND_ASSIGN(const Session session, Session::FromBytes(bytes));
  std::ranges::fill(bytes, 'x');
  ExpectRightOutputs(session.Run({first, second}));
  EXPECT_TRUE(Fails(Session::FromBytes(Bytes("dynamo18.onnx")),
                    "'dynamo18.onnx.data'", "from its path"));
}

TEST_F(SessionFileTest, DescribesItselfAndTakesInputsByName) {
  // A metadata_props entry of "k" and "v".
  const std::string entry = "\x72\x06\x0a\x01k\x12\x01v";
  ASSERT_OK_AND_ASSIGN(const Session session,
                       Session::FromBytes(Bytes("torchscript13.onnx") + entry));
  EXPECT_THAT(session.metadata(), ElementsAre(testing::Pair("k", "v")));
  ASSERT_EQ(session.inputs().size(), 2);
  EXPECT_EQ(session.outputs().size(), 2);
  const TensorInfo& info = session.inputs()[0];
  EXPECT_EQ(info.dtype, DType::kFloat32);
  EXPECT_EQ(info.axes->at(1).size, first.shape()[1]);

  const NamedInput a = {info.name, first};
  const NamedInput b = {session.inputs()[1].name, second};
  ExpectRightOutputs(session.Run({b, a}));
  EXPECT_TRUE(Fails(session.Run({b}), "is missing", "the model takes"));
  EXPECT_TRUE(Fails(session.Run({a, b, a}), "is given twice"));
  EXPECT_TRUE(Fails(session.Run({a, {"other", second}}), "'other' is unknown"));
}

}  // namespace
}  // namespace strider::model
