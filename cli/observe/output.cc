#include "absl/strings/str_cat.h"
#include "nlohmann/json.hpp"
#include "strider/cli/observe/observe.h"
#include "strider/core/status_macros.h"
#include "strider/observers/catalog.h"
#include "strider/report/table.h"

namespace strider::cli {
namespace {

// It writes what is not finite, such as the ends of an empty range, as null.
using Json = nlohmann::ordered_json;

constexpr int kJsonVersion = 1;

const KindEntry& KindOf(const Observer& observer) {
  return *Find(kObserverKinds, observer.state().kind);
}

const char* DTypeOf(const Observer& observer) {
  return Find(kQuantizedDTypes, observer.state().options.dtype)->name;
}

const char* SchemeOf(const Observer& observer) {
  return Find(kQSchemes, *observer.state().options.qscheme)->name;
}

std::string Heading(const Observer& observer) {
  const ValueCounts& counts = observer.counts();
  return absl::StrCat(DTypeOf(observer), ", ", SchemeOf(observer), ": ",
                      counts.finite, " values; skipped ", counts.nan,
                      " NaN and ", counts.inf, " inf\n\n");
}

// One for each of the parameters, even before any data.
std::vector<ValueRange> RangesOf(const Observer& observer) {
  std::vector<ValueRange> ranges = observer.CalculateRanges();
  if (ranges.empty()) ranges.emplace_back();
  return ranges;
}

std::vector<Column> ResultColumns(const Column& label) {
  return {label, {"min"}, {"max"}, {"scale"}, {"zero_point"}};
}

// Nine digits give back the scale's float exactly.
Table::Row ResultRow(const Cell& label, ValueRange range, QParams params) {
  return {label, range.empty() ? Cell() : Cell::Significant(range.min, 6),
          range.empty() ? Cell() : Cell::Significant(range.max, 6),
          Cell::Significant(params.scale, 9), Cell::Integer(params.zero_point)};
}

void AddResult(const Observer& observer, Json& json) {
  json["observer"] = KindOf(observer).name;
  json["dtype"] = DTypeOf(observer);
  json["qscheme"] = SchemeOf(observer);
  if (KindOf(observer).per_channel) {
    json["ch_axis"] = observer.state().options.ch_axis;
  }
  for (const QParams& params : observer.CalculateQParams().params) {
    json["scale"].push_back(params.scale);
    json["zero_point"].push_back(params.zero_point);
  }
  for (const ValueRange& range : RangesOf(observer)) {
    json["min"].push_back(range.min);
    json["max"].push_back(range.max);
  }
  json["finite_count"] = observer.counts().finite;
  json["nan_count"] = observer.counts().nan;
  json["inf_count"] = observer.counts().inf;
}

}  // namespace

absl::StatusOr<std::string> ResultTable(const Observer& observer) {
  const KindEntry& kind = KindOf(observer);
  const std::vector<ValueRange> ranges = RangesOf(observer);
  const std::vector<QParams> params = observer.CalculateQParams().params;
  Table table(ResultColumns(
      kind.per_channel ? Column{"channel"} : Column{"observer", Align::kLeft}));
  for (size_t i = 0; i < params.size(); ++i) {
    const Cell label = kind.per_channel ? Cell::Integer(i) : Cell(kind.name);
    STRIDER_RETURN_IF_ERROR(
        table.AddRow(ResultRow(label, ranges[i], params[i])));
  }
  return Heading(observer) + RenderText(table);
}

std::string ResultJson(const Observer& observer) {
  Json json = {{"version", kJsonVersion}};
  AddResult(observer, json);
  return json.dump(2) + "\n";
}

absl::StatusOr<std::string> ComparisonTable(
    const std::vector<Contender>& contenders) {
  std::vector<Column> columns = ResultColumns({"observer", Align::kLeft});
  columns.insert(columns.end(), {Column{"clipped[%]"}, Column{"snr[dB]"}});
  Table table(columns);
  for (const auto& [observer, fidelity] : contenders) {
    Table::Row row = ResultRow(KindOf(observer).name, RangesOf(observer)[0],
                               observer.CalculateQParams().params[0]);
    row.push_back(Cell::Significant(100 * fidelity.clipped_share(), 3));
    row.push_back(Cell::Fixed(fidelity.snr_decibels(), 2));
    STRIDER_RETURN_IF_ERROR(table.AddRow(row));
  }
  return Heading(contenders[0].observer) + RenderText(table);
}

std::string ComparisonJson(const std::vector<Contender>& contenders) {
  Json json = {{"version", kJsonVersion}};
  for (const auto& [observer, fidelity] : contenders) {
    Json& entry = json["observers"].emplace_back();
    AddResult(observer, entry);
    entry["clipped_share"] = fidelity.clipped_share();
    entry["snr_db"] = fidelity.snr_decibels();
  }
  return json.dump(2) + "\n";
}

}  // namespace strider::cli
