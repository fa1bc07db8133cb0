// Int8 convolution against the int64 reference, bit for bit, on every
// instruction set.

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "strider/ops/cpu/fast_conv/schemes.h"
#include "strider/ops/cpu/gemm/kernel.h"
#include "strider/ops/extras.h"
#include "strider/quant/quantized_conv2d.h"
#include "strider/quant/quantized_convolution.h"
#include "strider/reference/quantized_conv.h"
#include "strider/tests/support/conv_cases.h"
#include "strider/tests/support/conv_fixture.h"
#include "strider/tests/support/guarded_tensor.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::test {
namespace {

using testing::_;
using testing::Each;
using testing::Pair;

int32_t MinOf(DType dtype) { return dtype == DType::kInt8 ? -128 : 0; }

// Values from `low` to `high`; if `extreme`, only those two.
Tensor Bytes(Random& random, DType dtype, const Shape& shape, int64_t low,
             int64_t high, bool extreme) {
  Tensor tensor = Tensor::Allocate(dtype, shape, random.AnyLayout()).value();
  auto* bytes = static_cast<uint8_t*>(tensor.view().raw_data());
  for (int64_t i = 0; i < shape.num_elements(); ++i) {
    bytes[i] = static_cast<uint8_t>(extreme ? (random.OneIn(4) ? low : high)
                                            : random.Int(low, high));
  }
  return tensor;
}

struct Activations {
  // Only the lowest `levels` values of the type occur.
  static Activations Draw(Random& random, const Shape& shape, int64_t levels,
                          bool extreme) {
    const DType dtype = random.OneOf({DType::kUInt8, DType::kInt8});
    const int32_t min = MinOf(dtype);
    const int64_t zero_point =
        min + random.OneOf<int64_t>({0, levels / 2, random.Int(0, levels - 1),
                                     random.Int(0, 255), 255});
    return {Bytes(random, dtype, shape, min, min + levels - 1, extreme),
            {random.Real(0.01F, 0.1F), static_cast<int32_t>(zero_point)}};
  }

  Tensor values;
  QParams params;
};

// One convolution with its data, scales and fusions.
template <typename Case, typename Operator>
class Trial {
 public:
  Trial(const Case& shapes, Random& random)
      : shapes_(shapes),
        extreme_(random.OneIn(4)),
        // With ties, values are small enough that halves are not rounded away.
        ties_(!extreme_ && random.OneIn(4)),
        input_(Activations::Draw(
            random, shapes.input,
            ties_ ? 4 : random.OneOf<int64_t>({128, 128, 129, 130, 256, 256}),
            extreme_)),
        weights_(DrawWeights(random)),
        output_type_(random.OneOf({DType::kUInt8, DType::kInt8})),
        relu_(random.OneIn(3)) {
    DrawQuantization(random);
    if (random.OneIn(3))
      residual_ =
          Activations::Draw(random, shapes.OutputShape(), 256, extreme_);
    ties_ ? PlaceTies(random) : FitOutputScale(random);
    DrawExtras(random);
    conv_ = Operator::Create(shapes.options, weights_, quantization_, bias_)
                .value();
  }

  std::string Kernel(const Context& context) const {
    return conv_->KernelName(context, {input_.values, input_.params}).value();
  }

  // Draws the layouts, and whether a residual is added in place.
  Tensor Run(Context& context, Random& random) const {
    const GuardedTensor input(input_.values, random.AnyLayout());
    const Layout layout = random.AnyLayout();
    const GuardedTensor fresh(output_type_, shapes_.OutputShape(), layout);
    // Unlike NaN, any one poison is a valid result, so each run has its own.
    if (output_type_ != DType::kFloat32) {
      std::fill_n(static_cast<uint8_t*>(fresh.view().raw_data()),
                  fresh.view().shape().num_elements(), context.threads());
    }
    void* memory = fresh.view().raw_data();
    const internal::Extras extras = {
        .float_output = output_type_ == DType::kFloat32,
        .factors = factors_.empty() ? nullptr : factors_.data()};
    QuantizedPostOps post = {.relu = relu_, .extras = &extras};
    std::optional<GuardedTensor> residual;
    if (residual_) {
      post.residual = {residual.emplace(residual_->values, layout).view(),
                       residual_->params};
      if (random.OneIn(2)) memory = residual->view().raw_data();
    }
    const TensorView output(memory, output_type_, shapes_.OutputShape(),
                            layout);
    EXPECT_OK(conv_->Run(context, {input.view(), input_.params},
                         {output, output_}, post));
    EXPECT_LT(context.scratch_bytes(), 8 << 20);
    if (residual && memory == fresh.view().raw_data()) {
      EXPECT_TRUE(SameBits(residual->view(), residual_->values));
    }
    return Tensor::CopyOf(output, Layout::kContiguous).value();
  }

