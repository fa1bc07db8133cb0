#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "strider/report/quantization/report.h"
#include "strider/report/table.h"
#include "strider/report/units.h"

namespace strider::report {
namespace {

using model::QuantizationReport;
using model::QuantizedLayer;

constexpr size_t kFewLayers = 10;

bool IsTimed(const QuantizationReport& report) {
  return report.times.speedup().has_value();
}

Cell Fixed(std::optional<double> value, int decimals, double factor = 1) {
  return value ? Cell::Fixed(*value * factor, decimals) : Cell();
}

// Those that harm the output most, or failing that measure, their own.
std::vector<QuantizedLayer> WorstLayers(std::vector<QuantizedLayer> layers) {
  std::ranges::sort(layers, {}, [](const QuantizedLayer& layer) {
    return std::tuple(layer.damage_sqnr_db.value_or(INFINITY),
                      layer.own_sqnr_db.value_or(INFINITY), layer.name);
  });
  layers.resize(kFewLayers);
  return layers;
}

Table LayerTable(const QuantizationReport& report,
                 const std::vector<QuantizedLayer>& layers) {
  std::vector<Column> columns = {{"name", Align::kLeft},
                                 {"type", Align::kLeft}};
  if (IsTimed(report)) {
    columns.insert(columns.end(), {{"float ms"}, {"int8 ms"}, {"speed-up"}});
  }
  const bool ranked =
      std::ranges::any_of(layers, [](const QuantizedLayer& layer) {
        return layer.damage_sqnr_db.has_value();
      });
  if (ranked) columns.push_back({"output dB"});
  columns.insert(columns.end(), {{"own dB"}, {"total dB"}, {"clipped %"}});
  const bool any_float =
      !std::ranges::all_of(layers, &QuantizedLayer::quantized);
  if (any_float) columns.push_back({"in float", Align::kLeft});
  Table table(columns);
  for (const QuantizedLayer& layer : layers) {
    Table::Row row = {layer.name, layer.type};
    if (IsTimed(report)) {
      row.insert(row.end(),
                 {Fixed(layer.times.float_ms, 3), Fixed(layer.times.int8_ms, 3),
                  Fixed(layer.times.speedup(), 2)});
    }
    if (ranked) row.push_back(Fixed(layer.damage_sqnr_db, 1));
    row.insert(row.end(), {Fixed(layer.own_sqnr_db, 1),
                           Fixed(layer.accumulated_sqnr_db, 1),
                           Fixed(layer.clipped, 4, 100)});
    if (any_float) row.emplace_back(layer.why_float);
    table.AddRow(std::move(row)).IgnoreError();  // It has every column.
  }
  return table;
}

std::string Counted(int64_t count, const char* noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string Heading(const QuantizationReport& report) {
  return absl::StrCat(
      report.name, ", calibrated on ",
      Counted(report.calibration_samples, "sample"), " by the ",
      report.observer, " observer",
      report.reduce_range ? ", with 7-bit weights" : "",
      report.target == "onnxruntime" ? ", for ONNX Runtime" : "");
}

std::vector<std::string> Verdict(const QuantizationReport& report) {
  std::vector<std::string> lines;
  if (const std::optional<double> speedup = report.times.speedup()) {
    lines.push_back(absl::StrFormat("Latency: %s to %s, %.2fx as fast",
                                    HumanTime(report.times.float_ms),
                                    HumanTime(report.times.int8_ms), *speedup));
  }
  lines.push_back(absl::StrCat("Size: ", HumanBytes(report.float_bytes), " to ",
                               HumanBytes(report.int8_bytes)));
  if (const auto& scores = report.scores) {
    lines.push_back(absl::StrFormat(
        "Accuracy: %s %.2f to %.2f, %+.2f", scores->name, scores->float_score,
        scores->int8_score, scores->int8_score - scores->float_score));
  }
  std::string& output = lines.emplace_back(
      absl::StrFormat("Output: SQNR %.1f dB", report.output_sqnr_db));
  if (report.top1_agreement) {
    absl::StrAppendFormat(&output, ", top-1 agreement %.1f%%",
                          100 * *report.top1_agreement);
  }
  absl::StrAppend(&output, ", on ",
                  Counted(report.evaluation_samples, "sample"));
  if (const auto& worst = report.worst_channel) {
    lines.push_back(absl::StrFormat(
        "Worst channel: %.1f dB, number %d along axis %d of %s", worst->sqnr_db,
        worst->index, worst->axis, worst->output));
  }
  lines.push_back(absl::StrCat(
      "Layers: ",
      std::ranges::count_if(report.layers, &QuantizedLayer::quantized), " of ",
      report.layers.size(), " in int8"));
  for (const std::string& warning : report.warnings)
    lines.push_back("Warning: " + warning);
  return lines;
}

}  // namespace

std::string QuantizationText(const QuantizationReport& report,
                             const Machine& machine, DocumentStyle style,
                             LayersShown shown) {
  Document page(style);
  page.AddHeading(Heading(report));
  page.AddLines(Verdict(report));
  const bool few =
      shown == LayersShown::kTen && report.layers.size() > kFewLayers;
  page.AddTable(
      LayerTable(report, few ? WorstLayers(report.layers) : report.layers));
  std::vector<std::string> lines;
  if (few)
    lines.emplace_back(
        "These ten layers add the most noise; --all-layers lists them all.");
  for (const std::string& notice : report.notices)
    lines.push_back("Note: " + notice);
  if (IsTimed(report)) lines.push_back(MeasuredOn(machine));
  page.AddLines(lines);
  return page.text();
}

std::string QuantizationCsv(const QuantizationReport& report) {
  Table table({{"name"},
               {"type"},
               {"quantized"},
               {"why_float"},
               {"float_ms"},
               {"int8_ms"},
               {"speedup"},
               {"own_sqnr_db"},
               {"accumulated_sqnr_db"},
               {"clipped"},
               {"float_bytes"},
               {"int8_bytes"},
               {"top1_agreement"},
               {"damage_sqnr_db"},
               {"worst_channel_sqnr_db"},
               {"float_score"},
               {"int8_score"}});
  const auto number = [](std::optional<double> value, bool known = true) {
    return value && known ? Cell::Significant(*value, 15) : Cell();
  };
  const auto row_of = [&](const QuantizedLayer& layer) -> Table::Row {
    return {layer.name,
            layer.type,
            Cell::Integer(layer.quantized ? 1 : 0),
            layer.why_float,
            number(layer.times.float_ms, IsTimed(report)),
            number(layer.times.int8_ms, IsTimed(report)),
            number(layer.times.speedup()),
            number(layer.own_sqnr_db),
            number(layer.accumulated_sqnr_db),
            number(layer.clipped)};
  };
  for (const QuantizedLayer& layer : report.layers) {
    Table::Row row = row_of(layer);
    row.insert(row.end(),
               {Cell(), Cell(), Cell(), number(layer.damage_sqnr_db)});
    row.resize(table.columns().size());
    table.AddRow(std::move(row)).IgnoreError();
  }
  Table::Row total = row_of({.name = report.name,
                             .type = "Model",
                             .quantized = std::ranges::any_of(
                                 report.layers, &QuantizedLayer::quantized),
                             .times = report.times,
                             .accumulated_sqnr_db = report.output_sqnr_db});
  total.insert(
      total.end(),
      {Cell::Integer(report.float_bytes), Cell::Integer(report.int8_bytes),
       number(report.top1_agreement), Cell(),
       report.worst_channel ? number(report.worst_channel->sqnr_db) : Cell(),
       report.scores ? number(report.scores->float_score) : Cell(),
       report.scores ? number(report.scores->int8_score) : Cell()});
  table.AddRow(std::move(total)).IgnoreError();
  return RenderCsv(table);
}

}  // namespace strider::report
