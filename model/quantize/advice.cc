#include "strider/model/quantize/advice.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "strider/model/graph/errors.h"

namespace strider::model {
namespace {

// The error is then a third of the values.
constexpr double kSpoiltDb = 10;

constexpr char kRemedy[] =
    "Check that the samples are prepared as in training, and judge the model "
    "on its task, "
    "or leave more in float with --min-sqnr, --max-drop or --skip.";

// Where the analysis has stages, a result may be no output.
std::string NameOfResult(const Analysis& analysis, size_t result) {
  const ValueId id = analysis.results[result];
  const std::vector<Output>& outputs = analysis.graph->outputs;
  const auto output = std::ranges::find(outputs, id, &Output::value);
  return output != outputs.end() ? output->name
                                 : analysis.graph->values[id].name;
}

// Whether it is a form that ONNX Runtime's int8 convolution lacks.
bool IsFloatInOnnxRuntime(const Unit& unit, const Choice& choice) {
  const Epilogue& epilogue = unit.step.epilogue;
  return choice.quantized() && unit.step.As<op::Conv>() &&
         (epilogue.function || epilogue.residual || !choice.integer_output);
}

}  // namespace

void JudgeOutputs(const Network& network, const OutputErrors& errors,
                  QuantizationReport& report) {
  report.output_sqnr_db = errors.sqnr_db();
  report.top1_agreement = errors.top1_agreement();
  const std::vector<OutputErrors::Channel> channels = errors.Channels();
  if (!channels.empty()) {
    const auto& [output, axis, index, sqnr_db] = channels.front();
    report.worst_channel = {NameOfResult(network.analysis, output), axis, index,
                            sqnr_db};
  }
  if (errors.needs_more_samples()) {
    report.notices.emplace_back(
        "Some output channels have under 16 values, too few to judge them "
        "apart: give more samples.");
  }
  const auto spoilt = std::ranges::count_if(channels, [](const auto& channel) {
    return channel.sqnr_db < kSpoiltDb;
  });
  if (report.output_sqnr_db < kSpoiltDb) {
    report.warnings.push_back(
        absl::StrFormat("The output is only %.1f dB above its error. %s",
                        report.output_sqnr_db, kRemedy));
  } else if (spoilt > 0) {
    const QuantizedChannel& worst = *report.worst_channel;
    report.warnings.push_back(absl::StrFormat(
        "%d of %d output channels are under %.0f dB. The worst is %d along "
        "axis %d of %s, at %.1f dB. %s",
        spoilt, channels.size(), kSpoiltDb, worst.index, worst.axis,
        Quoted(worst.output), worst.sqnr_db, kRemedy));
  }
}

void ExplainChoices(const Network& network, const Choices& choices,
                    QuantizationReport& report) {
  if (std::ranges::none_of(choices, &Choice::quantized)) {
    const auto product = std::ranges::find_if(
        network.units,
        [](const Unit& unit) { return WeightsOf(unit.step) != nullptr; });
    report.notices.push_back(absl::StrCat(
        "Every layer stays in float; the reason for ",
        Quoted(product->head().name),
        " is: ", choices[product - network.units.begin()].why_float, "."));
    return;
  }
  if (network.target != QuantizeTarget::kStrider) return;
  int slow = 0;
  for (size_t i = 0; i < choices.size(); ++i)
    slow += IsFloatInOnnxRuntime(network.units[i], choices[i]) ? 1 : 0;
  if (slow == 0 && report.reduce_range) return;
  report.notices.push_back(absl::StrCat(
      "For ONNX Runtime, use --target onnxruntime: it ",
      slow > 0 ? absl::StrCat("runs ", slow, " of these convolutions in float")
               : "",
      slow > 0 && !report.reduce_range ? ", and " : "",
      report.reduce_range ? ""
                          : "can saturate on these weights on x86 without VNNI",
      "."));
}

}  // namespace strider::model