  void Check(const Tensor& output) const {
    reference::QuantizedConv conv = {.options = shapes_.options,
                                     .input = input_.values,
                                     .input_params = input_.params,
                                     .weights = weights_,
                                     .quantization = quantization_,
                                     .bias = bias_,
                                     .output_params = output_,
                                     .relu = relu_};
    if (output_type_ == DType::kFloat32 || !factors_.empty())
      return CheckExtras(conv, output);
    if (residual_) {
      conv.residual = residual_->values;
      conv.residual_params = residual_->params;
    }
    ASSERT_OK_AND_ASSIGN(const reference::Mismatches result,
                         reference::Compare(conv, output));
    EXPECT_TRUE(result.ok()) << result.ToString();
  }

 private:
  // Models ask for these. It draws from a copy, and leaves later cases alone.
  void DrawExtras(Random random) {
    const Shape shape = shapes_.OutputShape();
    if (random.OneIn(4)) {
      output_type_ = DType::kFloat32;
      if (residual_)
        residual_->values = random.Floats(shape, 100 * output_.scale);
    } else if (random.OneIn(5) && shapes_.channel_axis() == 0) {
      factors_.resize(shape[1] + internal::kMaxLanes);
      for (float& factor : factors_)
        factor = random.Real(0.5F, 2) / output_.scale;
    }
  }

  void CheckExtras(const reference::QuantizedConv& conv,
                   const Tensor& output) const {
    const Shape& shape = output.shape();
    Tensor reals = Tensor::Allocate(DType::kFloat32, shape).value();
    ASSERT_OK(reference::ComputeReals(conv, reals));
    const auto at = [](const Tensor& tensor, int64_t i) -> float {
      if (tensor.dtype() == DType::kFloat32) return tensor.data<float>()[i];
      if (tensor.dtype() == DType::kInt8) return tensor.data<int8_t>()[i];
      return tensor.data<uint8_t>()[i];
    };
    std::optional<Tensor> terms;
    if (residual_)
      terms = Tensor::CopyOf(residual_->values, Layout::kContiguous).value();
    const int64_t pixels = shape.Stride(1, Layout::kContiguous);
    for (int64_t i = 0; i < shape.num_elements(); ++i) {
      float y = at(reals, i);
      if (terms) {
        const auto [scale, zero] =
            factors_.empty() ? QParams() : residual_->params;
        y += scale * (at(*terms, i) - static_cast<float>(zero));
      }
      if (relu_) y = std::max(y, 0.0F);
      if (!factors_.empty()) {
        const auto least = static_cast<float>(MinOf(output_type_));
        y = std::nearbyint(y * factors_[i / pixels % shape[1]]);
        y = std::clamp(y + static_cast<float>(output_.zero_point), least,
                       least + 255);
      }
      ASSERT_EQ(at(output, i), y) << i;
    }
  }

  Tensor DrawWeights(Random& random) const {
    // Up to 64, no input can saturate a pair of products; from 65 it can.
    const int64_t limit =
        ties_ ? 2 : random.OneOf<int64_t>({64, 65, 128, 128, 128});
    return Bytes(random, DType::kInt8, shapes_.weights, -limit,
                 std::min<int64_t>(limit, 127), extreme_);
  }

