#include "strider/core/io/csv.h"

#include <iconv.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"

namespace strider {
namespace {

// Absent if the bytes are not text in that encoding.
std::optional<std::string> Decode(std::string bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) return std::nullopt;
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  size_t left = bytes.size();
  size_t room = text.size();
  iconv(converter, &from, &left, &to, &room);
  iconv_close(converter);
  if (left > 0) return std::nullopt;
  return text.substr(0, text.size() - room);
}

std::string ToUtf8(const std::string& bytes) {
  const bool little = bytes.starts_with("\xFF\xFE") || bytes.find('\0') == 1;
  const bool big = bytes.starts_with("\xFE\xFF") || bytes.starts_with('\0');
  const auto text = Decode(bytes, little ? "UTF-16LE"
                                  : big  ? "UTF-16BE"
                                         : "UTF-8");
  return text ? *text : Decode(bytes, "LATIN1").value_or(bytes);
}

class Splitter {
 public:
  Splitter(std::string_view text, char delimiter)
      : rest_(text), delimiter_(delimiter) {}

  bool done() const { return rest_.empty(); }

  Record NextRecord() {
    Record record = {.line = line_};
    do {
      record.cells.push_back(NextCell(record));
    } while (Consume(delimiter_));
    if (Consume('\n')) ++line_;
    return record;
  }

 private:
  bool Consume(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  char Take() {
    const char c = rest_.front();
    rest_.remove_prefix(1);
    if (c == '\n') ++line_;
    return c;
  }

  std::string NextCell(Record& record) {
    std::string cell;
    while (Consume(' ')) continue;
    bool quoted = Consume('"');
    while (quoted && !done()) {
      if (!Consume('"')) {
        cell += Take();
      } else if (Consume('"')) {
        cell += '"';
      } else {
        quoted = false;
      }
    }
    if (quoted) record.unclosed_quote = true;
    while (!done() && rest_[0] != delimiter_ && rest_[0] != '\n')
      cell += Take();
    absl::StripAsciiWhitespace(&cell);
    return cell;
  }

  std::string_view rest_;
  char delimiter_;
  int line_ = 1;
};

// As NumPy saves whole numbers: "6.4e+01".
std::optional<int64_t> ParseScientific(std::string cell) {
  std::replace(cell.begin(), cell.end(), ',', '.');
  double value = 0;
  if (!absl::SimpleAtod(cell, &value) || value != std::floor(value) ||
      std::abs(value) > 0x1p53) {
    return std::nullopt;
  }
  return static_cast<int64_t>(value);
}

}  // namespace

std::string NormalizeText(std::string_view bytes) {
  return absl::StrReplaceAll(ToUtf8(std::string(bytes)), {{"\r\n", "\n"},
                                                          {"\r", "\n"},
                                                          {"\u00A0", " "},
                                                          {"\u202F", " "},
                                                          {"\u200B", ""},
                                                          {"\uFEFF", ""},
                                                          {"\x1A", ""}});
}

std::vector<Record> SplitRecords(std::string_view text, char delimiter) {
  std::vector<Record> records;
  for (Splitter splitter(text, delimiter); !splitter.done();) {
    Record record = splitter.NextRecord();
    if (std::any_of(record.cells.begin(), record.cells.end(),
                    [](const std::string& cell) { return !cell.empty(); })) {
      records.push_back(std::move(record));
    }
  }
  return records;
}

std::optional<int64_t> ParseWholeNumber(std::string_view cell,
                                        bool decimal_comma) {
  if (cell.find_first_of("eE") != cell.npos &&
      cell.find_first_of("xX") == cell.npos) {
    return ParseScientific(std::string(cell));
  }
  const std::string_view thousands = decimal_comma ? ". '" : ", '";
  std::string digits;
  for (size_t at = 0; at < cell.size(); ++at) {
    if (cell[at] != '.' && cell[at] != ',' && cell[at] != ' ' &&
        cell[at] != '\'') {
      digits += cell[at];
      continue;
    }
    const std::string_view rest = cell.substr(at + 1);
    const size_t run =
        std::min(rest.find_first_not_of("0123456789"), rest.size());
    if (run == 3 && at > 0 && thousands.find(cell[at]) != thousands.npos) {
      continue;
    }
    const bool zero_fraction = (cell[at] == '.' || cell[at] == ',') &&
                               rest.find_first_not_of('0') == rest.npos;
    if (run == 3 || !zero_fraction) return std::nullopt;
    break;
  }
  int64_t value = 0;
  if (!absl::SimpleAtoi(digits, &value)) return std::nullopt;
  return value;
}

}  // namespace strider
