#include "strider/model/quantize/labels/classes.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "strider/core/io/csv.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/quantize/labels/text.h"

namespace strider::model {
namespace {

// Folders have underscores where lists have spaces.
std::string Loosely(absl::string_view name) {
  std::string key = absl::AsciiStrToLower(absl::StripAsciiWhitespace(name));
  std::ranges::replace(key, '_', ' ');
  return key;
}

bool IsSynset(absl::string_view word) {
  return word.size() == 9 && word[0] == 'n' &&
         std::ranges::all_of(word.substr(1), absl::ascii_isdigit);
}

// All that the line of class `index` may be called.
std::vector<std::string> LooseNames(const std::string& line, int64_t index) {
  const std::string whole = Loosely(line);
  std::vector<std::string> names = {whole};
  std::pair<std::string, std::string> words =
      absl::StrSplit(whole, absl::MaxSplits(absl::ByAnyChar(" \t,;:"), 1));
  auto& [first, rest] = words;
  if (IsSynset(first)) {
    names.push_back(first);
  } else if (first != absl::StrCat(index)) {
    rest = whole;
  }
  // Numbered in another way, a list might be out of order, so it has no parts.
  if (rest.empty() || (rest == whole && ParseWholeNumber(first, false))) {
    return names;
  }
  names.push_back(Loosely(rest));
  for (const absl::string_view synonym : absl::StrSplit(rest, ',')) {
    names.push_back(Loosely(synonym));
  }
  return names;
}

}  // namespace

absl::StatusOr<Classes> Classes::Read(const std::string& path) {
  STRIDER_ASSIGN_OR_RETURN(const std::string text, ReadText(path));
  std::vector<std::string> lines;
  // No delimiter, since names have commas in them.
  for (Record& record : SplitRecords(text, '\0')) {
    if (record.unclosed_quote) {
      return Invalid(path, ", line ", record.line,
                     ": the quote is never closed");
    }
    std::string& line = record.cells[0];
    line.erase(line.find_last_not_of(",;\t ") + 1);  // A sheet's empty cells.
    if (!line.empty() && !line.starts_with("# ")) lines.push_back(line);
  }
  const bool has_heading = !lines.empty() && RankAsClassHeading(lines[0]);
  Classes classes;
  classes.path_ = path;
  for (size_t i = has_heading ? 1 : 0; i < lines.size(); ++i) {
    classes.Add(lines[i]);
  }
  if (classes.size() == 0) return Invalid(path, " names no class");
  return classes;
}

void Classes::Add(const std::string& line) {
  const int64_t index = size();
  lines_.push_back(line);
  exact_[line].push_back(index);
  for (const std::string& name : LooseNames(line, index)) {
    std::vector<int64_t>& classes = loose_[name];
    if (classes.empty() || classes.back() != index) classes.push_back(index);
  }
  named_by_numbers_ |= std::ranges::all_of(line, absl::ascii_isdigit);
}

absl::StatusOr<int64_t> Classes::Find(const std::string& name) const {
  const std::vector<int64_t>* classes = nullptr;
  if (const auto exact = exact_.find(name); exact != exact_.end()) {
    classes = &exact->second;
  } else if (const auto number = ParseWholeNumber(name, false);
             number && !named_by_numbers_) {
    if (*number >= 0 && *number < size()) return *number;
    return Invalid("the class is ", *number, " but ", path_,
                   " has those from 0 to ", size() - 1);
  } else if (const auto loose = loose_.find(Loosely(name));
             loose != loose_.end()) {
    classes = &loose->second;
  } else {
    return Invalid("the class ", Quoted(name), " is not in ", path_,
                   ", which must have one name a line and starts with ",
                   Quoted(lines_[0]));
  }
  if (classes->size() == 1) return classes->front();
  return Invalid(Quoted(name), " names both class ", (*classes)[0],
                 " and class ", (*classes)[1], " of ", path_,
                 "; give its number");
}

std::string Classes::Notice() const {
  return absl::StrCat("Classes go from 0 for ", Quoted(lines_.front()), " to ",
                      size() - 1, " for ", Quoted(lines_.back()), ".");
}

}  // namespace strider::model