  void DrawQuantization(Random& random) {
    const bool affine = !ties_ && random.OneIn(4);
    const int axis = shapes_.channel_axis();
    std::vector<QParams> params(random.OneIn(3) ? 1 : shapes_.weights[axis]);
    for (QParams& channel : params) {
      channel = {random.Real(0.005F, 0.01F),
                 affine ? static_cast<int32_t>(random.Int(-128, 127)) : 0};
    }
    quantization_ = params.size() == 1 ? Quantization::PerTensor(params[0])
                                       : Quantization::PerChannel(params, axis);
    output_.zero_point =
        MinOf(output_type_) + static_cast<int32_t>(random.Int(0, 255));
  }

  // Spreads the outputs over their range, where a wrong sum shows.
  void FitOutputScale(Random& random) {
    const Shape output = shapes_.OutputShape();
    auto depth = static_cast<float>(shapes_.weights.num_elements()) /
                 static_cast<float>(output[1]);
    // If it is transposed, an input's products are shared among more outputs.
    for (int i = 2; shapes_.channel_axis() == 1 && i < output.rank(); ++i)
      depth *=
          static_cast<float>(shapes_.input[i]) / static_cast<float>(output[i]);
    depth = std::max(depth, 1.0F);
    const float sum = (extreme_ ? depth : std::sqrt(depth)) * 80 * 60;
    output_.scale = sum * input_.params.scale * 0.0075F / random.Real(20, 120);
    if (residual_)
      residual_->params.scale = output_.scale * random.Real(0.1F, 1);
    if (!random.OneIn(3))
      bias_ = random.Floats({output[1]}, 30 * output_.scale);
  }

  // Every output lies on a half, or within a few ulps of one, so that any other
  // order of the float operations, or a fused one, rounds some the other way.
  void PlaceTies(Random& random) {
    const float weight_scale =
        random.OneIn(4) ? 0x1p-7F : quantization_.params[0].scale;
    input_.params = {random.OneIn(4) ? 0x1p-4F : input_.params.scale,
                     MinOf(input_.values.dtype()) + 1};
    output_ = {input_.params.scale * weight_scale, MinOf(output_type_) + 128};
    if (residual_)
      residual_->params = {output_.scale,
                           MinOf(residual_->values.dtype()) + 128};
    bias_ = random.Floats({shapes_.OutputShape()[1]});
    for (float& bias : bias_->elements<float>()) {
      bias = output_.scale * (static_cast<float>(random.Int(-20, 20)) + 0.5F);
    }
    for (QParams& channel : quantization_.params) {
      channel.scale = std::nextafter(weight_scale,
                                     random.OneOf({0.0F, weight_scale, 1.0F}));
    }
  }

