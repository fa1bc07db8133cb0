// What each pass makes of a small graph, read as --dump-program prints it.

#include "strider/model/passes/passes.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "strider/model/analysis/analysis.h"
#include "strider/model/graph/graph.h"
#include "strider/model/program/program.h"
#include "strider/tests/model/graph_writer.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::model {
namespace {

class PassesTest : public testing::Test, protected GraphWriter {
 protected:
  ValueId Conv(ValueId x) { return Op("Conv", {x, Fixed({4, 4, 1, 1})}); }
  ValueId Pair(ValueId x, float scale) {
    return Op("DequantizeLinear",
              {Op("QuantizeLinear", {x, Real(scale)}), Real(scale)});
  }
  ValueId Int8Weights(const Shape& shape) {
    return Op("DequantizeLinear", {Fixed<int8_t>(shape), Real(0.25F)});
  }

  // Starts with a new line, as the raw strings below do.
  std::string After(Program (*pass)(Program),
                    const std::vector<ValueId>& outputs) {
    const Analysis analysis = Analyze(Giving(outputs), shapes).value();
    return "\n" + ToText(pass(Inline(ProgramOf(analysis).value())));
  }
  static Program Quantized(Program program) {
    return FuseQuantized(std::move(program));
  }
  static Program Nothing(Program program) { return program; }
  static Program FuseEpilogues(Program program) {
    return model::FuseEpilogues(std::move(program));
  }
  static Program Everything(Program program) {
    return Optimize(std::move(program));
  }
};

TEST_F(PassesTest, AConvolutionTakesItsBatchNormResidualAndClamp) {
  const ValueId x = Input();
  const ValueId row = Fixed({4});
  const ValueId norm = Op("BatchNormalization", {Conv(x), row, row, row, row});
  const ValueId y = Op("Relu", {Op("Add", {x, norm})});
  EXPECT_EQ(After(Nothing, {y}), R"(
input %0: float32[1x4x2x2]
%1: float32[1x4x2x2] = conv(%0) float32[4x4x1x1]  # conv
%2: float32[1x4x2x2] = batch_norm(%1)  # batchnormalization
%3: float32[1x4x2x2] = binary(%0, %2) +  # add
%4: float32[1x4x2x2] = relu(%3)  # relu
output %4
)");
  EXPECT_EQ(After(FuseEpilogues, {y}), R"(
input %0: float32[1x4x2x2]
%1: float32[1x4x2x2] = conv(%0) float32[4x4x1x1] | bias | add %0 | clamp 0 inf  # conv, batchnormalization, add, relu
output %1
)");
}

TEST_F(PassesTest, TheLaterOfTwoConvolutionsTakesTheirSum) {
  const ValueId x = Input();
  const ValueId first = Conv(x);
  EXPECT_EQ(After(FuseEpilogues, {Op("Add", {first, Conv(x)})}), R"(
input %0: float32[1x4x2x2]
%1: float32[1x4x2x2] = conv(%0) float32[4x4x1x1]  # conv
%2: float32[1x4x2x2] = conv(%0) float32[4x4x1x1] | add %1  # conv_1, add
output %2
)");
}

TEST_F(PassesTest, AProductWithoutFeaturesIsLeftAlone) {
  const ValueId scale = Real(1);
  const ValueId product =
      Op("com.microsoft.QGemm",
         {Op("QuantizeLinear", {Input({1, 4}), scale}), scale,
          Fixed<uint8_t>({}), Fixed<int8_t>({4, 0}), scale, Fixed<int8_t>({})});
  const ValueId y = Op("QuantizeLinear", {product, scale});
  EXPECT_EQ(After(Quantized, {y}), After(Nothing, {y}));
}

TEST_F(PassesTest, StagesKeepTheirOrder) {
  const ValueId x = Input();
  const ValueId sum = Op("Add", {Op("Relu", {Conv(x)}), x});
  EXPECT_EQ(After(FuseEpilogues, {Op("Clip", {sum, Real(-1), Real(6)})}), R"(
input %0: float32[1x4x2x2]
%1: float32[1x4x2x2] = conv(%0) float32[4x4x1x1] | clamp 0 inf  # conv, relu
%2: float32[1x4x2x2] = binary(%1, %0) + | clamp -1 6  # add, clip
output %2
)");
}

TEST_F(PassesTest, ATensorThatIsReadElsewhereStays) {
  const ValueId x = Input();
  const ValueId output = Conv(x);
  const ValueId shared = Conv(Op("Relu", {output}));
  const ValueId y = Op("Sub", {Op("Relu", {shared}), shared});
  EXPECT_EQ(After(Everything, {y, output}), R"(
input %0: float32[1x4x2x2]
%1: float32[1x4x2x2] = conv(%0) float32[4x4x1x1]  # conv
%2: float32[1x4x2x2] = relu(%1)  # relu
%3: float32[1x4x2x2] = conv(%2) float32[4x4x1x1]  # conv_1
%4: float32[1x4x2x2] = relu(%3)  # relu_1
%5: float32[1x4x2x2] = binary(%4, %3) -  # sub
output %5
output %1
)");
}

TEST_F(PassesTest, OnlyARowBecomesTheBiasOfAProduct) {
  ValueId x = Input({3, 4});
  for (const Shape& term : {Shape{4}, Shape{3, 1}}) {
    x = Op("Add", {Op("MatMul", {x, Fixed({4, 4})}), Fixed(term)});
  }
  EXPECT_EQ(After(FuseEpilogues, {x}), R"(
input %0: float32[3x4]
%1: float32[3x4] = linear(%0) float32[4x4] | bias  # matmul, add
%2: float32[3x4] = linear(%1) float32[4x4]  # matmul_1
%3: float32[3x4] = binary(%2, float32[3x1]) +  # add_1
output %3
)");
}

TEST_F(PassesTest, FindsGatedActivations) {
  ValueId x = Input({8});
  x = Op("Mul", {Op("Sigmoid", {x}), x});
  x = Op("Mul", {x, Op("HardSigmoid", {x}, {{"alpha", 1.0F / 6}})});
  // ONNX's default slope is not hard swish's.
  x = Op("Mul", {x, Op("HardSigmoid", {x})});
  EXPECT_EQ(After(FuseIdioms, {x}), R"(
input %0: float32[8]
%1: float32[8] = silu(%0)  # mul, sigmoid
%2: float32[8] = hard_swish(%1)  # mul_1, hardsigmoid
%3: float32[8] = hard_sigmoid(%2) 0.2 0.5  # hardsigmoid_1
%4: float32[8] = binary(%2, %3) *  # mul_2
output %4
)");
}

TEST_F(PassesTest, FindsGeluWithItsFactorsInAnyOrder) {
  std::vector<int> order = {0, 1, 2};
  do {
    graph = {};
    shapes.clear();
    const ValueId x = Input({8});
    const ValueId erf = Op("Erf", {Op("Div", {x, Real(std::sqrt(2.0F))})});
    const ValueId factors[] = {x, Real(0.5F), Op("Add", {erf, Real(1)})};
    const ValueId pair = Op("Mul", {factors[order[0]], factors[order[1]]});
    EXPECT_EQ(After(FuseIdioms, {Op("Mul", {pair, factors[order[2]]})}), R"(
input %0: float32[8]
%1: float32[8] = gelu(%0)  # mul_1, div, erf, add, mul
output %1
)");
  } while (std::ranges::next_permutation(order).found);
}

TEST_F(PassesTest, FindsAChannelShuffle) {
  const ValueId groups = Reshape(Input({1, 6, 2, 2}), {1, 2, 3, 2, 2});
  const ValueId swapped =
      Op("Transpose", {groups}, {{"perm", Integers{0, 2, 1, 3, 4}}});
  EXPECT_EQ(After(FuseIdioms, {Reshape(swapped, {1, 6, 2, 2})}), R"(
input %0: float32[1x6x2x2]
%1: float32[1x6x2x2] = shuffle(%0) 1x2x3x2x2 0,2,1,3,4  # reshape_1, reshape, transpose
output %1
)");
}

TEST_F(PassesTest, AQuantizedConvolutionTakesTheSameEpilogue) {
  const ValueId x = Pair(Input(), 0.5F);
  const ValueId conv = Op("Conv", {x, Int8Weights({4, 4, 1, 1}), Fixed({4})});
  EXPECT_EQ(After(Everything, {Pair(Op("Relu", {Op("Add", {conv, x})}), 2)}),
            R"(
input %0: float32[1x4x2x2]
%1: uint8[1x4x2x2] = quantize(%0) scale=0.5 zero=0  # input.quantize
%2: uint8[1x4x2x2] = conv(%1 scale=0.5 zero=0) int8[4x4x1x1] | bias | add %1 scale=0.5 zero=0 | clamp 0 inf | requantize scale=2 zero=0  # conv, input.dequantize, add, relu, relu.quantize
%3: float32[1x4x2x2] = dequantize(%2) scale=2 zero=0  # relu.dequantize
output %3
)");
}

TEST_F(PassesTest, AConcatRescalesOnlyThePartsThatDiffer) {
  const ValueId a = Pair(Input({2}), 1);
  const ValueId b = Pair(Input({3}), 2);
  const ValueId both = Op("Concat", {a, b}, {{"axis", int64_t{0}}});
  EXPECT_EQ(After(Quantized, {Pair(both, 2)}), R"(
input %0: float32[2]
input %1: float32[3]
%2: uint8[2] = quantize(%0) scale=1 zero=0  # input.quantize
%3: uint8[3] = quantize(%1) scale=2 zero=0  # input.quantize_1
%4: uint8[2] = requantize(%2 scale=1 zero=0) | requantize scale=2 zero=0  # concat, input.dequantize
%5: uint8[5] = concat(%4, %3) axis=0  # concat, input.dequantize_1, concat.quantize
%6: float32[5] = dequantize(%5) scale=2 zero=0  # concat.dequantize
output %6
)");
}

TEST_F(PassesTest, AQuantizedMatrixProductMayGiveFloats) {
  const ValueId x = Pair(Input({3, 4}), 0.5F);
  EXPECT_EQ(After(Everything, {Op("MatMul", {x, Int8Weights({4, 2})})}), R"(
input %0: float32[3x4]
%1: uint8[3x4] = quantize(%0) scale=0.5 zero=0  # input.quantize
%2: float32[3x2] = linear(%1 scale=0.5 zero=0) int8[4x2]  # matmul, input.dequantize
output %2
)");
}

TEST_F(PassesTest, WhatHasNoInt8KernelRunsAsWritten) {
  const ValueId y = Pair(Op("Softmax", {Pair(Input({8}), 1)}), 0.5F);
  EXPECT_EQ(After(Everything, {y}), After(Nothing, {y}));
}

}  // namespace
}  // namespace strider::model
