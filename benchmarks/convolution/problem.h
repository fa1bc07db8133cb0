// A layer with data: the tensors that every backend is given, and the check of
// what it writes.

#ifndef STRIDER_BENCHMARKS_CONVOLUTION_PROBLEM_H_
#define STRIDER_BENCHMARKS_CONVOLUTION_PROBLEM_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "strider/benchmarks/workloads/layer.h"
#include "strider/core/tensor.h"
#include "strider/quant/qparams.h"
#include "strider/reference/conv.h"
#include "strider/reference/quantized_conv.h"

namespace strider::bench {

// What is the same for all the layers of a run.
struct Settings {
  bool int8 = false;
  int activation_bits = 8;
  bool add = false;
  bool in_place = false;  // Of the add.
  bool relu = false;
  Layout layout = Layout::kChannelsLast;
  ConvAlgorithm algorithm = ConvAlgorithm::kAuto;  // Of `native`.
  Precision precision = Precision::kFloat32;       // Of `native` and `cuda`.
};

struct Verdict {
  // Float: the relative L2 error. Int8: the largest difference in steps.
  double error = 0;
  // Within the reference's bounds, which for int8 means bit for bit.
  bool agrees = false;
  std::string details;
};

// The data are seeded. Repeating an in-place add makes the output grow only
// linearly, so it reaches neither infinity nor denormals.
struct Problem {
  static absl::StatusOr<Problem> Create(const Layer& layer,
                                        const Settings& given);

  // What a run adds: nothing, the residual, or the output itself.
  std::optional<ConstTensorView> Addend() const;

  // Poisons the output, or for an in-place add fills it with the residual.
  void ResetOutput();

  // Judges the output of one run after ResetOutput().
  absl::StatusOr<Verdict> Check(const reference::Sample& sample) const;

  // This problem for the references, adding `addend`.
  reference::Conv AsFloat(const std::optional<ConstTensorView>& addend) const;
  reference::QuantizedConv AsInt8(
      const std::optional<ConstTensorView>& addend) const;

  Layer layer;
  Settings settings;
  Tensor input;    // Float32 or uint8, like the output and the residual.
  Tensor weights;  // Float32 or int8; contiguous.
  Tensor bias;     // Float32.
  Tensor output;
  std::optional<Tensor> residual;  // Never written.

  // For int8. The zero points of the input and the weights are 0, and so is the
  // output's under ReLU. The residual is quantized like the output.
  QParams input_params;
  Quantization weight_quantization;  // Per output channel of the weights.
  QParams output_params;
};

}  // namespace strider::bench

#endif  // STRIDER_BENCHMARKS_CONVOLUTION_PROBLEM_H_
