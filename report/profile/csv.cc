#include "strider/report/profile/report.h"
#include "strider/report/table.h"

namespace strider::report {
namespace {

struct RawCell {
  Cell operator()(std::monostate) const { return {}; }
  Cell operator()(const std::string& text) const { return text; }
  Cell operator()(int64_t number) const { return Cell::Integer(number); }
  Cell operator()(double number) const { return Cell::Significant(number, 15); }
  Cell operator()(const Shape& shape) const { return shape.ToString(); }
  Cell operator()(const Shapes& shapes) const { return ShapesText(shapes); }
};

}  // namespace

std::string ProfileCsv(const ProfileReport& report) {
  const Fields fields =
      report.fields.empty() ? AllFields(report.timed) : report.fields;
  const bool several = report.profiles.size() > 1;
  std::vector<Column> columns;
  if (several) columns.push_back({"model"});
  for (const Field* field : fields) columns.push_back({field->name});
  Table table(columns);
  for (const model::Profile& profile : report.profiles) {
    for (const model::Row& row : report.with_layers
                                     ? absl::MakeConstSpan(profile.layers)
                                     : absl::MakeConstSpan(&profile.total, 1)) {
      Table::Row cells;
      if (several) cells.emplace_back(profile.name);
      for (const Field* field : fields) {
        cells.push_back(std::visit(RawCell(), field->Of(row)));
      }
      table.AddRow(std::move(cells)).IgnoreError();  // It has every column.
    }
  }
  return RenderCsv(table);
}

}  // namespace strider::report
