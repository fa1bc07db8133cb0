// What quantizing a model gained and cost, as plain data.
// docs/quantizing-models.md defines every field.
//
// A signal-to-quantization-noise ratio (SQNR) is 10 log10(Σ f² / Σ (f - q)²)
// in dB, for the float model's values f and the quantized model's q. It is
// +infinity where they are equal, and may be -infinity, but is never NaN.

#ifndef STRIDER_MODEL_QUANTIZE_REPORT_H_
#define STRIDER_MODEL_QUANTIZE_REPORT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace strider::model {

// Medians. Both are 0 if nothing was timed, or the machine was too busy.
struct QuantizedTimes {
  double float_ms = 0;
  double int8_ms = 0;  // In the quantized model, even if the layer is float.

  std::optional<double> speedup() const {
    if (float_ms <= 0 || int8_ms <= 0) return std::nullopt;
    return float_ms / int8_ms;
  }
};

// A layer of the float model, with what is fused into it.
struct QuantizedLayer {
  std::string name;  // Dotted, as in a profile.
  std::string type;  // Such as "Conv" or "Conv+Add+Relu".
  bool quantized = false;
  std::string why_float;  // If it is not: "skipped", "min-sqnr"...
  QuantizedTimes times;
  // Of its output, if it were given exact inputs. Absent if it is float.
  std::optional<double> own_sqnr_db;
  // Of its output in the quantized model, with the errors of earlier layers.
  std::optional<double> accumulated_sqnr_db;
  // The share, from 0 to 1, of its float outputs that lie outside the range of
  // its int8 ones. Absent if its output is float.
  std::optional<double> clipped;
  // Of the model's output, if this layer alone were quantized: the mean of the
  // noise in the whole and in a channel. Absent if that was not measured.
  std::optional<double> damage_sqnr_db;
};

// Of the model's outputs.
struct QuantizedChannel {
  std::string output;
  int axis = 0;
  int64_t index = 0;
  double sqnr_db = 0;
};

struct QuantizedScores {
  std::string name;  // Of the metric.
  double float_score = 0;
  double int8_score = 0;
};

struct QuantizationReport {
  std::string name;                    // Of the model.
  std::vector<QuantizedLayer> layers;  // In the order in which they run.
  QuantizedTimes times;                // Of a whole run.
  int64_t float_bytes = 0;             // Of the weights and other constants.
  int64_t int8_bytes = 0;

  std::string observer;
  bool reduce_range = false;
  int64_t calibration_samples = 0;
  int64_t evaluation_samples = 0;  // Those on which errors were measured.

  double output_sqnr_db = 0;  // Of the worst output.
  // The share of samples, from 0 to 1, whose largest output is the same in both
  // models. Absent unless the first output is [samples, classes].
  std::optional<double> top1_agreement;
  std::vector<std::string> notices;  // Sentences for the user.

  std::string target;  // "strider" or "onnxruntime".
  std::optional<QuantizedChannel> worst_channel;
  std::optional<QuantizedScores> scores;
  std::vector<std::string> warnings;  // Reasons not to ship the model as it is.
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_REPORT_H_
