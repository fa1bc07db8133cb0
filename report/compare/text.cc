#include "strider/report/compare/text.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "strider/report/table.h"
#include "strider/report/units.h"

namespace strider::report {
namespace {

// In the order of Verdict.
constexpr const char* kVerdicts[] = {"same",  "unclear", "SLOWER", "faster",
                                     "minor", "added",   "removed"};

const char* NameOf(Verdict verdict) {
  return kVerdicts[static_cast<int>(verdict)];
}

Table::Row Cells(const Change& change, const std::string& name) {
  const auto time = [](std::optional<double> ms) {
    return ms ? HumanTime(*ms) : "";
  };
  const bool has_ratio = change.old_ms > 0 && change.new_ms > 0;
  return {name,
          time(change.old_ms),
          time(change.new_ms),
          has_ratio
              ? absl::StrFormat("%+.1f%%",
                                100 * *change.new_ms / *change.old_ms - 100)
              : "",
          has_ratio ? absl::StrFormat("%.1f%%", 100 * change.noise) : "",
          NameOf(change.verdict),
          change.note};
}

Table TableOf(const ModelComparison& model, bool every_layer) {
  std::vector<Table::Row> rows;
  for (const Change& layer : model.layers) {
    if (every_layer ||
        (layer.verdict != Verdict::kSame && layer.verdict != Verdict::kMinor)) {
      rows.push_back(Cells(layer, layer.name));
    }
  }
  rows.push_back(Cells(model.total, "(whole model)"));
  std::vector<Column> columns = {{"name", Align::kLeft},
                                 {"old"},
                                 {"new"},
                                 {"change"},
                                 {"noise"},
                                 {"verdict", Align::kLeft},
                                 {"note", Align::kLeft}};
  if (std::all_of(rows.begin(), rows.end(), [](const Table::Row& row) {
        return row.back().text().empty();
      })) {
    columns.pop_back();
  }
  Table table(columns);
  for (Table::Row& row : rows) {
    row.resize(columns.size());
    table.AddRow(std::move(row)).IgnoreError();
  }
  return table;
}

// "resnet18: 16 same, 1 SLOWER, 52 minor"
std::string Heading(const ModelComparison& model) {
  std::map<Verdict, int> counts;
  for (const Change& layer : model.layers) ++counts[layer.verdict];
  return absl::StrCat(
      model.total.name, counts.empty() ? "" : ": ",
      absl::StrJoin(counts, ", ", [](std::string* out, const auto& count) {
        absl::StrAppend(out, count.second, " ", NameOf(count.first));
      }));
}

std::string Conclusion(const Comparison& comparison, double threshold) {
  std::vector<std::string> slower;
  std::vector<std::string> unclear;
  for (const ModelComparison& model : comparison.models) {
    const Change& total = model.total;
    if (model.regressed()) slower.push_back(total.name);
    if (total.verdict == Verdict::kUnclear && total.new_ms > total.old_ms) {
      unclear.push_back(total.name);
    }
  }
  const std::string beyond = absl::StrFormat(" beyond %g%%", 100 * threshold);
  if (!slower.empty()) {
    return absl::StrCat("Regression", beyond, " in ",
                        absl::StrJoin(slower, ", "), ".");
  }
  if (unclear.empty()) return absl::StrCat("No regression", beyond, ".");
  return absl::StrCat("No regression", beyond,
                      " is proven, but noise may hide one in ",
                      absl::StrJoin(unclear, ", "), ".");
}

}  // namespace

std::string ComparisonText(const Comparison& comparison,
                           const CompareOptions& options, bool every_layer,
                           DocumentStyle style) {
  Document page(style);
  std::vector<std::string> lines = comparison.warnings;
  for (const ModelComparison& model : comparison.models) {
    page.AddHeading(Heading(model));
    page.AddTable(TableOf(model, every_layer));
    for (const std::string& warning : model.warnings) {
      lines.push_back(absl::StrCat(model.total.name, ": ", warning));
    }
  }
  for (std::string& line : lines) line.insert(0, "Warning: ");
  lines.push_back(Conclusion(comparison, options.threshold));
  page.AddLines(lines);
  return page.text();
}

}  // namespace strider::report
