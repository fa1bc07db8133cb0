// The int8 kernels against the same graphs run as written, in float. Scales are
// powers of two, so that float is exact too and the two must be equal.

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "strider/model/executor.h"
#include "strider/model/graph/graph.h"
#include "strider/model/profile.h"
#include "strider/tests/support/conv_cases.h"
#include "strider/tests/support/heap_counter.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::model {
namespace {

using Integers = std::vector<int64_t>;

class QdqTest : public testing::TestWithParam<DType> {
 protected:
  ValueId Fixed(DType dtype, const Shape& shape,
                const std::function<double()>& next) {
    Tensor tensor = Tensor::Allocate(dtype, shape).value();
    for (float& x : tensor.elements<float>()) x = next();
    for (uint8_t& x : tensor.elements<uint8_t>()) x = next() + 128;
    for (int8_t& x : tensor.elements<int8_t>()) x = next();
    for (int32_t& x : tensor.elements<int32_t>()) x = next();
    return graph.AddValue({.constant = ConstantOf(std::move(tensor))});
  }
  ValueId Real(float value) {
    return Fixed(DType::kFloat32, {}, [=] { return value; });
  }
  ValueId Drawn(DType dtype, const Shape& shape, int64_t magnitude) {
    return Fixed(dtype, shape,
                 [&] { return random.Int(-magnitude, magnitude); });
  }

  ValueId Op(const char* op, std::vector<ValueId> inputs,
             Attributes attributes = {}) {
    const ValueId output = graph.AddValue({});
    graph.nodes.push_back(
        {op, std::move(inputs), {output}, std::move(attributes)});
    return output;
  }

  ValueId Pair(ValueId x, float scale) {
    const ValueId s = Real(scale);
    const ValueId z = Drawn(GetParam(), {}, 20);
    return Op("DequantizeLinear", {Op("QuantizeLinear", {x, s, z}), s, z});
  }

  ValueId Input(const Shape& shape) {
    inputs.push_back(random.Floats(shape, 4));
    graph.inputs.push_back(graph.AddValue({.declared = DeclaredType{}}));
    return Pair(graph.inputs.back(), 0x1p-5F);
  }

  ValueId Weights(const Shape& shape, int64_t axis = 0) {
    const ValueId scales = Fixed(DType::kFloat32, {shape[axis]}, [&] {
      return random.OneOf({0x1p-8, 0x1p-9});
    });
    return Op("DequantizeLinear",
              {Drawn(GetParam(), shape, 127), scales,
               Drawn(GetParam(), {shape[axis]}, 3)},
              {{"axis", axis}});
  }
  ValueId Bias(int64_t count) {
    return Op("DequantizeLinear",
              {Drawn(DType::kInt32, {count}, 9000), Real(0x1p-13F)});
  }
  ValueId Conv(ValueId x, int64_t in = 4, int64_t scale_axis = 0) {
    return Op("Conv", {x, Weights({4, in, 3, 3}, scale_axis), Bias(4)},
              {{"pads", Integers{1, 1, 1, 1}}});
  }

  // Returns the operators that had a step of their own.
  std::string Check(const std::vector<ValueId>& outputs) {
    for (const ValueId id : outputs) graph.outputs.push_back({"", id});
    const Model model = ModelAccess::ModelOf(graph);
    std::vector<Shape> shapes;
    shapes.reserve(inputs.size());
    for (const Tensor& input : inputs) shapes.push_back(input.shape());
    for (const Layout layout : {Layout::kContiguous, Layout::kChannelsLast}) {
      const std::vector<Tensor> fused = Results(model, {shapes, layout, true});
      const std::vector<Tensor> plain = Results(model, {shapes, layout, false});
      for (size_t i = 0; i < outputs.size(); ++i) {
        const absl::Span<const float> expected = plain[i].elements<float>();
        EXPECT_NE(std::ranges::min(expected), std::ranges::max(expected));
        EXPECT_THAT(fused[i].elements<float>(),
                    testing::ElementsAreArray(expected));
      }
    }
    const Profile profile =
        TimeModel(model, context, {shapes}, {.warmup = 0, .runs = 1}).value();
    std::string steps;
    for (const Row& row : profile.layers) {
      if (!row.measured->fused_into.empty()) continue;
      steps += steps.empty() ? "" : " ";
      steps += row.type.ends_with("Linear") ? row.type.substr(0, 1) : row.type;
    }
    return steps;
  }

  std::vector<Tensor> Results(const Model& model,
                              const ExecutorOptions& options) {
    Executor executor = Executor::Create(model, context, options).value();
    std::vector<Tensor> arranged;
    arranged.reserve(inputs.size());
    for (const Tensor& input : inputs) {
      arranged.push_back(Tensor::CopyOf(input, options.layout).value());
    }
    std::vector<Tensor> results = executor.AllocateOutputs().value();
    for (Tensor& y : results) std::ranges::fill(y.elements<float>(), NAN);
    const std::vector<ConstTensorView> in(arranged.begin(), arranged.end());
    const std::vector<TensorView> out(results.begin(), results.end());
    const auto run = [&] { EXPECT_TRUE(executor.Run(context, in, out).ok()); };
    run();
    EXPECT_EQ(test::CountAllocations(run), 0);
    return results;
  }

