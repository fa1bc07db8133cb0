// What every backend's int8 convolution must do: stay within its stated number
// of steps of the reference, or refuse.

#include <cmath>

#include "strider/tests/backends/backend_test.h"
#include "strider/tests/backends/int8_trial.h"

namespace strider::test {
namespace {

// The bounds of docs/backends.md.
int AllowedSteps(Backend backend, const Int8Trial& trial) {
  if (backend == Backend::kNative) return 0;
  if (backend != Backend::kXnnpack || !trial.residual) return 1;
  return 2 + static_cast<int>(trial.residual_params.scale /
                              trial.output_params.scale / 2);
}

ConvCase Small() {
  return {{.padding = Padding::Same()}, {2, 8, 5, 7}, {12, 8, 3, 3}};
}

class Int8Conformance : public BackendTest {
 protected:
  enum class Demand {
    kServed,
    kServedOnCpu,     // cuDNN has few forms of int8.
    kServedByNative,  // The others may refuse, but may not be wrong.
  };

  static void Check(const Int8Trial& trial, const QuantizedConv2d& conv,
                    Demand demand, Context& context, Random& random) {
    SCOPED_TRACE(trial.shapes.ToString());
    const auto result = trial.Run(conv, context, random);
    if (result.ok()) {
      EXPECT_LE(result->worst_steps, AllowedSteps(GetParam(), trial))
          << result->ToString();
      return;
    }
    EXPECT_TRUE(IsRefusal(result.status(), GetParam()));
    EXPECT_TRUE(
        (demand == Demand::kServedOnCpu && context.device().is_gpu()) ||
        (demand == Demand::kServedByNative && GetParam() != Backend::kNative))
        << result.status();
  }