  Case shapes_;
  bool extreme_;
  bool ties_;
  Activations input_;
  Tensor weights_;
  DType output_type_;
  bool relu_;
  Quantization quantization_;
  QParams output_;
  std::optional<Tensor> bias_;
  std::optional<Activations> residual_;
  std::vector<float> factors_;
  std::optional<Operator> conv_;
};

using QuantizedConv2dRandomTest = ConvFixture<Trial<ConvCase, QuantizedConv2d>>;
using QuantizedConvolutionRandomTest =
    ConvFixture<Trial<ConvolutionCase, QuantizedConvolution>, ConvolutionCase>;

TEST_F(QuantizedConv2dRandomTest, RandomConfigurationsEqualTheReference) {
  std::map<Isa, std::set<std::string>> kernels;
  for (int seed = 0; seed < RandomCaseCount() && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    ConvCase shapes = ConvCase::Draw(random);
    if (random.OneIn(2)) shapes.options.algorithm = ConvAlgorithm::kDirect;
    for (const auto& [isa, kernel] : Check(shapes, random))
      kernels[isa].insert(kernel);
  }
  for (const Isa isa : SupportedIsas()) {
    std::set<std::string> all = {"pointwise_i16",   "general_i16",
                                 "first_layer_i16", "small_group_i16",
                                 "depthwise_i16",   "few_outputs_i8"};
    if (isa != Isa::kPortable && isa != Isa::kNeon) {
      all.insert({"pointwise_i8", "general_i8", "first_layer_i8"});
    }
    if (isa == Isa::kAvxVnni || isa == Isa::kAvx512Vnni || isa == Isa::kAmx ||
        isa == Isa::kNeonDot) {
      all.insert({"depthwise_i8", "small_group_i8"});
    }
    if (isa == Isa::kAvx2 || isa == Isa::kAvx512) {
      all.insert({"pointwise_i8x2", "general_i8x2", "first_layer_i8x2"});
    }
    EXPECT_THAT(kernels[isa], testing::IsSupersetOf(all)) << IsaName(isa);
  }
}

TEST_F(QuantizedConv2dRandomTest,
       SchemesEqualTheReferenceOnAnyLayerThatTheyAccept) {
  Random random(2);
  for (int i = 0; i < RandomCaseCount() / 4 && !HasFailure(); ++i) {
    EXPECT_THAT(
        Check(ConvCase::DrawForScheme(random, /*integer=*/true), random),
        Each(Pair(_, testing::MatchesRegex("(winograd|strassen).*"))));
  }
}

// Some draws have weights for which only a smaller scheme is exact.
TEST_F(QuantizedConv2dRandomTest, EverySchemeEqualsTheReference) {
  Random random(4);
  const auto cases = SchemeConvCases(/*integer=*/true);
  for (const internal::Scheme& scheme : internal::kSchemes) {
    if (!scheme.Serves(/*integers=*/true)) continue;
    const std::string name = scheme.name;
    ASSERT_TRUE(cases.contains(name)) << name;
    std::set<Isa> reached;
    for (int draw = 0; draw < 4; ++draw) {
      for (const auto& [isa, kernel] : Check(cases.at(name), random)) {
        if (kernel == name + "_i16") reached.insert(isa);
      }
    }
    EXPECT_EQ(reached.size(), SupportedIsas().size()) << name;
  }
}

TEST_F(QuantizedConv2dRandomTest,
       ExtremeShapesEqualTheReferenceInBoundedScratch) {
  Random random(1);
  for (const ConvCase& shapes : ExtremeConvCases()) Check(shapes, random);
}

TEST_F(QuantizedConv2dRandomTest, BandsOfGroupsEqualTheReference) {
  Random random(5);
  for (const auto& [inputs, outputs] :
       {Size2d{4, 4}, Size2d{2, 1}, Size2d{6, 6}, Size2d{3, 5}}) {
    const ConvCase shapes = {{.padding = Padding::Same(), .groups = 23},
                             {2, 23 * inputs, 5, 21},
                             {23 * outputs, inputs, 3, 3}};
    for (int draw = 0; draw < 3; ++draw) Check(shapes, random);
  }
}

TEST_F(QuantizedConv2dRandomTest, WideLayersEqualTheReference) {
  Random random(8);
  for (const ConvCase& shapes : WideConvCases()) {
    for (int draw = 0; draw < 2; ++draw) Check(shapes, random);
  }
}

TEST_F(QuantizedConv2dRandomTest, EverySlidingKernelEqualsTheReference) {
  Random random(3);
  random.KeepChannelsLast();
  for (const ConvCase& shapes : DepthwiseConvCases()) Check(shapes, random);
}

TEST_F(QuantizedConvolutionRandomTest, RandomConfigurationsEqualTheReference) {
  for (int seed = 0; seed < RandomCaseCount() / 2 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Check(ConvolutionCase::Draw(random), random);
  }
}

TEST_F(QuantizedConvolutionRandomTest, SchemesEqualTheReference) {
  Random random(6);
  for (int i = 0; i < RandomCaseCount() / 10 && !HasFailure(); ++i) {
    EXPECT_THAT(Check(ConvolutionCase::DrawForScheme(random), random),
                Each(Pair(_, testing::MatchesRegex("(winograd|strassen).*"))));
  }
}

TEST_F(QuantizedConvolutionRandomTest,
       LongKernelsOnSmallMapsEqualTheReference) {
  Random random(12);
  for (int i = 0; i < RandomCaseCount() / 40 && !HasFailure(); ++i)
    Check(ConvolutionCase::DrawOnSmallMap(random), random);
}

TEST_F(QuantizedConvolutionRandomTest, NotableLayersEqualTheReference) {
  Random random(7);
  random.KeepChannelsLast();
  for (const ConvolutionCase& shapes : ConvolutionCase::Notable())
    Check(shapes, random);
}

}  // namespace
}  // namespace strider::test
