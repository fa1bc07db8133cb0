// Tables with units, for a terminal or a Markdown page.

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "strider/report/profile/report.h"
#include "strider/report/table.h"
#include "strider/report/units.h"

namespace strider::report {
namespace {

using model::Profile;
using model::Row;
using Names = std::vector<std::string>;

// A default column makes way before names are cut to less than this.
constexpr int64_t kReadableName = 28;

std::string WithUnit(double number, Unit unit) {
  switch (unit) {
    case Unit::kBytes:
      return HumanBytes(static_cast<int64_t>(number));
    case Unit::kMilliseconds:
      return HumanTime(number);
    case Unit::kPercent:
      return absl::StrFormat("%.1f", number);
    default:
      return HumanCount(number);
  }
}

struct ValueText {
  std::string operator()(std::monostate) const { return "unknown"; }
  std::string operator()(const std::string& text) const { return text; }
  std::string operator()(const Shape& shape) const { return shape.ToString(); }
  std::string operator()(const Shapes& all) const { return ShapesText(all); }
  std::string operator()(double number) const { return WithUnit(number, unit); }
  std::string operator()(int64_t number) const {
    return WithUnit(static_cast<double>(number), unit);
  }

  Unit unit;
};

std::string CellText(const Field& field, const Row& row) {
  const bool partial =
      field.omits_unknown && row.is_module && row.unknown_layers > 0;
  return (partial ? ">= " : "") +
         std::visit(ValueText{field.unit}, field.Of(row));
}

// `other` without the modules that it shares with `name`.
std::string RelativeName(const std::string& other, const std::string& name) {
  size_t shared = 0;
  for (size_t i = 0; i < std::min(other.size(), name.size()); ++i) {
    if (other[i] != name[i]) break;
    if (other[i] == '.') shared = i + 1;
  }
  return other.substr(shared);
}

bool IsAboutTime(const Field& field) {
  return field.measured != nullptr && field.unit != Unit::kBytes &&
         field.unit != Unit::kText;
}

// `name` stands in for the row's own. The first of a fused layer's times says
// where they went, and the others are blank.
Table::Row Cells(const Fields& fields, const Row& row,
                 const std::string& name) {
  const bool fused = row.measured && !row.measured->fused_into.empty();
  bool said = false;
  Table::Row cells;
  for (const Field* field : fields) {
    if (std::string_view(field->name) == "name") {
      cells.emplace_back(name);
    } else if (!fused || !IsAboutTime(*field)) {
      cells.emplace_back(CellText(*field, row));
    } else if (std::exchange(said, true)) {
      cells.emplace_back();
    } else {
      cells.emplace_back("in " + RelativeName(row.measured->fused_into, name));
    }
  }
  return cells;
}

std::vector<Column> ColumnsOf(const Fields& fields) {
  std::vector<Column> columns;
  for (const Field* field : fields) {
    columns.push_back({field->name, field->unit == Unit::kText
                                        ? Align::kLeft
                                        : Align::kRight});
  }
  return columns;
}

// Cells() has one for each of ColumnsOf(), so AddRow() cannot fail.
Table LayerTable(const Profile& profile, const Fields& fields) {
  Table table(ColumnsOf(fields));
  for (const Row& row : profile.layers) {
    table.AddRow(Cells(fields, row, row.name)).IgnoreError();
  }
  return table;
}

Table SummaryTable(const ProfileReport& report) {
  const bool chosen = !report.fields.empty() && !report.with_layers;
  Fields fields =
      *FieldsNamed({"name", "params", "flops", "lat", "FLOPS"}, true);
  fields.resize(chosen ? 1 : report.timed ? 5 : 3);
  if (chosen) {
    std::copy_if(report.fields.begin(), report.fields.end(),
                 std::back_inserter(fields),
                 [name = fields[0]](const Field* f) { return f != name; });
  }
  std::vector<Column> columns = ColumnsOf(fields);
  constexpr const char* kTitles[] = {"Model", "Params", "FLOPs", "latency",
                                     "FLOPS"};
  for (size_t i = 0; i < (chosen ? 1 : columns.size()); ++i) {
    columns[i].name = kTitles[i];
  }
  Table table(columns);
  for (const Profile& profile : report.profiles) {
    table.AddRow(Cells(fields, profile.total, profile.name)).IgnoreError();
  }
  return table;
}

Names DefaultColumns(const ProfileReport& report) {
  if (!report.timed) {
    return {"name",   "type", "in_shape", "out_shape",
            "params", "macs", "flops",    "mem_rw"};
  }
  Names names = {"name", "type",    "out_shape", "params", "flops",
                 "lat",  "net_lat", "lat[%]",    "FLOPS",  "dev_mem_alloc"};
  if (report.view != model::View::kAll) std::erase(names, "net_lat");
  return names;
}

// The layers under the chosen columns, or under the default ones that fit.
// Adds those that do not to `hidden`.
Table FittingLayerTable(const ProfileReport& report, const Profile& profile,
                        std::optional<int64_t> width, Names& hidden) {
  if (!report.fields.empty()) return LayerTable(profile, report.fields);
  Names names = DefaultColumns(report);
  Table table = LayerTable(profile, *FieldsNamed(names, report.timed));
  const Names dispensable =
      report.timed ? Names{"params", "out_shape", "flops", "dev_mem_alloc"}
                   : Names{"in_shape", "mem_rw", "flops"};
  for (const std::string& name : dispensable) {
    if (!width || TextWidth(table, kReadableName) <= *width) break;
    std::erase(names, name);
    hidden.push_back(name);
    table = LayerTable(profile, *FieldsNamed(names, report.timed));
  }
  return table;
}

Names TotalLines(const Profile& profile) {
  const auto total = [&](const char* name) {
    return CellText(*(*FieldsNamed({name}, true))[0], profile.total);
  };
  Names lines = {absl::StrCat("Total: ", total("params"), " params, ",
                              total("macs"), " MACs, ", total("flops"),
                              " FLOPs")};
  if (profile.total.measured) {
    std::string rate = total("FLOPS");
    if (absl::ascii_isdigit(rate.back())) rate += ' ';  // It has no prefix.
    lines.push_back(absl::StrCat(
        "Latency: ", total("lat"), " (quartiles ", total("lat_q1"), " and ",
        total("lat_q3"), " of ", profile.runs,
        profile.runs == 1 ? " run), " : " runs), ", rate, "FLOPS"));
    lines.push_back(
        absl::StrCat("Peak of activations: ", HumanBytes(profile.peak_bytes)));
  }
  return lines;
}

}  // namespace

std::string MeasuredOn(const Machine& machine) {
  if (!machine.gpu.empty()) {
    return absl::StrCat("Measured on ", machine.gpu, " with device events.");
  }
  return absl::StrCat("Measured on ", machine.cpu, " (", machine.isa, ") with ",
                      machine.threads,
                      machine.threads == 1 ? " thread." : " threads.");
}

std::string ProfileText(const ProfileReport& report, DocumentStyle style) {
  Document page(style);
  for (const Profile& profile : report.profiles) {
    if (!report.with_layers) break;
    Names hidden;
    const Shapes& inputs = profile.total.in_shapes;
    page.AddHeading(absl::StrCat(profile.name,
                                 inputs.empty() ? ", no input" : ", input ",
                                 ShapesText(inputs)));
    page.AddTable(FittingLayerTable(report, profile, style.width, hidden));
    Names lines = TotalLines(profile);
    if (!hidden.empty()) {
      lines.push_back(absl::StrCat("No room for ", absl::StrJoin(hidden, ", "),
                                   ": see --fields."));
    }
    page.AddLines(lines);
  }
  if (report.profiles.size() > 1) page.AddTable(SummaryTable(report));
  Names lines = Notices(report);
  for (std::string& line : lines) line.insert(0, "Note: ");
  if (report.timed) lines.push_back(MeasuredOn(report.machine));
  page.AddLines(lines);
  return page.text();
}

std::vector<std::string> Notices(const ProfileReport& report) {
  Names notices;
  for (const Profile& profile : report.profiles) {
    for (const std::string& notice : profile.notices) {
      notices.push_back(absl::StrCat(profile.name, ": ", notice));
    }
  }
  return notices;
}

}  // namespace strider::report
