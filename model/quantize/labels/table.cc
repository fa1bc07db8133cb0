// ReadLabelTable(), of labels.h.

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/strings/match.h"
#include "strider/core/io/csv.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/quantize/labels/labels.h"
#include "strider/model/quantize/labels/text.h"
#include "strider/model/quantize/pixels/image_file.h"

namespace strider::model {
namespace {

namespace fs = std::filesystem;

bool IsNamedAsSample(const std::string& cell) {
  return IsNamedAsImage(cell) || absl::EndsWithIgnoreCase(cell, ".npy") ||
         absl::EndsWithIgnoreCase(cell, ".npz");
}

bool HasFileAndMore(const Record& record) {
  return record.cells.size() > 1 &&
         std::ranges::any_of(record.cells, IsNamedAsSample);
}

std::string Cell(const Record& record, size_t column) {
  return column < record.cells.size() ? record.cells[column] : "";
}

// Up to its last cell that is not empty.
size_t Width(const Record& record) {
  size_t width = record.cells.size();
  while (record.cells[width - 1].empty()) --width;
  return width;
}

// NumPy writes its header as a comment, which is kept.
bool IsComment(const Record& record) {
  const std::string& first = record.cells[0];
  const auto is_heading = [](const std::string& cell) {
    return RankAsClassHeading(cell).has_value();
  };
  return first == "#" || (first.starts_with("# ") &&
                          std::ranges::none_of(record.cells, is_heading));
}

// By the delimiter that sets a file apart in the most rows.
std::vector<Record> SplitTable(const std::string& text) {
  std::vector<Record> best;
  int64_t most = 0;
  for (const char delimiter : {',', ';', '\t', '|', ' '}) {
    std::vector<Record> records = SplitRecords(text, delimiter);
    std::erase_if(records, IsComment);
    const int64_t rows = std::ranges::count_if(records, HasFileAndMore);
    if (rows <= most) continue;
    most = rows;
    best = std::move(records);
  }
  return best;
}

class Table {
 public:
  Table(const std::string& path, const std::optional<Classes>& classes,
        const std::vector<std::string>& folders)
      : path_(path), classes_(classes), folders_(folders) {}

  absl::StatusOr<Labels> Read(const std::vector<Record>& records) {
    auto first = std::ranges::find_if(records, HasFileAndMore);
    if (first == records.end()) {
      return Invalid(path_,
                     " has no row of a class and a file, whose name must end "
                     "like an image's or in .npy or .npz");
    }
    file_column_ = std::ranges::find_if(first->cells, IsNamedAsSample) -
                   first->cells.begin();
    // A file with another ending must not pass for a header.
    while (first != records.begin() && IsAFile(first[-1])) --first;
    if (first != records.begin()) header_ = first[-1];
    STRIDER_RETURN_IF_ERROR(On(*first, ChooseClassColumn(*first)));
    for (auto row = first; row != records.end(); ++row) {
      // Files that were joined repeat the header.
      if (header_ && row->cells == header_->cells) continue;
      STRIDER_RETURN_IF_ERROR(On(*row, Add(*row)));
    }
    return std::move(labels_);
  }

 private:
  absl::Status On(const Record& row, const absl::Status& status) const {
    return At(absl::StrCat(path_, ", line ", row.line), status);
  }

  fs::path FileOf(const Record& row) const {
    std::string name = Cell(row, file_column_);
    std::ranges::replace(name, '\\', '/');  // As Windows writes paths.
    fs::path beside = fs::path(path_).parent_path() / name;
    std::error_code ignored;
    if (fs::exists(beside, ignored)) return beside;
    for (const fs::path folder : folders_) {
      if (fs::exists(folder / name, ignored)) return folder / name;
    }
    return beside;
  }

  bool IsAFile(const Record& row) const {
    std::error_code ignored;
    return fs::is_regular_file(FileOf(row), ignored);
  }

  absl::Status ChooseClassColumn(const Record& first) {
    std::vector<std::pair<int, size_t>> headed;  // Ranks and columns.
    std::vector<size_t> filled;
    for (size_t i = 0; i < first.cells.size(); ++i) {
      if (i == file_column_) continue;
      if (!first.cells[i].empty()) filled.push_back(i);
      if (!header_ || Cell(*header_, file_column_).empty()) continue;
      const std::optional<int> rank = RankAsClassHeading(Cell(*header_, i));
      if (rank) headed.emplace_back(*rank, i);
    }
    if (headed.empty()) {
      if (filled.empty()) return Invalid("the row has no class");
      if (filled.size() > 1) {
        return Invalid("the row has ", filled.size(),
                       " cells besides its file; name one column 'label' in a "
                       "header, or put a name that is one cell in quotes");
      }
      class_column_ = filled[0];
      width_ = Width(first);
      return absl::OkStatus();
    }
    class_column_ = std::ranges::min(headed).second;
    width_ = Width(*header_);
    if (headed.size() > 1) {
      labels_.notices.push_back(
          absl::StrCat("Classes are those of the column ",
                       Quoted(header_->cells[class_column_]), "."));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<int64_t> ClassOf(const std::string& cell) const {
    if (cell.empty()) return Invalid("the row has no class");
    if (classes_) return classes_->Find(cell);
    const std::optional<int64_t> number = ParseWholeNumber(cell, false);
    if (number >= 0) return *number;
    return Invalid("the class is ", Quoted(cell),
                   " but must be a whole number from 0, unless a file of "
                   "classes lists the names");
  }

  absl::Status Add(const Record& row) {
    if (row.unclosed_quote) return Invalid("the quote is never closed");
    if (Width(row) > width_) {
      return Invalid("the row has ", Width(row), " cells but the table has ",
                     width_, " columns; put a name that is one cell in quotes");
    }
    const std::string file = FileOf(row).string();
    if (!IsAFile(row)) return Invalid("there is no file ", Quoted(file));
    STRIDER_ASSIGN_OR_RETURN(const int64_t index,
                             ClassOf(Cell(row, class_column_)));
    const int64_t earlier = seen_.emplace(file, index).first->second;
    if (earlier != index) {
      return Invalid(file, " is of class ", index, " but was of class ",
                     earlier, " above");
    }
    labels_.paths.push_back({file, index});
    return absl::OkStatus();
  }

  const std::string& path_;
  const std::optional<Classes>& classes_;
  const std::vector<std::string>& folders_;
  std::optional<Record> header_;
  size_t file_column_ = 0;
  size_t class_column_ = 0;
  size_t width_ = 0;
  absl::flat_hash_map<std::string, int64_t> seen_;
  Labels labels_;
};

}  // namespace

absl::StatusOr<Labels> ReadLabelTable(const std::string& path,
                                      const std::optional<Classes>& classes,
                                      const std::vector<std::string>& folders) {
  STRIDER_ASSIGN_OR_RETURN(const std::string text, ReadText(path));
  return Table(path, classes, folders).Read(SplitTable(text));
}

}  // namespace strider::model