  const Shape image = {2, 4, 6, 4};
  Context context = Context::Create({.threads = 2}).value();
  test::Random random{2};
  Graph graph;
  std::vector<Tensor> inputs;
};

TEST_P(QdqTest, AResidualAndAReluFuseWhereNoPairStandsBetween) {
  const ValueId x = Input(image);
  const ValueId y = Pair(Op("Relu", {Op("Add", {Conv(x), x})}), 0x1p-4F);
  EXPECT_EQ(Check({Pair(Op("Add", {y, Conv(Pair(Conv(y), 0x1p-3F))}), 0.25F)}),
            "Q Conv Conv Conv D");
}

TEST_P(QdqTest, EveryPairIsHonoured) {
  const ValueId x = Input(image);
  const ValueId sum = Pair(Op("Add", {Pair(Conv(x), 1), x}), 0x1p-4F);
  const ValueId twice = Pair(Pair(Op("Relu", {sum}), 0.5F), 0x1p-5F);
  EXPECT_EQ(Check({twice}), "Q Conv Add Relu Q D");
}

TEST_P(QdqTest, ClipsOfAnyBoundsFuse) {
  const ValueId x = Input(image);
  const auto clip = [&](ValueId y, float min, float max) {
    return Op("Clip", {y, Real(min), Real(max)});
  };
  EXPECT_EQ(Check({Pair(clip(Conv(x), 0, 2), 0x1p-4F),
                   Pair(clip(clip(Conv(x), -1.1F, 3), -2, 0.7F), 0x1p-4F),
                   Pair(clip(Op("GlobalAveragePool", {x}), 0, 6), 0x1p-7F)}),
            "Q Conv D Conv D GlobalAveragePool D");
}

TEST_P(QdqTest, PoolsAndConcatsStayInIntegers) {
  const ValueId x = Input({2, 4, 4, 8});
  const Attributes window = {{"kernel_shape", Integers{2, 2}}};
  const ValueId all =
      Pair(Op("Concat", {x, Op("Relu", {Conv(x)}), Pair(Conv(x), 0.5F)},
              {{"axis", int64_t{1}}}),
           0x1p-4F);
  const ValueId mean =
      Op("ReduceMean", {all},
         {{"axes", Integers{-1, -2}}, {"keepdims", int64_t{0}}});
  EXPECT_EQ(Check({Pair(Op("MaxPool", {x}, window), 0x1p-4F),
                   Pair(Op("AveragePool", {all}, window), 0x1p-5F),
                   Pair(Op("Flatten", {mean}), 0x1p-6F)}),
            "Q Conv Conv Concat ReduceMean MaxPool D AveragePool D Flatten D");
}

TEST_P(QdqTest, MatrixProductsGiveIntegersOrFloats) {
  const ValueId x = Input(image);
  const ValueId y = Op("MatMul", {x, Weights({4, 7}, 1)});
  const ValueId flat = Pair(Op("Flatten", {x}), 0x1p-5F);
  const Attributes by_row = {{"transB", int64_t{1}}};
  const ValueId hidden =
      Pair(Op("Relu", {Op("Gemm", {flat, Weights({9, 96}), Bias(9)}, by_row)}),
           0.25F);
  EXPECT_EQ(
      Check({Pair(Op("Add", {Bias(7), y}), 0x1p-4F),
             Op("Gemm", {hidden, Weights({9, 5}, 1), Bias(5)}),
             Op("Add", {Op("MatMul", {x, Weights({4, 3}, 1)}), Bias(3)})}),
      "Q MatMul Flatten Gemm D Gemm MatMul");
}

TEST_P(QdqTest, ProductsGiveFloatsWithTheirEpilogue) {
  const ValueId x = Input(image);
  const ValueId first = Op("Relu", {Conv(x)});
  const ValueId sum =
      Op("Clip", {Op("Add", {Conv(x), first}), Real(-1), Real(2)});
  EXPECT_EQ(
      Check({first, Op("Abs", {Op("Add", {Op("MatMul", {x, Weights({4, 4}, 1)}),
                                          sum})})}),
      "Q Conv Conv MatMul");
}

TEST_P(QdqTest, FactorsForEachChannelJoinTheRequantization) {
  const ValueId x = Input(image);
  const auto scaled = [&](ValueId y, const Shape& shape, double sign = 1) {
    const ValueId factors = Fixed(DType::kFloat32, shape, [&] {
      return sign * random.OneOf({1, 2, 4});
    });
    return Pair(Op("Mul", {y, factors}), 0x1p-3F);
  };
  EXPECT_EQ(
      Check({scaled(Op("Abs", {Conv(x)}), {4, 1, 1}),
             scaled(Op("Relu", {Op("Add", {Conv(x), x})}), {1, 4, 1, 1}),
             scaled(Op("Abs", {Op("MatMul", {x, Weights({4, 7}, 1)})}), {7}),
             // These three would be wrong there.
             scaled(Op("Relu", {Conv(x)}), {4, 1, 1}, -1),
             scaled(Op("Clip", {Conv(x), Real(0), Real(1)}), {4, 1, 1}),
             scaled(Conv(x), {4})}),
      "Q Conv D Conv D MatMul D Conv Mul Q D Conv Mul Q D Conv Mul Q D");
}

TEST_P(QdqTest, WhatHasNoInt8KernelRunsAsWritten) {
  const ValueId x = Input(image);
  const ValueId shared = Conv(x);
  const ValueId by_input_channel = Pair(Conv(x, 4, 1), 0.25F);
  const ValueId broadcast = Op("Add", {x, Input({2, 4, 1, 1})});
  const ValueId columns = Op("ReduceMean", {x}, {{"axes", Integers{0, 3}}});
  EXPECT_EQ(Check({shared, Pair(shared, 0.25F), by_input_channel,
                   Pair(broadcast, 0.25F), Pair(columns, 0x1p-5F)}),
            "Q D Conv Conv Q D Q D Add ReduceMean Q D Q D Q D");
}

INSTANTIATE_TEST_SUITE_P(, QdqTest,
                         testing::Values(DType::kUInt8, DType::kInt8),
                         [](const auto& info) {
                           return DTypeName(info.param);
                         });

}  // namespace
}  // namespace strider::model
