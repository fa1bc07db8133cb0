// Fused programs against the same graphs run layer by layer, and what the
// passes and the plan made of them.

#include <cmath>
#include <string>
#include <vector>

#include "strider/model/analysis/analysis.h"
#include "strider/model/executor.h"
#include "strider/model/runtime/engine.h"
#include "strider/tests/model/graph_writer.h"
#include "strider/tests/support/conv_cases.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::model {
namespace {

using testing::ElementsAre;
using Names = std::vector<std::string>;

class FusionTest : public testing::Test, protected GraphWriter {
 protected:
  ValueId Noise(const Shape& shape, float size = 1) {
    return Fixed(random.Floats(shape, size));
  }

  ValueId Conv(ValueId x, int64_t inputs, int64_t outputs, int64_t side = 1,
               int64_t groups = 1, int64_t stride = 1) {
    const Shape filter = {outputs, inputs / groups, side, side};
    return Op("Conv",
              {x,
               Noise(filter, 2 / std::sqrt(static_cast<float>(filter[1] * side *
                                                              side))),
               Noise({outputs})},
              {{"pads", Integers(4, side / 2)},
               {"group", groups},
               {"strides", Integers(2, stride)}});
  }
  ValueId Silu(ValueId x) { return Op("Mul", {x, Op("Sigmoid", {x})}); }
  ValueId Turn(ValueId x, const Integers& order) {
    return Op("Transpose", {x}, {{"perm", order}});
  }
  ValueId Join(const std::vector<ValueId>& parts) {
    return Op("Concat", parts, {{"axis", int64_t{1}}});
  }
  ValueId Pair(ValueId x, float scale) {
    const ValueId zero = Fixed<uint8_t>({}, {128});
    return Op("DequantizeLinear", {Op("QuantizeLinear", {x, Real(scale), zero}),
                                   Real(scale), zero});
  }
  ValueId Int8Conv(ValueId x, int64_t inputs, int64_t outputs) {
    std::vector<int8_t> values(inputs * outputs);
    for (int8_t& value : values)
      value = static_cast<int8_t>(random.Int(-127, 127));
    return Op("Conv", {x, Op("DequantizeLinear",
                             {Fixed<int8_t>({outputs, inputs, 1, 1}, values),
                              Real(0x1p-8F)})});
  }

  // Checks every instruction set, and returns the steps that run.
  Names Check(ValueId y, double tolerance = 2e-5,
              Precision precision = Precision::kFloat32) {
    const Model model = ModelGiving({y});
    std::vector<Tensor> inputs;
    inputs.reserve(shapes.size());
    for (const Shape& shape : shapes) inputs.push_back(random.Floats(shape));
    const std::vector<ConstTensorView> views(inputs.begin(), inputs.end());
    Context plain = Context::Create({.threads = 2}).value();
    const std::vector<float> expected =
        ValuesOf(RunModel(model, plain, views, {.fuse = false}).value()[0]);
    for (const Isa isa : SupportedIsas()) {
      Context context = Context::Create({.threads = 2, .isa = isa}).value();
      const std::vector<float> actual =
          ValuesOf(RunModel(model, context, views,
                            {.precision = precision, .prepack = true})
                       .value()[0]);
      double errors = 0;
      double squares = 0;
      for (size_t i = 0; i < expected.size(); ++i) {
        errors += std::pow(actual[i] - expected[i], 2);
        squares += std::pow(expected[i], 2);
      }
      EXPECT_GT(squares, 0);
      EXPECT_LE(std::sqrt(errors / squares), tolerance) << IsaName(isa);
    }
    const auto engine = Engine::Create(Analyze(graph, shapes).value(), plain,
                                       {.layout = Layout::kChannelsLast,
                                        .precision = precision})
                            .value();
    Names names;
    kernels.clear();
    for (int i = 0; const Step& step : engine->plan().program.steps) {
      if (!engine->plan().memory[i].is_view)
        names.emplace_back(TraitsOf(step).name);
      kernels += engine->kernel(i++).name;
    }
    return names;
  }

