#include "strider/report/html/page.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "nlohmann/json.hpp"
#include "strider/core/text/text.h"
#include "strider/report/html/roofline.h"

namespace strider::report {
namespace {

using Json = nlohmann::json;
using model::Profile;
using model::Row;

struct Asset {
  std::string_view name;
  const char* text;
};

constexpr Asset kAssets[] = {
#include "strider/report/html/assets.inc"
};

constexpr char kPage[] = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>Strider</title>
<style>
$STYLE</style>
</head>
<body>
<noscript>This report needs JavaScript. The other formats of strider do not.</noscript>
<script type="application/json" id="data">$DATA</script>
<script>
"use strict";
$SCRIPT</script>
</body>
</html>
)";

// Control characters, changes of direction and bytes that are not UTF-8 show as
// they do in a terminal.
Json Text(const std::string& text) { return TerminalSafe(text); }

Json Texts(const std::vector<std::string>& texts) {
  Json list = Json::array();
  for (const std::string& text : texts) list.push_back(Text(text));
  return list;
}

// JSON has no infinity, but JavaScript's Number() reads these.
Json Number(std::optional<double> number) {
  if (!number) return nullptr;
  if (std::isinf(*number)) return *number > 0 ? "Infinity" : "-Infinity";
  return *number;
}

struct CellJson {
  Json operator()(std::monostate) const { return nullptr; }
  Json operator()(const std::string& text) const { return Text(text); }
  Json operator()(const Shape& shape) const { return shape.ToString(); }
  Json operator()(const Shapes& shapes) const { return ShapesText(shapes); }
  Json operator()(int64_t number) const { return number; }
  Json operator()(double number) const { return number; }
};

// The name is the tree, and always comes first.
Fields ColumnsOf(const ProfileReport& report) {
  using Names = std::vector<std::string>;
  Names names = report.timed
                    ? Names{"name",  "type",   "out_shape", "lat",   "FLOPS",
                            "flops", "params", "mem_rw",    "kernel"}
                    : Names{"name",   "type", "in_shape", "out_shape",
                            "params", "macs", "flops",    "mem_rw"};
  if (!report.fields.empty()) names.resize(1);
  for (const Field* field : report.fields) names.emplace_back(field->name);
  return *FieldsNamed(names, /*timed=*/true);
}

Json ColumnJson(const Field& field) {
  // In the order of Unit.
  constexpr const char* kUnits[] = {"text", "count", "bytes", "ms", "percent"};
  return {{"name", field.name},
          {"unit", kUnits[static_cast<int>(field.unit)]},
          {"measured", field.measured != nullptr},
          {"omits_unknown", field.omits_unknown}};
}

Json RowJson(const Row& row, const Fields& columns) {
  Json cells = Json::array();
  for (const Field* field : columns) {
    cells.push_back(std::visit(CellJson(), field->Of(row)));
  }
  Json object = {{"depth", row.depth}, {"cells", cells}};
  if (row.is_module && row.unknown_layers > 0) object["partial"] = true;
  if (row.measured && !row.measured->fused_into.empty()) {
    object["fused_into"] = Text(row.measured->fused_into);
  }
  return object;
}

Json StepJson(const model::StepProfile& step, const Roofs* roofs) {
  Json object = {{"name", Text(step.layer)}, {"type", Text(step.type)},
                 {"kernel", step.kernel},    {"int8", step.int8},
                 {"flops", step.flops},      {"bytes", step.bytes},
                 {"lat", step.lat},          {"saving", Saving(step.kernel)}};
  if (roofs == nullptr) return object;
  const Limit limit = LimitOf(step, *roofs);
  object["limit"] = {{"peak", limit.peak},
                     {"bandwidth", limit.bandwidth},
                     {"ms", limit.least_ms},
                     {"memory_bound", limit.memory_bound}};
  return object;
}

Json RoofsJson(const Roofs& roofs) {
  Json bandwidths = Json::array();
  for (const auto& [bytes, rate] : roofs.bandwidths) {
    bandwidths.push_back({{"bytes", bytes}, {"rate", rate}});
  }
  return {{"float32", roofs.float32},
          {"int8", roofs.int8},
          {"bandwidths", bandwidths}};
}

Json ModelJson(const Profile& profile, const Fields& columns,
               const std::optional<Roofs>& cpu_roofs) {
  const bool on_gpu = std::any_of(
      profile.steps.begin(), profile.steps.end(), [](const auto& step) {
        return step.backend == BackendName(Backend::kCuda);
      });
  const Roofs* roofs = cpu_roofs && !on_gpu ? &*cpu_roofs : nullptr;
  Json object = {{"name", Text(profile.name)},
                 {"notices", Texts(profile.notices)},
                 {"runs", profile.runs},
                 {"on_gpu", on_gpu},
                 {"roofs", roofs != nullptr ? RoofsJson(*roofs) : Json()},
                 {"rows", Json::array()},
                 {"steps", Json::array()},
                 {"tensors", Json::array()}};
  for (const Field* field : AllFields(/*timed=*/true)) {
    object["total"][field->name] =
        std::visit(CellJson(), field->Of(profile.total));
  }
  for (const Row& row : profile.layers) {
    object["rows"].push_back(RowJson(row, columns));
  }
  for (const model::StepProfile& step : profile.steps) {
    object["steps"].push_back(StepJson(step, roofs));
  }
  for (const model::TensorLife& tensor : profile.tensors) {
    object["tensors"].push_back({{"shape", tensor.shape.ToString()},
                                 {"dtype", DTypeName(tensor.dtype)},
                                 {"bytes", tensor.bytes},
                                 {"first", tensor.first_step},
                                 {"last", tensor.last_step}});
  }
  return object;
}

Json ProfilesJson(const ProfileReport& report,
                  const std::optional<Roofs>& roofs) {
  const Fields columns = ColumnsOf(report);
  Json data = {{"machine",
                {{"cpu", Text(report.machine.cpu)},
                 {"isa", report.machine.isa},
                 {"threads", report.machine.threads}}},
               {"timed", report.timed},
               {"nested", report.view == model::View::kAll},
               {"models", Json::array()}};
  for (const Field* field : columns) {
    data["columns"].push_back(ColumnJson(*field));
  }
  for (const Profile& profile : report.profiles) {
    data["models"].push_back(ModelJson(profile, columns, roofs));
  }
  return data;
}

Json QuantizationJson(const model::QuantizationReport& report) {
  Json layers = Json::array();
  for (const model::QuantizedLayer& layer : report.layers) {
    layers.push_back({{"name", Text(layer.name)},
                      {"type", Text(layer.type)},
                      {"quantized", layer.quantized},
                      {"why_float", Text(layer.why_float)},
                      {"float_ms", layer.times.float_ms},
                      {"int8_ms", layer.times.int8_ms},
                      {"damage", Number(layer.damage_sqnr_db)},
                      {"own", Number(layer.own_sqnr_db)},
                      {"accumulated", Number(layer.accumulated_sqnr_db)},
                      {"clipped", Number(layer.clipped)}});
  }
  const auto& worst = report.worst_channel;
  const auto& scores = report.scores;
  return {{"name", Text(report.name)},
          {"layers", layers},
          {"worst", worst ? Json{{"output", Text(worst->output)},
                                 {"index", worst->index},
                                 {"sqnr", Number(worst->sqnr_db)}}
                          : Json()},
          {"scores", scores ? Json{{"name", Text(scores->name)},
                                   {"before", scores->float_score},
                                   {"after", scores->int8_score}}
                            : Json()},
          {"warnings", Texts(report.warnings)},
          {"float_ms", report.times.float_ms},
          {"int8_ms", report.times.int8_ms},
          {"float_bytes", report.float_bytes},
          {"int8_bytes", report.int8_bytes},
          {"observer", Text(report.observer)},
          {"reduce_range", report.reduce_range},
          {"calibration_samples", report.calibration_samples},
          {"evaluation_samples", report.evaluation_samples},
          {"sqnr", Number(report.output_sqnr_db)},
          {"top1", Number(report.top1_agreement)},
          {"notices", Texts(report.notices)}};
}

std::string Page(const Json& data) {
  std::string style;
  std::string script;
  for (const Asset& asset : kAssets) {
    (asset.name == "style" ? style : script) += asset.text;
  }
  // Without a "<", nothing in the data can end its element or open another.
  const std::string json = absl::StrReplaceAll(
      data.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace),
      {{"<", "\\u003c"}});
  return absl::StrReplaceAll(
      kPage, {{"$STYLE", style}, {"$DATA", json}, {"$SCRIPT", script}});
}

}  // namespace

std::string ProfileHtml(const ProfileReport& report,
                        const std::optional<Roofs>& roofs) {
  return Page(ProfilesJson(report, roofs));
}

std::string QuantizationHtml(const model::QuantizationReport& report,
                             const ProfileReport& quantized,
                             const std::optional<Roofs>& roofs) {
  Json data = ProfilesJson(quantized, roofs);
  data["quantization"] = QuantizationJson(report);
  return Page(data);
}

}  // namespace strider::report
