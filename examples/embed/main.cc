// usage: embed [TRACE.json]
// Runs a convolution in float, calibrates it, runs it in int8 and writes a
// trace. Fails if either result is wrong.

#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/tensor.h"
#include "strider/core/context.h"
#include "strider/core/tensor.h"
#include "strider/observers/observer.h"
#include "strider/ops/conv2d.h"
#include "strider/profiler/profiler.h"
#include "strider/quant/quantize.h"
#include "strider/quant/quantized_conv2d.h"

namespace {

void Check(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << status << '\n';
  std::exit(1);
}

template <typename T>
T Check(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

// Strider borrows the application's memory.
strider::TensorView View(app::Tensor& t) {
  return {t.values.data(), {t.n, t.c, t.h, t.w}};
}

}  // namespace

int main(int argc, char** argv) {
  using strider::DType, strider::QScheme;
  app::Tensor image = app::Random(1, 16, 34, 34, /*seed=*/1);
  app::Tensor weights = app::Random(32, 16, 3, 3, /*seed=*/2);
  app::Tensor in_float = {1, 32, 32, 32}, in_int8 = in_float;
  auto context = Check(strider::Context::Create());
  auto session = Check(strider::profiler::Session::Start());

  const auto conv = Check(strider::Conv2d::Create({}, View(weights)));
  Check(conv.Run(context, View(image), View(in_float)));

  // Observers choose the scales: of the input, the output and each filter.
  const auto calibrate = [&](strider::Observer observer, app::Tensor& tensor) {
    Check(observer.Observe(context, View(tensor)));
    return observer.CalculateQParams();
  };
  const auto min_max = Check(strider::MinMaxObserver::Create());
  const auto per_filter = Check(strider::PerChannelMinMaxObserver::Create(
      {.dtype = DType::kInt8, .qscheme = QScheme::kPerChannelSymmetric}));
  const strider::Quantization x_scale = calibrate(min_max, image);
  const strider::Quantization y_scale = calibrate(min_max, in_float);
  const strider::Quantization w_scales = calibrate(per_filter, weights);

  const auto x = Check(Quantize(context, View(image), DType::kUInt8, x_scale));
  const auto w =
      Check(Quantize(context, View(weights), DType::kInt8, w_scales));
  auto y = Check(context.Allocate(DType::kUInt8, View(in_int8).shape()));
  const auto int8_conv =
      Check(strider::QuantizedConv2d::Create({}, w.values, w_scales));
  Check(int8_conv.Run(context, {x.values, x_scale.params[0]},
                      {y, y_scale.params[0]}));
  Check(Dequantize(context, y, y_scale, View(in_int8)));

  Check(session.Stop());
  const char* trace = argc > 1 ? argv[1] : "trace.json";
  Check(ExportChromeTrace(session.trace(), trace));

  const app::Tensor expected = app::Convolve(image, weights);
  const double float_error = RelativeError(in_float, expected);
  const double int8_error = RelativeError(in_int8, expected);
  std::cout << "float error: " << float_error << "\nint8 error: " << int8_error
            << "\ntrace: " << std::filesystem::absolute(trace).string() << '\n';
  // Rounding three tensors to 8 bits costs about 1%.
  return float_error < 1e-5 && int8_error < 0.02 ? 0 : 1;
}
