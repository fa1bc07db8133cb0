// Models whose sizes, or whose way, depend on the data.

#include <string>
#include <vector>

#include "strider/model/executor.h"
#include "strider/model/profile.h"
#include "strider/model/quantize/quantize.h"
#include "strider/model/runtime/staged_engine.h"
#include "strider/tests/model/graph_writer.h"
#include "strider/tests/support/conv_cases.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::model {
namespace {

using test::Fails;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class StagedTest : public testing::Test, protected GraphWriter {
 protected:
  // The elements of `x` that are above zero.
  ValueId Positives(ValueId x) {
    const ValueId places = Op("NonZero", {Op("Greater", {x, Real(0)})});
    return Op("GatherND", {x, Op("Transpose", {places})});
  }

  // `x` through `when_true` or Neg.
  ValueId Branch(ValueId condition, ValueId x, const char* when_true) {
    const auto branch = [](const char* op) {
      GraphWriter inner;
      return inner.SubgraphGiving({inner.Op(op, {inner.Input()})});
    };
    const ValueId y = Op(
        "If", {condition, x},
        {{"then_branch", branch(when_true)}, {"else_branch", branch("Neg")}});
    graph.nodes.back().captures = 1;
    return y;
  }

  // Doubles the row `x` by a product with captured weights, while it is below
  // `bound`. Gives the last row, and all of them.
  std::vector<ValueId> Doubling(ValueId limit, ValueId x,
                                std::optional<float> bound) {
    GraphWriter body;
    body.Input();
    ValueId condition = body.Input();
    const ValueId row = body.Input();
    const ValueId next = body.Op("MatMul", {row, body.Input()});
    if (bound)
      condition =
          body.Op("Less", {body.Op("ReduceMax", {next}), body.Real(*bound)});
    const std::vector<ValueId> outputs =
        Ops("Loop",
            {limit, Fixed<bool>({}, {true}), x, Fixed({2, 2}, {2, 0, 0, 2})}, 2,
            {{"body", body.SubgraphGiving({condition, next, next})}});
    graph.nodes.back().captures = 1;
    return outputs;
  }

  Context context = Context::Create({.threads = 2}).value();
  Frame frame;
};

TEST_F(StagedTest, AStageIsPlannedAnewWhenItsSizesChange) {
  const Graph& whole = Giving({Op("Sqrt", {Positives(Input({4}))})});
  const StagedEngine engine(whole, {.records = true});
  RunRecord record;
  const auto roots = [&](const std::vector<float>& values) {
    record = {};
    return ValuesOf(
        engine
            .Run(context, frame, {TensorOf({4}, values)}, std::nullopt, &record)
            .value()[0]);
  };
  EXPECT_THAT(roots({4, -1, 9, 0}), ElementsAre(2, 3));
  const RunRecord first = record;
  EXPECT_THAT(roots({-1, 1, -1, 16}), ElementsAre(1, 4));
  EXPECT_EQ(record.parts[1].stage, first.parts[1].stage);
  EXPECT_THAT(roots({-1}), ElementsAre());
  EXPECT_THAT(roots({1, 4, 9, 16}), ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(record.parts[0].stage, first.parts[0].stage);
  EXPECT_NE(record.parts[1].stage, first.parts[1].stage);
}

TEST_F(StagedTest, AndWhenAValueThatDecidedASizeChanges) {
  const ValueId k = Op("Abs", {Input({1}, DType::kInt64)});
  const Graph& whole = Giving({Op("TopK", {Fixed({4}, {3, 9, 1, 7}), k})});
  const StagedEngine engine(whole, {.max_plans = 4});
  const auto best = [&](int64_t count) {
    return ValuesOf(
        engine.Run(context, frame, {TensorOf<int64_t>({1}, {count})})
            .value()[0]);
  };
  EXPECT_THAT(best(-1), ElementsAre(9));
  EXPECT_THAT(best(3), ElementsAre(9, 7, 3));
  EXPECT_THAT(best(1), ElementsAre(9));
}

TEST_F(StagedTest, ASizeFromTheDataHasToFitTheMemory) {
  const ValueId size = Op("Abs", {Input({1}, DType::kInt64)});
  const Model model = ModelGiving({Op("Expand", {Real(1), size})});
  const auto result =
      RunModel(model, context, {TensorOf<int64_t>({1}, {int64_t{1} << 45})});
  EXPECT_TRUE(absl::IsResourceExhausted(result.status())) << result.status();
  EXPECT_TRUE(Fails(result, "GiB of memory"));
}

TEST_F(StagedTest, AnExecutorSaysWhatToUseInstead) {
  const Model model = ModelGiving({Positives(Input({4}))});
  EXPECT_TRUE(Fails(Executor::Create(model, context, {shapes}), "NonZero",
                    "RunModel()"));
}

TEST_F(StagedTest, EveryMissingOperatorIsNamedBeforeAnythingRuns) {
  const ValueId x = Op("Det", {Positives(Input({4}))});
  const Model model = ModelGiving({Branch(Op("IsNaN", {x}), x, "Unique")});
  EXPECT_TRUE(
      Fails(RunModel(model, context, {TensorOf({4}, {1})}), "Det, Unique"));
}

TEST_F(StagedTest, AnIfTakesEitherWay) {
  const ValueId x = Input({1});
  const Model model =
      ModelGiving({Branch(Op("Greater", {x, Real(5)}), x, "Sqrt")});
  EXPECT_THAT(
      ValuesOf(RunModel(model, context, {TensorOf({1}, {9})}).value()[0]),
      ElementsAre(3));
  EXPECT_THAT(
      ValuesOf(RunModel(model, context, {TensorOf({1}, {4})}).value()[0]),
      ElementsAre(-4));
}

TEST_F(StagedTest, AConstantIfIsWrittenOutAndItsOtherBranchMayHoldAnything) {
  const Model model =
      ModelGiving({Branch(Fixed<bool>({}, {false}), Input({3}), "Det")});
  EXPECT_OK(Executor::Create(model, context, {shapes}));
  EXPECT_EQ(CountModel(model, {shapes}).value().total.flops, 3);
}

TEST_F(StagedTest, ALoopEndsAtItsLimitOrItsCondition) {
  const ValueId limit = Input({}, DType::kInt64);
  const Model model = ModelGiving(Doubling(limit, Input({1, 2}), 20));
  const auto run = [&](int64_t turns) {
    return RunModel(model, context,
                    {TensorOf<int64_t>({}, {turns}), TensorOf({1, 2}, {1, 3})})
        .value();
  };
  EXPECT_THAT(ValuesOf(run(100)[0]), ElementsAre(8, 24));
  EXPECT_THAT(ValuesOf(run(2)[1]), ElementsAre(2, 6, 4, 12));
  EXPECT_EQ(run(2)[1].shape(), (Shape{2, 1, 2}));
  EXPECT_THAT(ValuesOf(run(0)[0]), ElementsAre(1, 3));
  EXPECT_THAT(ValuesOf(run(0)[1]), ElementsAre());
}

TEST_F(StagedTest, AShortLoopIsCountedAtOnceAndALongOneByRunningIt) {
  const ValueId x = Input({1, 2});
  const Model few = ModelGiving(Doubling(Fixed<int64_t>({}, {3}), x, {}));
  EXPECT_EQ(CountModel(few, {shapes}).value().total.macs, 3 * 4);
  EXPECT_THAT(
      ValuesOf(RunModel(few, context, {TensorOf({1, 2}, {1, 3})}).value()[1]),
      ElementsAre(2, 6, 4, 12, 8, 24));

  graph.nodes.clear();
  const Model many =
      ModelGiving({Op("Relu", {Doubling(Fixed<int64_t>({}, {40}), x, {})[1]})});
  const Profile counted = CountModel(many, {shapes}).value();
  EXPECT_EQ(counted.total.unknown_layers, 2);
  EXPECT_THAT(counted.notices,
              Contains(HasSubstr("Sizes depend on the data at: Loop.")));
  const Profile timed = TimeModel(many, context, {shapes}, {0, 3}).value();
  EXPECT_EQ(timed.total.unknown_layers, 0);
  EXPECT_EQ(timed.total.macs, 40 * 4);
  EXPECT_THAT(timed.layers[1].out_shapes, ElementsAre(Shape{40, 1, 2}));
  EXPECT_GT(timed.layers[0].measured->lat, 0);
}

TEST_F(StagedTest, TheLayersBeforeAreQuantized) {
  const ValueId y = Op("Conv", {Input({1, 2, 8}), Fixed({1, 2, 1}, {1, -2})});
  const Model model = ModelGiving({Positives(y)});
  const Samples samples = {
      8, [](int64_t i) {
        std::vector<Tensor> sample;
        sample.push_back(test::Random(i).Floats({1, 2, 8}));
        return sample;
      }};
  ASSERT_OK_AND_ASSIGN(
      const QuantizedModel int8,
      QuantizeModel(model, context, samples, {.timed_runs = 1}));
  EXPECT_TRUE(int8.report.layers[0].quantized);
  EXPECT_THAT(int8.report.notices, Contains(HasSubstr("NonZero")));
  const Tensor input = TensorOf({1, 2, 8}, {0.5F, -0.5F});
  EXPECT_THAT(ValuesOf(RunModel(int8.model, context, {input}).value()[0]),
              testing::AllOf(testing::SizeIs(4),
                             testing::Each(testing::FloatNear(0.5F, 0.05F))));
}

}  // namespace
}  // namespace strider::model
