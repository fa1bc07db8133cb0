#include "strider/tests/backends/int8_trial.h"

#include <cmath>
#include <utility>
#include <vector>

#include "strider/tests/backends/backend_test.h"

namespace strider::test {
namespace {

constexpr float kWeightScale = 0.01F;

int Least(DType dtype) { return dtype == DType::kInt8 ? -128 : 0; }

DType AnyByte(Random& random) {
  return random.OneOf({DType::kUInt8, DType::kInt8});
}

int32_t AnyZeroPoint(Random& random, DType dtype) {
  const int64_t any = random.Int(0, 255);
  return Least(dtype) + random.OneOf<int64_t>({0, 128, 255, any, any, any});
}

Tensor AnyValues(Random& random, DType dtype, const Shape& shape) {
  return RandomBytes(random, dtype, shape, Least(dtype), Least(dtype) + 255);
}

}  // namespace

Tensor RandomBytes(Random& random, DType dtype, const Shape& shape, int low,
                   int high) {
  Tensor tensor = Tensor::Allocate(dtype, shape, Layout::kChannelsLast).value();
  for (int8_t& value : tensor.elements<int8_t>()) value = random.Int(low, high);
  for (uint8_t& value : tensor.elements<uint8_t>()) {
    value = random.Int(low, high);
  }
  return tensor;
}

Int8Trial Int8Trial::Plain(const ConvCase& shapes, Random& random) {
  std::vector<QParams> params(shapes.weights[0]);
  for (QParams& channel : params) {
    channel.scale = kWeightScale * random.Real(0.5F, 1);
  }
  // Outputs spread over their range, where a wrong sum shows.
  const auto depth = static_cast<float>(shapes.weights[1] * shapes.weights[2] *
                                        shapes.weights[3]);
  const float input_scale = random.Real(0.01F, 0.1F);
  const float output_scale =
      input_scale * kWeightScale * std::sqrt(depth) * random.Real(40, 200);
  return {
      .shapes = shapes,
      .weights = RandomBytes(random, DType::kInt8, shapes.weights, -127, 127),
      .quantization = Quantization::PerChannel(std::move(params)),
      .bias = random.Floats({shapes.weights[0]}, 30 * output_scale),
      .input = AnyValues(random, DType::kInt8, shapes.input),
      .input_params = {input_scale, 0},
      .output_params = {output_scale, 0},
      .relu = random.OneIn(3)};
}

void Int8Trial::VaryRun(Random& random) {
  const Tensor values = AnyValues(random, AnyByte(random), shapes.input);
  input = Tensor::CopyOf(values, random.AnyLayout()).value();
  input_params.zero_point = AnyZeroPoint(random, input.dtype());
  output_type = AnyByte(random);
  output_layout = random.AnyLayout();
  output_params.zero_point = AnyZeroPoint(random, output_type);
  relu = random.OneIn(3);
  residual.reset();
  if (!random.OneIn(3)) return;
  const DType dtype = AnyByte(random);
  const float ratio = random.Real(0.1F, random.OneIn(4) ? 8 : 1);
  AddResidual(dtype, {output_params.scale * ratio, AnyZeroPoint(random, dtype)},
              random);
}

void Int8Trial::AddResidual(DType dtype, QParams params, Random& random) {
  residual = AnyValues(random, dtype, shapes.OutputShape());
  residual_params = params;
}

QuantizedConv2d Int8Trial::Create() const {
  return QuantizedConv2d::Create(shapes.options, weights, quantization, bias)
      .value();
}

absl::StatusOr<reference::Mismatches> Int8Trial::Run(
    const QuantizedConv2d& conv, Context& context, Random& random) const {
  // Any one byte is a valid result, so the poison is noise.
  const Tensor noise = AnyValues(random, output_type, shapes.OutputShape());
  const bool in_place = residual && random.OneIn(2);
  const Tensor& before = in_place ? *residual : noise;
  Placed in(context, input, input.layout(), random);
  Placed out(context, before, output_layout, random);
  std::optional<Placed> addend;
  QuantizedPostOps post = {.relu = relu};
  if (residual) {
    addend.emplace(context, *residual, output_layout, random);
    post.residual = {in_place ? out.view() : addend->view(), residual_params};
  }
  const TensorView output(out.view().raw_data(), output_type, before.shape(),
                          output_layout, context.device());
  absl::Status status = conv.Run(context, {in.view(), input_params},
                                 {output, output_params}, post);
  EXPECT_OK(context.Synchronize());
  EXPECT_TRUE(SameBits(in.Read(), input));
  EXPECT_TRUE(!residual || SameBits(addend->Read(), *residual));
  const Tensor after = out.Read();
  if (!status.ok()) {
    EXPECT_TRUE(SameBits(after, before));
    return status;
  }
  return reference::Compare(
      {shapes.options, input, input_params, weights, quantization, bias,
       residual, residual_params, output_params, relu},
      {after.view().raw_data(), output_type, after.shape(), output_layout});
}

}  // namespace strider::test