  // Checks `count` random layers, each after `alter`.
  static void CheckMany(int count, Demand demand,
                        absl::FunctionRef<void(Int8Trial&, Random&)> alter) {
    Context contexts[] = {NewContext(), NewContext(2)};
    for (int seed = 0; seed < count && !HasFailure(); ++seed) {
      SCOPED_TRACE(seed);
      Random random(seed);
      Int8Trial trial = Int8Trial::Plain(ConvCase::Draw(random), random);
      alter(trial, random);
      Check(trial, trial.Create(), demand, contexts[seed % 8 == 0 ? 1 : 0],
            random);
    }
  }
};

TEST_P(Int8Conformance, PlainLayersAreServed) {
  CheckMany(RandomCaseCount() / 20, Demand::kServed,
            [](Int8Trial& trial, Random& random) {
              ConvCase shapes = trial.shapes;
              shapes.options.groups = 1;
              shapes.options.dilation = {1, 1};
              shapes.input[1] = shapes.weights[1] = 4 * random.Int(1, 5);
              shapes.weights[0] = 4 * random.Int(1, 5);
              trial = Int8Trial::Plain(shapes, random);
            });
}

TEST_P(Int8Conformance, AnyTypeLayoutAndFusion) {
  CheckMany(RandomCaseCount() / 5, Demand::kServedOnCpu,
            [](Int8Trial& trial, Random& random) {
              trial.VaryRun(random);
              if (random.OneIn(4)) trial.bias.reset();
            });
}

TEST_P(Int8Conformance, AnyWeightsPerTensor) {
  CheckMany(RandomCaseCount() / 10, Demand::kServedOnCpu,
            [](Int8Trial& trial, Random& random) {
              trial.VaryRun(random);
              trial.weights = RandomBytes(random, DType::kInt8,
                                          trial.shapes.weights, -128, 127);
              QParams params = trial.quantization.params[0];
              if (random.OneIn(2)) params.zero_point = random.Int(-128, 127);
              trial.quantization = Quantization::PerTensor(params);
            });
}

TEST_P(Int8Conformance, AZeroPointForEachChannel) {
  CheckMany(40, Demand::kServedByNative, [](Int8Trial& trial, Random& random) {
    const int limit = random.OneOf({100, 127});
    trial.weights =
        RandomBytes(random, DType::kInt8, trial.shapes.weights, -limit, limit);
    for (QParams& channel : trial.quantization.params) {
      channel.zero_point = random.Int(-27, 27);
    }
  });
}

TEST_P(Int8Conformance, ExtremeValuesDoNotSaturateTheSums) {
  CheckMany(40, Demand::kServedByNative, [](Int8Trial& trial, Random& random) {
    for (Tensor* tensor : {&trial.input, &trial.weights}) {
      for (int8_t& value : tensor->elements<int8_t>()) {
        value = random.OneIn(2) ? -128 : 127;
      }
    }
    trial.output_params.scale *= 4;
  });
}

TEST_P(Int8Conformance, ScalesAndBiasesOfAnyMagnitude) {
  CheckMany(200, Demand::kServedByNative, [](Int8Trial& trial, Random& random) {
    trial = Int8Trial::Plain(Small(), random);
    if (random.OneIn(2)) trial.VaryRun(random);
    const auto power = [&](int low, int high) {
      return std::ldexp(1.0F, static_cast<int>(random.Int(low, high)));
    };
    // Small sums keep a large multiplier from saturating every output.
    const int limit = random.OneOf({0, 1, 127});
    trial.weights =
        RandomBytes(random, DType::kInt8, trial.shapes.weights, -limit, limit);
    trial.quantization.params[0].scale *= power(-40, 20);
    if (random.OneIn(3)) trial.bias->data<float>()[1] *= power(0, 40);
  });
}

TEST_P(Int8Conformance, ExtremeShapes) {
  Context context = NewContext();
  Random random(1);
  for (const ConvCase& shapes : ExtremeConvCases()) {
    Int8Trial trial = Int8Trial::Plain(shapes, random);
    trial.VaryRun(random);
    Check(trial, trial.Create(), Demand::kServedOnCpu, context, random);
  }
}

TEST_P(Int8Conformance, AnExplicitAlgorithmIsUsedOrRefused) {
  Context context = NewContext();
  Random random(4);
  for (const auto& [shapes, algorithm] : FastAlgorithmCases()) {
    const Int8Trial trial = Int8Trial::Plain(shapes, random);
    const QuantizedConv2d conv = trial.Create();
    Placed input(context, trial.input, Layout::kChannelsLast, random);
    const auto name =
        conv.KernelName(context, {input.view(), trial.input_params});
    EXPECT_TRUE(IsUsedOrRefused(algorithm, name, GetParam()));
    EXPECT_EQ(trial.Run(conv, context, random).status(), name.status());
  }
}

TEST_P(Int8Conformance, OneOperatorServesAnySizeAndScalesInTurn) {
  Context context = NewContext();
  Random random(2);
  Int8Trial trial = Int8Trial::Plain(Small(), random);
  const QuantizedConv2d conv = trial.Create();
  EXPECT_OK(conv.Prepare(context, trial.shapes.input));
  for (int run = 0; run < 80; ++run) {
    // One thing at a time, so that anything kept from the last run shows.
    const float factor = random.OneOf({0.8F, 1.25F});
    switch (random.Int(0, 5)) {
      case 0:
        trial.input_params.scale *= factor;
        break;
      case 1:
        trial.output_params.scale *= factor;
        break;
      case 2:
        trial.input_params.zero_point = random.Int(0, 127);
        break;
      case 3:
        trial.output_params.zero_point = random.Int(0, 127);
        break;
      case 4:
        trial.relu = !trial.relu;
        break;
      default:
        trial.shapes.input = {random.Int(0, 2), 8, random.Int(2, 3), 4};
        trial.VaryRun(random);
    }
    Check(trial, conv, Demand::kServedOnCpu, context, random);
  }
}

TEST_P(Int8Conformance, OneOperatorRunsOnManyThreadsAtOnce) {
  const auto same_weights = [] {
    Random random(3);
    return Int8Trial::Plain(Small(), random);
  };
  const QuantizedConv2d conv = same_weights().Create();
  FromManyThreads([&](Context& context, Random& random) {
    Int8Trial trial = same_weights();
    trial.output_params.scale *= random.Real(0.5F, 2);
    Check(trial, conv, Demand::kServed, context, random);
  });
}

INSTANTIATE_TEST_SUITE_P(Linked, Int8Conformance,
                         testing::ValuesIn(LinkedBackends()),
                         BackendTest::Name);

}  // namespace
}  // namespace strider::test