  test::Random random{1};
  std::string kernels;
};

TEST_F(FusionTest, EveryCpuBackendRunsAnInt8ProductWithAnActivation) {
  const ValueId weights =
      Op("DequantizeLinear",
         {Fixed<int8_t>({20, 9}, {3, -50, 17, 127, 0, -90, 8}), Real(0x1p-8F)});
  const Model model = ModelGiving({Pair(
      Op("Sigmoid", {Op("MatMul", {Pair(Input({5, 20}), 0.03F), weights})}),
      0.01F)});
  const Tensor input = random.Floats({5, 20});
  for (const Backend backend : LinkedBackends()) {
    if (backend == Backend::kCuda) continue;
    Context context = Context::Create({.backend = backend}).value();
    ASSERT_OK_AND_ASSIGN(const auto fused,
                         RunModel(model, context, {input}, {.prepack = true}));
    ASSERT_OK_AND_ASSIGN(const auto plain,
                         RunModel(model, context, {input}, {.fuse = false}));
    EXPECT_THAT(
        ValuesOf(fused[0]),
        testing::Pointwise(testing::FloatNear(0.011F), ValuesOf(plain[0])));
  }
}

TEST_F(FusionTest, AnyActivationAndItsArithmeticJoinTheConvolution) {
  ValueId x = Input({2, 19, 13, 21});
  for (const int64_t groups : {1, 19}) {
    x = Op("Add", {Op("Mul", {Fixed({1}, {-1.5F}), Conv(x, 19, 19, 3, groups)}),
                   Noise({19, 1, 1})});
    const ValueId gate =
        Op("Clip", {Op("Add", {x, Fixed({1}, {3.0F})}), Real(0), Real(6)});
    x = Op("Div", {Op("Mul", {x, gate}), Real(6)});
    x = Op("Add", {Op("Mul", {x, Real(0.5F)}), Real(-0.25F)});
  }
  EXPECT_THAT(Check(x), ElementsAre("conv", "conv"));
}

TEST_F(FusionTest, AnActivationMayBeOnEitherSideOfTheResidual) {
  const ValueId x = Conv(Input({1, 5, 12, 12}), 5, 800);
  const ValueId before = Op("Add", {Silu(Conv(x, 800, 800)), x});
  const ValueId after =
      Op("Tanh", {Op("Add", {Conv(before, 800, 800), before})});
  EXPECT_THAT(Check(Silu(Conv(after, 800, 48))),
              ElementsAre("conv", "conv", "conv", "conv"));
}

TEST_F(FusionTest, AMatrixProductTakesItsActivationScaleAndResidual) {
  const ValueId image = Conv(Input({1, 3, 5, 4}), 3, 24);
  const ValueId wide =
      Op("Tanh", {Op("MatMul", {Turn(image, {0, 2, 3, 1}), Noise({24, 900})})});
  const ValueId deep = Silu(Op("MatMul", {wide, Noise({900, 800}, 0.1F)}));
  const ValueId back =
      Turn(Op("MatMul", {deep, Noise({800, 24}, 0.1F)}), {0, 3, 1, 2});
  const ValueId y = Op("Add", {Op("Mul", {Noise({24, 1, 1}), back}), image});
  EXPECT_THAT(Check(y), ElementsAre("conv", "linear", "linear", "linear"));
  EXPECT_THAT(kernels, testing::Not(testing::HasSubstr("_i16")));
  Check(y, 1e-3, Precision::kFast);
}

TEST_F(FusionTest, ConvolutionsSplitAndJoinInPlace) {
  for (const int64_t half : {3, 16, 40}) {
    graph = {};
    shapes.clear();
    const ValueId x = Silu(Conv(Input({2, 4, 14, 19}), 4, 2 * half));
    const std::vector<ValueId> parts =
        Ops("Split", {x, List({half, half})}, 2, {{"axis", int64_t{1}}});
    const ValueId sum = Op(
        "Add",
        {parts[1], Silu(Conv(Conv(parts[1], half, half, 3), half, half, 3))});
    const ValueId last = Conv(sum, half, half, 3, half);
    EXPECT_EQ(Check(Conv(Join({parts[0], parts[1], sum, last}), 4 * half, 8)),
              Names(5, "conv"));
  }
}

TEST_F(FusionTest, WhatOtherKernelsReadIsCopiedIntoAConcat) {
  const ValueId skip = Conv(Input({1, 4, 12, 28}), 4, 8);
  const ValueId pooled =
      Op("MaxPool", {skip},
         {{"kernel_shape", Integers{2, 2}}, {"strides", Integers{2, 2}}});
  const auto up = [&](int64_t channels) {
    return Op("ConvTranspose", {pooled, Noise({8, channels, 2, 2})},
              {{"strides", Integers{2, 2}}});
  };
  const ValueId twice = up(5);
  EXPECT_THAT(Check(Op("Relu", {Join({up(32), skip, up(3), twice, twice})})),
              ElementsAre("conv", "max_pool", "conv", "conv", "conv", "concat",
                          "relu"));
}

TEST_F(FusionTest, AWideBlockRunsInStrips) {
  const ValueId x = Conv(Input({1, 2, 75, 64}), 2, 8);
  const ValueId same =
      Op("Add", {x, Conv(Silu(Conv(Conv(x, 8, 96), 96, 96, 3, 96)), 96, 8)});
  const Names names =
      Check(Conv(Op("Relu", {Conv(same, 8, 96)}), 96, 96, 5, 96, 2));
  EXPECT_EQ(names, Names(1 + 4 * 3 + 4 * 2, "conv"));
}

TEST_F(FusionTest, AttentionReadsItsHeadsWhereTheyLie) {
  for (const int64_t tokens : {5, 110}) {
    graph = {};
    shapes.clear();
    const ValueId all =
        Turn(Reshape(Input({2, tokens, 3 * 4 * 9}), {2, tokens, 3, 4, 9}),
             {2, 0, 3, 1, 4});
    std::vector<ValueId> heads = Ops("Split", {all, List({1, 1, 1})}, 3);
    for (ValueId& id : heads) id = Reshape(id, {2, 4, tokens, 9});
    const ValueId scores = Op("MatMul", {Op("Mul", {heads[0], Real(3)}),
                                         Turn(heads[1], {0, 1, 3, 2})});
    const ValueId masked =
        Op("Add", {Noise({4, 1, tokens}), Op("Div", {scores, Real(2)})});
    const ValueId mixed = Op(
        "MatMul", {Op("Softmax", {masked}, {{"axis", int64_t{3}}}), heads[2]});
    const Names names =
        Check(Reshape(Turn(mixed, {0, 2, 1, 3}), {2, tokens, 36}));
    std::vector<std::string> computed = names;
    std::erase_if(computed, [](const std::string& name) {
      return name == "copy" || name == "reshape";
    });
    EXPECT_THAT(computed, ElementsAre("attention"));
  }
}

TEST_F(FusionTest, FindsALayerNormThatIsSpelledOut) {
  const ValueId x = Input({7, 30});
  const auto mean = [&](ValueId id) {
    return Op("ReduceMean", {id, List({-1})});
  };
  const ValueId centered = Op("Sub", {x, mean(x)});
  const ValueId root = Op(
      "Sqrt", {Op("Add", {mean(Op("Pow", {centered, Real(2)})), Real(1e-5F)})});
  EXPECT_THAT(
      Check(Op("Add", {Op("Mul", {Op("Div", {centered, root}), Noise({30})}),
                       Noise({30})})),
      ElementsAre("layer_norm"));
}

TEST_F(FusionTest, AGatedValueAddedToItselfIsPassedOverOnce) {
  const ValueId x = Input({2, 6, 5, 5});
  const ValueId y =
      Op("Add", {x, Op("Mul", {x, Op("GlobalAveragePool", {x})})});
  EXPECT_THAT(Check(y), ElementsAre("mean", "binary", "binary"));
}

// The scales are powers of two, so that only a near tie can round differently.
TEST_F(FusionTest, ASqueezeAndExciteBlockStaysInEightBits) {
  const ValueId x = Pair(
      Silu(Int8Conv(Pair(Input({2, 20, 9, 11}), 0x1p-7F), 20, 37)), 0x1p-5F);
  const ValueId mean = Pair(Op("GlobalAveragePool", {x}), 0x1p-7F);
  const ValueId gate =
      Pair(Op("Sigmoid", {Pair(Int8Conv(mean, 37, 37), 0x1p-6F)}), 0x1p-7F);
  EXPECT_THAT(Check(Pair(Op("Mul", {gate, x}), 0x1p-6F), 5e-3),
              ElementsAre("quantize", "conv", "int8_average", "conv",
                          "int8_table", "int8_mul", "dequantize"));
}

TEST_F(FusionTest, Int8ConvolutionsJoinInPlace) {
  const ValueId x = Pair(Input({1, 20, 9, 11}), 0x1p-7F);
  const ValueId a = Pair(Silu(Int8Conv(x, 20, 24)), 0x1p-5F);
  const ValueId b = Pair(Op("Add", {Silu(Int8Conv(a, 24, 24)), a}), 0x1p-5F);
  EXPECT_THAT(
      Check(Pair(Int8Conv(Pair(Join({a, b}), 0x1p-5F), 48, 9), 0x1p-4F), 5e-3),
      testing::Each(testing::AnyOf("quantize", "conv", "dequantize",
                                   "requantize", "concat")));
}

}  // namespace
}  // namespace strider::model
