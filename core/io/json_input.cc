#include "strider/core/io/json_input.h"

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <set>
#include <system_error>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"

namespace strider::internal {
namespace {

using Json = nlohmann::json;

constexpr size_t kMaxBytes = size_t{256} << 20;
constexpr size_t kMaxNesting = 64;

absl::Status CheckSize(size_t bytes) {
  if (bytes <= kMaxBytes) return absl::OkStatus();
  return Invalid("its ", bytes, " bytes are above the limit of ",
                 kMaxBytes >> 20, " MiB");
}

// Finds the first fault of a text, and builds nothing. The library's parser
// takes a callback that could do this, but is then quadratic in a list's
// length.
class Checker : public Json::json_sax_t {
 public:
  const std::string& fault() const { return fault_; }

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }

  bool start_object(size_t) override { return Open(); }
  bool start_array(size_t) override { return Open(); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }

  bool key(string_t& name) override {
    if (keys_.back().insert(name).second) return true;
    const std::string shown = Json(name).dump(-1, ' ', /*ensure_ascii=*/true);
    fault_ =
        absl::StrCat("an object has the key ", shown.substr(0, 60), " twice");
    return false;
  }

  bool parse_error(size_t, const std::string&,
                   const Json::exception& error) override {
    const std::string what = error.what();  // "[json.exception.x.101] ..."
    fault_ = "it is not JSON in UTF-8: " + what.substr(what.find(' ') + 1, 200);
    return false;
  }

 private:
  bool Open() {
    keys_.emplace_back();
    if (keys_.size() <= kMaxNesting) return true;
    fault_ = absl::StrCat("it nests lists and objects ", keys_.size(),
                          " deep, above the limit of ", kMaxNesting);
    return false;
  }

  bool Close() {
    keys_.pop_back();
    return true;
  }

  std::vector<std::set<std::string>> keys_;  // Of each open list or object.
  std::string fault_;
};

}  // namespace

absl::StatusOr<Json> ParseJson(std::string_view text) {
  STRIDER_RETURN_IF_ERROR(CheckSize(text.size()));
  if (Checker checker; !Json::sax_parse(text, &checker)) {
    return Invalid(checker.fault());
  }
  return Json::parse(text);
}

absl::StatusOr<Json> ReadJson(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "rb");
  if (file == nullptr) return absl::ErrnoToStatus(errno, "opening it failed");
  const absl::Cleanup close = [file] { std::fclose(file); };
  std::error_code has_no_size;
  const size_t size = std::filesystem::file_size(path, has_no_size);
  if (!has_no_size) STRIDER_RETURN_IF_ERROR(CheckSize(size));
  std::string text;
  char piece[1 << 16];
  while (const size_t count = std::fread(piece, 1, sizeof(piece), file)) {
    STRIDER_RETURN_IF_ERROR(CheckSize(text.size() + count));
    text.append(piece, count);
  }
  if (std::ferror(file) != 0) {
    return absl::ErrnoToStatus(errno, "reading it failed");
  }
  return ParseJson(text);
}

}  // namespace strider::internal
