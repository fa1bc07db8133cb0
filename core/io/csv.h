// Delimited text as spreadsheets and editors save it.

#ifndef STRIDER_CORE_IO_CSV_H_
#define STRIDER_CORE_IO_CSV_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace strider {

// UTF-8 with \n line ends and plain spaces, from UTF-8, UTF-16 or Latin-1 with
// any line ends. Byte order marks and invisible characters are dropped.
std::string NormalizeText(std::string_view bytes);

struct Record {
  int line = 0;                    // Where it starts, from 1.
  std::vector<std::string> cells;  // Unquoted and trimmed.
  bool unclosed_quote = false;
};

// Splits normalized text, quoted as in RFC 4180. Records with nothing in them
// are left out. A delimiter of ' ' stands for any run of spaces.
std::vector<Record> SplitRecords(std::string_view text, char delimiter);

// Reads "1024", and also "1024.0", "1.024e3", "1 024" and "1,024", or with
// `decimal_comma` "1.024". Refuses what may be 1 as well as 1000.
std::optional<int64_t> ParseWholeNumber(std::string_view cell,
                                        bool decimal_comma);

}  // namespace strider

#endif  // STRIDER_CORE_IO_CSV_H_
