#include "strider/benchmarks/workloads/csv.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"

namespace strider::bench {
namespace {

void AppendUtf8(char32_t code, std::string& text) {
  const int extra = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr char32_t kLead[] = {0, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(kLead[extra] | code >> (6 * extra));
  for (int i = extra - 1; i >= 0; --i) {
    text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
  }
}

std::string FromUtf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](size_t at) -> char32_t {
    return static_cast<uint8_t>(bytes[at + (big_endian ? 0 : 1)]) << 8 |
           static_cast<uint8_t>(bytes[at + (big_endian ? 1 : 0)]);
  };
  std::string text;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if ((code & 0xFC00) == 0xD800 && at + 3 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit(at) & 0x3FF));
    }
    AppendUtf8(code, text);
  }
  return text;
}

bool LooksLikeUtf8(std::string_view bytes) {
  int owed = 0;
  for (const char c : bytes) {
    const auto byte = static_cast<uint8_t>(c);
    if (((byte & 0xC0) == 0x80) != (owed > 0)) return false;
    owed = byte >= 0xF0   ? 3
           : byte >= 0xE0 ? 2
           : byte >= 0xC0 ? 1
                          : owed - (owed > 0 ? 1 : 0);
  }
  return owed == 0;
}

std::string ToUtf8(std::string_view bytes) {
  if (bytes.size() >= 2) {
    if (bytes.starts_with("\xFF\xFE") || bytes[1] == 0) {
      return FromUtf16(bytes, /*big_endian=*/false);
    }
    if (bytes.starts_with("\xFE\xFF") || bytes[0] == 0) {
      return FromUtf16(bytes, /*big_endian=*/true);
    }
  }
  if (LooksLikeUtf8(bytes)) return std::string(bytes);
  std::string text;
  for (const char c : bytes) AppendUtf8(static_cast<uint8_t>(c), text);
  return text;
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
  return absl::StrReplaceAll(ToUtf8(bytes), {{"\r\n", "\n"},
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

}  // namespace strider::bench
