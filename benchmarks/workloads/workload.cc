#include "strider/benchmarks/workloads/workload.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <limits>
#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "strider/core/errors.h"
#include "strider/core/io/csv.h"
#include "strider/core/status_macros.h"

namespace strider::bench {
namespace {

struct BuiltIn {
  const char* name;
  const char* text;
};

constexpr BuiltIn kBuiltIns[] = {
#include "strider/benchmarks/workloads/built_in.inc"
};

struct Field {
  const char* name;
  int64_t Layer::*number;  // Null for the name.
  bool required = false;
  int64_t min = 1;
  int64_t max = std::numeric_limits<int32_t>::max();
};

constexpr Field kFields[] = {
    {"name", nullptr},
    {"n", &Layer::n},
    {"c", &Layer::c, true},
    {"h", &Layer::h, true},
    {"w", &Layer::w, true},
    {"k", &Layer::k, true},
    {"kh", &Layer::kh, true},
    {"kw", &Layer::kw, true},
    {"sh", &Layer::sh},
    {"sw", &Layer::sw},
    {"ph", &Layer::ph, false, 0},
    {"pw", &Layer::pw, false, 0},
    {"dh", &Layer::dh},
    {"dw", &Layer::dw},
    {"groups", &Layer::groups},
    {"count", &Layer::count},
    {"d", &Layer::d},
    {"kd", &Layer::kd},
    {"sd", &Layer::sd},
    {"pd", &Layer::pd, false, 0},
    {"dd", &Layer::dd},
    {"transposed", &Layer::transposed, false, 0, 1},
};

// A shape may give these, up to the count, by position.
constexpr size_t kPositionalFields = 16;

constexpr size_t kMaxFileBytes = size_t{16} << 20;

// The field of each cell in a row, or null.
using Columns = std::vector<const Field*>;

absl::Status OnLine(const Record& record, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(),
          absl::StrCat("line ", record.line, ", ", status.message())};
}

const Field* FieldNamed(std::string name) {
  // NumPy writes its header as a comment.
  name.erase(0, name.find_first_not_of("# "));
  absl::StripAsciiWhitespace(&name);
  for (const Field& field : kFields) {
    if (absl::EqualsIgnoreCase(name, field.name)) return &field;
  }
  return nullptr;
}

Columns ColumnsNamed(const std::vector<std::string>& names) {
  Columns columns;
  for (const std::string& name : names) columns.push_back(FieldNamed(name));
  return columns;
}

absl::Status CheckColumns(const Columns& columns) {
  std::vector<std::string> missing;
  for (const Field& field : kFields) {
    const auto count = absl::c_count(columns, &field);
    if (count > 1) return Invalid("column ", field.name, " is given twice");
    if (count == 0 && field.required) missing.emplace_back(field.name);
  }
  if (missing.empty()) return absl::OkStatus();
  return Invalid("missing column ", absl::StrJoin(missing, ", "),
                 "; a layer needs c, h, w, k, kh and kw");
}

// `columns` may leave out the last of the header's `width`, if they are
// ignored.
absl::StatusOr<Layer> ParseRow(const Columns& columns, size_t width,
                               const std::vector<std::string>& cells,
                               bool decimal_comma) {
  Layer layer;
  for (size_t i = 0; i < std::max(columns.size(), cells.size()); ++i) {
    const std::string cell = i < cells.size() ? cells[i] : "";
    if (i >= width && !cell.empty()) {
      return Invalid("column ", i + 1, ": \"", cell,
                     "\" is beyond the last of ", width, " columns");
    }
    const Field* field = i < columns.size() ? columns[i] : nullptr;
    if (field == nullptr) continue;
    // A cell may have been left out anywhere, and the others have moved.
    if (i >= cells.size()) {
      return Invalid("column ", field->name, ": the row ends after ",
                     cells.size(), " of ", width, " cells");
    }
    if (cell.empty() && !field->required) continue;
    if (field->number == nullptr) {
      layer.name = cell;
      continue;
    }
    std::optional<int64_t> value = ParseWholeNumber(cell, decimal_comma);
    // Spreadsheets and Python write a flag as TRUE or False.
    if (bool flag = false; field->max == 1 && absl::SimpleAtob(cell, &flag))
      value = flag ? 1 : 0;
    if (!value || *value < field->min || *value > field->max) {
      return Invalid("column ", field->name, ": \"", cell,
                     "\" is not a whole number from ", field->min, " to ",
                     field->max);
    }
    layer.*field->number = *value;
  }
  STRIDER_RETURN_IF_ERROR(layer.Validate());
  if (layer.name.empty()) layer.name = layer.DefaultName();
  return layer;
}

// The records from the header on.
struct Sheet {
  char delimiter = ',';
  std::vector<Record> records;
};

// The header is the line that, split by one of the delimiters, names the most
// columns. What stands above it is a title.
Sheet FindSheet(std::string_view text) {
  Sheet best;
  int64_t most = 1;  // One name alone could be chance.
  for (const char delimiter : {',', ';', '\t', '|', ' '}) {
    std::vector<Record> records = SplitRecords(text, delimiter);
    auto header = records.end();
    for (auto record = records.begin(); record != records.end(); ++record) {
      const int64_t named = absl::c_count_if(record->cells, FieldNamed);
      if (named <= most) continue;
      most = named;
      header = record;
    }
    if (header == records.end()) continue;
    records.erase(records.begin(), header);
    best = {delimiter, std::move(records)};
  }
  return best;
}

// A comment, a sum, a rule, or a heading or footnote alone in its row.
bool IsRemark(const Record& record, bool name_is_first) {
  const std::string& first = record.cells[0];
  // A layer may be named "#1", but "#" before anything else starts a comment.
  if (first.starts_with('#')) {
    return !name_is_first ||
           !ParseWholeNumber(std::string_view(first).substr(1), false);
  }
  if (absl::EqualsIgnoreCase(first, "total")) return true;
  // A row written with another delimiter is one cell too, but no remark.
  const auto is_delimiter = [](char c) {
    return c == ',' || c == ';' || c == '\t';
  };
  if (absl::c_count_if(first, is_delimiter) >= 5) return false;
  int texts = 0;
  for (const std::string& cell : record.cells) {
    if (ParseWholeNumber(cell, false)) return false;
    if (cell.find_first_not_of("-=: ") != std::string::npos) ++texts;
  }
  return texts <= 1;
}

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  char chunk[4096];
  while (file.read(chunk, sizeof(chunk)).gcount() > 0) {
    bytes.append(chunk, file.gcount());
    if (bytes.size() > kMaxFileBytes) {
      return Invalid(path, " is too large for a workload: over ",
                     kMaxFileBytes >> 20, " MiB");
    }
  }
  if (file.eof()) return bytes;
  const std::string reason = std::strerror(errno);
  return absl::NotFoundError(absl::StrCat(
      "cannot read workload ", path, ": ", reason, "; the built-in ones are ",
      absl::StrJoin(BuiltInWorkloads(), ", ")));
}

}  // namespace

