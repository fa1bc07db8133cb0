#include "nlohmann/json.hpp"

#include <cmath>

#include "strider/report/quantization/report.h"

namespace strider::report {
namespace {

using Json = nlohmann::ordered_json;

// Keys may be added under this version. tests/cli/data has a file of each.
constexpr int kFormatVersion = 1;

// JSON has no infinities, and null stands for what was not measured.
Json Number(std::optional<double> value) {
  if (!value) return nullptr;
  if (std::isinf(*value)) return *value > 0 ? "inf" : "-inf";
  return *value;
}

Json JsonOf(const std::optional<model::QuantizedChannel>& channel) {
  if (!channel) return nullptr;
  return {{"output", channel->output},
          {"axis", channel->axis},
          {"index", channel->index},
          {"sqnr_db", Number(channel->sqnr_db)}};
}

Json JsonOf(const std::optional<model::QuantizedScores>& scores) {
  if (!scores) return nullptr;
  return {{"name", scores->name},
          {"float_score", scores->float_score},
          {"int8_score", scores->int8_score}};
}

}  // namespace

std::string QuantizationJson(const model::QuantizationReport& report,
                             const Machine& machine) {
  const bool timed = report.times.speedup().has_value();
  const auto with_times = [&](Json object, const model::QuantizedTimes& times) {
    object["float_ms"] = timed ? Json(times.float_ms) : Json();
    object["int8_ms"] = timed ? Json(times.int8_ms) : Json();
    object["speedup"] = Number(times.speedup());
    return object;
  };
  Json document = {
      {"format", "strider-quantization"},
      {"format_version", kFormatVersion},
      {"name", report.name},
      {"machine",
       {{"cpu", machine.cpu},
        {"isa", machine.isa},
        {"threads", machine.threads}}},
      {"observer", report.observer},
      {"target", report.target},
      {"reduce_range", report.reduce_range},
      {"calibration_samples", report.calibration_samples},
      {"evaluation_samples", report.evaluation_samples},
      {"warnings", report.warnings},
      {"notices", report.notices},
      {"total", with_times({{"float_bytes", report.float_bytes},
                            {"int8_bytes", report.int8_bytes},
                            {"output_sqnr_db", Number(report.output_sqnr_db)},
                            {"top1_agreement", Number(report.top1_agreement)},
                            {"worst_channel", JsonOf(report.worst_channel)},
                            {"metric", JsonOf(report.scores)}},
                           report.times)},
      {"layers", Json::array()}};
  for (const model::QuantizedLayer& layer : report.layers) {
    document["layers"].push_back(
        with_times({{"name", layer.name},
                    {"type", layer.type},
                    {"quantized", layer.quantized},
                    {"why_float", layer.why_float},
                    {"own_sqnr_db", Number(layer.own_sqnr_db)},
                    {"accumulated_sqnr_db", Number(layer.accumulated_sqnr_db)},
                    {"clipped", Number(layer.clipped)},
                    {"damage_sqnr_db", Number(layer.damage_sqnr_db)}},
                   layer.times));
  }
  // Names come from files, and need not be UTF-8.
  return document.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace strider::report
