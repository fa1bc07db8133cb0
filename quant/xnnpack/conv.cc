// The XNNPACK backend's int8 convolution.

#include <algorithm>
#include <bit>
#include <cmath>
#include <string>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/ops/xnnpack/driver.h"
#include "strider/quant/conv_backend.h"
#include "strider/quant/qparams_checks.h"
#include "strider/quant/xnnpack/packing.h"

namespace strider::internal {
namespace xnnpack {
namespace {

// From here on, one step of the residual crosses the output's whole range.
constexpr float kMaxResidualRatio = 256;

// Counted from the least value of its type, as all bytes are in this file.
template <typename Quantized>
int32_t ZeroPointOf(const Quantized& tensor) {
  return tensor.params.zero_point - QuantizedMin(tensor.values.dtype());
}

// What is left to do to the operator's results.
class Finisher {
 public:
  Finisher(const Int8ConvRun& run, DType results)
      : results_flip_(UnsignedFlip(results)),
        output_(static_cast<uint8_t*>(run.output.values.raw_data())),
        output_flip_(UnsignedFlip(run.output.values.dtype())),
        zero_point_(ZeroPointOf(run.output)),
        min_(run.post.relu ? zero_point_ : 0),
        // Older versions refuse a range of one value.
        grid_{1, zero_point_, std::min(min_, 254)} {
    if (!run.post.residual) return;
    const QuantizedInput& residual = *run.post.residual;
    residual_ = static_cast<const uint8_t*>(residual.values.raw_data());
    residual_flip_ = UnsignedFlip(residual.values.dtype());
    residual_zero_point_ = ZeroPointOf(residual);
    ratio_ = residual.params.scale / run.output.params.scale;
    // The results have only 8 bits. The finest grid that loses nothing to
    // saturation spans what some residual can bring into the output's range.
    const float low = static_cast<float>(min_ - zero_point_) -
                      ratio_ * static_cast<float>(255 - residual_zero_point_);
    const float step =
        std::max(1.0F, static_cast<float>(255 - min_) / 255 + ratio_);
    grid_ = {step, static_cast<int32_t>(std::lrint(-low / step)), 0};
  }

  const Grid& grid() const { return grid_; }

  bool has_work() const {
    return residual_ != nullptr || results_flip_ != output_flip_ ||
           grid_.min != min_;
  }

  void operator()(const void* results, int64_t first, int64_t count) const {
    // A copy, which the compiler knows that no store of a byte can change.
    const Finisher self = *this;
    const auto* bytes = static_cast<const uint8_t*>(results);
    uint8_t* output = output_ + first;
    if (residual_ == nullptr) {
      for (int64_t i = 0; i < count; ++i) output[i] = self.Convert(bytes[i]);
      return;
    }
    const uint8_t* residual = residual_ + first;
    for (int64_t i = 0; i < count; ++i) {
      output[i] = self.Add(bytes[i], residual[i]);
    }
  }

 private:
  uint8_t Convert(uint8_t result) const {
    return std::max<uint8_t>(result ^ results_flip_, min_) ^ output_flip_;
  }

  uint8_t Add(uint8_t result, uint8_t residual) const {
    // Adding this rounds to a whole number, in any instruction set's vectors.
    constexpr float kRounder = 0x1.8p23F;
    const auto a =
        static_cast<int16_t>((result ^ results_flip_) - grid_.zero_point);
    const auto b = static_cast<int16_t>((residual ^ residual_flip_) -
                                        residual_zero_point_);
    const float sum =
        static_cast<float>(a) * grid_.step + static_cast<float>(b) * ratio_;
    const float steps =
        std::min(std::max(sum, static_cast<float>(min_ - zero_point_)),
                 static_cast<float>(255 - zero_point_));
    return (std::bit_cast<int32_t>(steps + kRounder) + zero_point_) ^
           output_flip_;
  }

  uint8_t results_flip_;
  uint8_t* output_;
  uint8_t output_flip_;
  int32_t zero_point_;
  int32_t min_;
  Grid grid_;
  const uint8_t* residual_ = nullptr;
  uint8_t residual_flip_ = 0;
  int32_t residual_zero_point_ = 0;
  float ratio_ = 0;
};

absl::Status CheckResidual(const Int8ConvRun& run) {
  if (!run.post.residual) return absl::OkStatus();
  const float scale = run.post.residual->params.scale;
  if (scale / run.output.params.scale < kMaxResidualRatio) {
    return absl::OkStatus();
  }
  return Unsupported("residual scale is ", scale,
                     " but backend xnnpack needs it below ", kMaxResidualRatio,
                     " times the output scale, ", run.output.params.scale);
}

class Conv final : public Int8Conv {
 public:
  explicit Conv(const Int8Weights& weights)
      : weights_(weights), type_(ActivationTypeFor(weights)) {}

  absl::Status Prepare(const Context& context,
                       const Shape& input) const override {
    STRIDER_RETURN_IF_ERROR(Check(input));
    return Runtime::Of(context).status();
  }

  absl::StatusOr<std::string> KernelName(
      const Context& /*context*/, const QuantizedInput& input) const override {
    STRIDER_RETURN_IF_ERROR(Check(input.values.shape()));
    return Name();
  }

  absl::Status Run(Context& context, const Int8ConvRun& run) const override {
    const ConstTensorView& input = run.input.values;
    STRIDER_RETURN_IF_ERROR(Check(input.shape()));
    STRIDER_RETURN_IF_ERROR(CheckResidual(run));
    if (run.kernel_name != nullptr) *run.kernel_name = Name();
    const Finisher finisher(run, *type_);
    const Grid& grid = finisher.grid();
    const Scaling scaling = {run.input.params.scale, ZeroPointOf(run.input),
                             run.output.params.scale, grid};
    Job job = {weights_.filter, input, run.output.values,
               /*flip_sign=*/input.dtype() != *type_};
    if (finisher.has_work()) job.epilogue.emplace(finisher);
    return operators_.Use(
        context,
        {scaling.input_scale, static_cast<float>(scaling.input_zero_point),
         scaling.output_scale, grid.step, static_cast<float>(grid.zero_point),
         static_cast<float>(grid.min)},
        [&] { return Pack(weights_, *type_, scaling); },
        [&](Runtime& runtime, Operator& op) {
          return Drive(job, runtime, op);
        });
  }

 private:
  absl::Status Check(const Shape& input) const {
    STRIDER_RETURN_IF_ERROR(type_.status());
    return CheckSupported(weights_.filter, weights_.algorithm, input);
  }

  const char* Name() const {
    return *type_ == DType::kInt8 ? "qc8/xnnpack" : "qu8/xnnpack";
  }

  const Int8Weights& weights_;
  const absl::StatusOr<DType> type_;
  mutable OperatorCache operators_;
};

}  // namespace
}  // namespace xnnpack

absl::StatusOr<std::unique_ptr<Int8Conv>> MakeXnnpackInt8Conv(
    const Int8Weights& weights) {
  return std::make_unique<xnnpack::Conv>(weights);
}

}  // namespace strider::internal
