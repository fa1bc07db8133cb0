// A model's description as text and as JSON. See docs/cli.md.

#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "nlohmann/json.hpp"
#include "strider/cli/info/info.h"
#include "strider/core/status_macros.h"
#include "strider/core/text/text.h"
#include "strider/report/table.h"

namespace strider::cli {
namespace {

using Json = nlohmann::json;
using model::DeclaredAxis;
using model::Port;
using Checked = std::optional<model::TensorType>;

constexpr int kJsonVersion = 1;

Checked CheckedAt(const std::vector<Checked>& types, size_t index) {
  return index < types.size() ? types[index] : std::nullopt;
}

// The file's own where it has one, since float16 is checked as float32.
std::string TypeOf(const Port& port, const Checked& checked) {
  return port.type.empty() && checked ? DTypeName(checked->dtype) : port.type;
}

// Metadata may hold a whole vocabulary, and one long cell pads all the others.
std::string Shortened(std::string_view text) {
  constexpr int kMostCharacters = 80;
  std::string_view rest = text;
  for (int i = 0; i < kMostCharacters && !rest.empty(); ++i)
    TakeCharacter(rest);
  const std::string start(text.substr(0, text.size() - rest.size()));
  return rest.empty() ? start
                      : absl::StrCat(start, "... (", text.size(), " bytes)");
}

std::string AxesText(const Port& port) {
  if (!port.axes) return "";
  if (port.axes->empty()) return "scalar";
  return absl::StrJoin(
      *port.axes, " x ", [](std::string* out, const DeclaredAxis& axis) {
        if (axis.fixed) return absl::StrAppend(out, *axis.size);
        absl::StrAppend(out, axis.symbol.empty() ? "?" : axis.symbol);
      });
}

std::string Heading(const ModelInfo& info) {
  const model::Summary& summary = info.summary;
  std::string text;
  const auto add = [&](const char* label, const std::string& value) {
    if (!value.empty())
      absl::StrAppend(&text, label, ": ", TerminalSafe(value), "\n");
  };
  add("Model", info.name);
  add("Producer", absl::StrCat(summary.producer,
                               summary.producer_version.empty() ? "" : " ",
                               summary.producer_version));
  if (summary.ir_version) add("IR version", absl::StrCat(*summary.ir_version));
  add("Opsets", absl::StrJoin(summary.opsets, ", ", absl::PairFormatter(" ")));
  return text;
}

// These start with an empty line, and add nothing if there are no rows.

absl::Status AddTable(std::vector<Column> columns,
                      const std::vector<Table::Row>& rows, std::string& text) {
  Table table(std::move(columns));
  for (const Table::Row& row : rows) STRIDER_RETURN_IF_ERROR(table.AddRow(row));
  if (!rows.empty()) absl::StrAppend(&text, "\n", RenderText(table));
  return absl::OkStatus();
}

absl::Status AddPorts(const char* role, const std::vector<Port>& ports,
                      const std::vector<Checked>& types, std::string& text) {
  std::vector<Table::Row> rows;
  for (size_t i = 0; i < ports.size(); ++i) {
    const Checked checked = CheckedAt(types, i);
    rows.push_back({Shortened(ports[i].name), TypeOf(ports[i], checked),
                    Shortened(AxesText(ports[i])),
                    checked ? checked->shape.ToString() : ""});
  }
  return AddTable({{role, Align::kLeft},
                   {"type", Align::kLeft},
                   {"axes", Align::kLeft},
                   {"checked at", Align::kLeft}},
                  rows, text);
}

void AddList(const char* title, const std::vector<std::string>& items,
             std::string& text) {
  if (!items.empty()) absl::StrAppend(&text, "\n", title, ":\n");
  for (const std::string& item : items)
    absl::StrAppend(&text, "  ", TerminalSafe(item), "\n");
}

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json OrNull(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json AxesJson(const Port& port) {
  if (!port.axes) return nullptr;
  Json axes = Json::array();
  for (const DeclaredAxis& axis : *port.axes) {
    axes.push_back(axis.fixed ? Json(*axis.size) : OrNull(axis.symbol));
  }
  return axes;
}

Json PortsJson(const std::vector<Port>& ports,
               const std::vector<Checked>& types) {
  Json list = Json::array();
  for (size_t i = 0; i < ports.size(); ++i) {
    const Checked checked = CheckedAt(types, i);
    list.push_back(
        {{"name", ports[i].name},
         {"type", OrNull(TypeOf(ports[i], checked))},
         {"axes", AxesJson(ports[i])},
         {"checked_at", checked ? Json(checked->shape.dims()) : Json()}});
  }
  return list;
}

}  // namespace

absl::StatusOr<std::string> InfoText(const ModelInfo& info) {
  const model::Summary& summary = info.summary;
  std::string text = Heading(info);
  STRIDER_RETURN_IF_ERROR(
      AddPorts("input", summary.inputs, info.input_types, text));
  STRIDER_RETURN_IF_ERROR(
      AddPorts("output", summary.outputs, info.output_types, text));
  std::vector<Table::Row> rows;
  rows.reserve(summary.metadata.size());
  for (const auto& [key, value] : summary.metadata) {
    rows.push_back({Shortened(key), Shortened(value)});
  }
  STRIDER_RETURN_IF_ERROR(AddTable(
      {{"metadata", Align::kLeft}, {"value", Align::kLeft}}, rows, text));
  rows.clear();
  for (const auto& [op, count] : summary.operators)
    rows.push_back({Shortened(op), Cell::Integer(count)});
  STRIDER_RETURN_IF_ERROR(
      AddTable({{"operator", Align::kLeft}, {"count"}}, rows, text));
  AddList("Notices", info.notices, text);
  AddList("Unsupported operators", info.unsupported, text);
  AddList("Errors", info.errors, text);
  const std::optional<bool> runs = info.Runs();
  return absl::StrCat(text, "\n",
                      !runs   ? "Strider has all its operators."
                      : *runs ? "Strider can run it."
                              : "Strider cannot run it.",
                      "\n");
}

std::string InfoJson(const ModelInfo& info) {
  const model::Summary& summary = info.summary;
  const Json json = {{"version", kJsonVersion},
                     {"name", info.name},
                     {"producer", OrNull(summary.producer)},
                     {"producer_version", OrNull(summary.producer_version)},
                     {"ir_version", OrNull(summary.ir_version)},
                     {"opsets", summary.opsets},
                     {"metadata", summary.metadata},
                     {"inputs", PortsJson(summary.inputs, info.input_types)},
                     {"outputs", PortsJson(summary.outputs, info.output_types)},
                     {"operators", summary.operators},
                     {"notices", info.notices},
                     {"unsupported", info.unsupported},
                     {"errors", info.errors},
                     {"forms_checked", info.forms_checked},
                     {"runs", OrNull(info.Runs())}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace strider::cli
