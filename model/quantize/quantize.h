// From a float model to an int8 one, with what each layer gained and cost.
//
//   absl::StatusOr<SampleFiles> photos = OpenSamples({"photos"}, model);
//   absl::StatusOr<QuantizedModel> int8 =
//       QuantizeModel(model, context, photos->samples, {.min_sqnr_db = 20});
//   absl::Status status = SaveOnnx(*int8, "int8.onnx");
//
// Those other calls are in sample_files.h and model/onnx/save.h.
// docs/quantizing-models.md says what is quantized, and how.

#ifndef STRIDER_MODEL_QUANTIZE_QUANTIZE_H_
#define STRIDER_MODEL_QUANTIZE_QUANTIZE_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/model/model.h"
#include "strider/model/quantize/report.h"
#include "strider/model/quantize/samples.h"
#include "strider/observers/options.h"

namespace strider::model {

struct QuantizeProgress {
  std::string phase;  // Such as "calibrating".
  int64_t done = 0;
  int64_t total = 0;
};

// The runtime whose int8 kernels the file is written for. Any runs either.
enum class QuantizeTarget {
  kStrider,
  // Implies `reduce_range` and `separate_add`, and rounds before activations.
  kOnnxRuntime,
};

// How well a model does the user's task. Higher is better.
struct Metric {
  std::string name;  // For the report, such as "top-1".
  std::function<absl::StatusOr<double>(const Model&)> score;
};

// The percentage of the samples whose first output peaks at their label.
// `context` must outlive it.
Metric Top1(Context& context, Samples samples, std::vector<int64_t> labels);

struct QuantizeOptions {
  // For activations, so one that is not per channel.
  ObserverKind observer = ObserverKind::kHistogram;
  // Weights from -64 to 64, with which no x86 kernel saturates.
  bool reduce_range = false;
  // Rounds a convolution's output before a residual is added to it. That costs
  // time and accuracy, but ONNX Runtime needs it to run the layer in int8.
  bool separate_add = false;
  // Layers to leave in float: names, modules or operators, with * and ?.
  std::vector<std::string> skip;
  // Leaves layers in float until the output's SQNR is at least this: first
  // those that add the most noise to it for each millisecond that they save.
  std::optional<double> min_sqnr_db;

  // Errors are measured on at most `evaluation_samples` of these, evenly
  // spread. By default they are the calibration samples.
  std::optional<Samples> evaluation;
  int64_t evaluation_samples = 64;
  int timed_runs = 12;  // Of each model. May be 0.
  std::function<void(const QuantizeProgress&)> on_progress;

  QuantizeTarget target = QuantizeTarget::kStrider;
  // The report gives it for both models.
  std::optional<Metric> metric;
  // Like `min_sqnr_db`, until the metric is no further below the float model's.
  std::optional<double> max_drop;
};

struct QuantizedModel {
  Model model;  // Its float weights may still lie in the original's files.
  QuantizationReport report;
  std::vector<Shape> input_shapes;  // At which it was measured.
};

// The model has QuantizeLinear and DequantizeLinear nodes around its int8
// layers. Memory does not grow with the number of samples, and nothing that
// is timed has a say in the model.
absl::StatusOr<QuantizedModel> QuantizeModel(
    const Model& model, Context& context, const Samples& calibration,
    const QuantizeOptions& options = {});

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_QUANTIZE_H_