std::vector<std::string> BuiltInWorkloads() {
  std::vector<std::string> names;
  for (const BuiltIn& built_in : kBuiltIns) names.emplace_back(built_in.name);
  return names;
}

absl::StatusOr<Workload> LoadWorkload(const std::string& name_or_path) {
  for (const BuiltIn& built_in : kBuiltIns) {
    if (absl::EqualsIgnoreCase(name_or_path, built_in.name)) {
      return ParseWorkload(built_in.text);
    }
  }
  STRIDER_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(name_or_path));
  absl::StatusOr<Workload> workload = ParseWorkload(bytes);
  STRIDER_RETURN_IF_ERROR(At(name_or_path, workload.status()));
  return workload;
}

absl::StatusOr<Workload> ParseWorkload(std::string_view bytes) {
  if (bytes.starts_with("PK\3\4")) {
    return Invalid("this is a workbook or an archive; save it as CSV");
  }
  const Sheet sheet = FindSheet(NormalizeText(bytes));
  if (sheet.records.empty()) {
    return Invalid("no header line names the columns c, h, w, k, kh and kw");
  }
  const Record& header = sheet.records.front();
  const Columns columns = ColumnsNamed(header.cells);
  STRIDER_RETURN_IF_ERROR(OnLine(header, CheckColumns(columns)));

  Workload workload;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i] == nullptr && !header.cells[i].empty()) {
      workload.ignored_columns.push_back(header.cells[i]);
    }
  }
  // Or each row would cost as much as the header, however short it is.
  Columns read = columns;
  while (read.back() == nullptr) read.pop_back();
  for (const Record& record : sheet.records) {
    if (record.unclosed_quote) {
      return Invalid("line ", record.line, ", column ", record.cells.size(),
                     ": the quote is never closed");
    }
    // Files that were joined repeat the header.
    if (ColumnsNamed(record.cells) == columns) continue;
    if (IsRemark(record, columns[0] == FieldNamed("name"))) continue;
    absl::StatusOr<Layer> layer =
        ParseRow(read, columns.size(), record.cells, sheet.delimiter == ';');
    STRIDER_RETURN_IF_ERROR(OnLine(record, layer.status()));
    workload.layers.push_back(*std::move(layer));
  }
  if (workload.layers.empty()) {
    return Invalid("no layer follows the header on line ", header.line);
  }
  return workload;
}

absl::StatusOr<Layer> ParseShape(std::string_view text) {
  std::vector<std::string> cells = absl::StrSplit(std::string(text), ',');
  for (std::string& cell : cells) absl::StripAsciiWhitespace(&cell);
  Columns columns;
  if (text.find('=') != std::string_view::npos) {
    for (std::string& cell : cells) {
      const std::pair<std::string, std::string> pair =
          absl::StrSplit(cell, absl::MaxSplits('=', 1));
      columns.push_back(FieldNamed(pair.first));
      if (columns.back() == nullptr || pair.second.empty()) {
        return Invalid("\"", cell,
                       "\" is not COLUMN=VALUE with one of n, c, h, "
                       "w, k, kh, kw, sh, sw, ph, pw, dh, dw, groups, count, "
                       "d, kd, sd, pd, dd, transposed");
      }
      cell = std::string(absl::StripAsciiWhitespace(pair.second));
    }
  } else {
    // A row pasted from a workload starts with its name.
    const size_t first = cells.size() == kPositionalFields ? 0 : 1;
    for (size_t i = first; i < kPositionalFields; ++i) {
      if (columns.size() < cells.size()) columns.push_back(&kFields[i]);
    }
    if (!CheckColumns(columns).ok()) {
      return Invalid(
          "give n,c,h,w,k,kh,kw[,sh,sw,ph,pw,dh,dw,groups], or name the "
          "values, as in c=64,h=56,w=56,k=64,kh=3,kw=3");
    }
  }
  STRIDER_RETURN_IF_ERROR(CheckColumns(columns));
  return ParseRow(columns, columns.size(), cells, /*decimal_comma=*/false);
}

}  // namespace strider::bench
