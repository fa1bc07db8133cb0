#include "strider/core/io/npy_header.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "strider/core/arithmetic.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"

namespace strider::npy {
namespace {

constexpr absl::string_view kMagic = "\x93NUMPY";
constexpr int kMaxRank = 64;  // NumPy's own limit.
constexpr uint32_t kMaxHeaderBytes = 1 << 20;

// The first of each DType is the one that is written.
constexpr StoredType kStoredTypes[] = {
    {"f4", 4, DType::kFloat32}, kFloat16,
    {"f8", 8, DType::kFloat32}, {"u1", 1, DType::kUInt8},
    {"i1", 1, DType::kInt8},    {"i4", 4, DType::kInt32},
    {"i8", 8, DType::kInt64},   {"b1", 1, DType::kBool},
};

absl::Status CheckRank(int64_t rank) {
  if (rank <= kMaxRank) return absl::OkStatus();
  return Invalid("rank ", rank, " is above the limit of ", kMaxRank);
}

// What follows `key` in the Python dictionary `text`; empty if it is absent.
absl::string_view After(absl::string_view text, absl::string_view key) {
  const size_t at = text.find(absl::StrCat("'", key, "'"));
  if (at == absl::string_view::npos) return {};
  text = absl::StripLeadingAsciiWhitespace(text.substr(at + key.size() + 2));
  if (!absl::ConsumePrefix(&text, ":")) return {};
  return absl::StripLeadingAsciiWhitespace(text);
}

std::optional<absl::string_view> Between(absl::string_view text, char open,
                                         char close) {
  const size_t end = text.find(close, 1);
  if (end == absl::string_view::npos || text[0] != open) return std::nullopt;
  return text.substr(1, end - 1);
}

absl::StatusOr<StoredType> ParseType(absl::string_view descr) {
  const absl::string_view code =
      descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const StoredType& type : kStoredTypes) {
    if (type.code == code) return type;
  }
  return Invalid("it holds ", code == "O" ? "Python objects" : "elements",
                 " of type '", absl::CHexEscape(descr.substr(0, 20)),
                 "' but must hold float16, float32, float64, uint8, int8, "
                 "int32, int64 or bool");
}

absl::StatusOr<Shape> ParseShape(absl::string_view tuple) {
  std::vector<int64_t> dims;
  for (absl::string_view dim :
       absl::StrSplit(tuple, ',', absl::SkipWhitespace())) {
    // Python 2 wrote 3L.
    dim = absl::StripSuffix(absl::StripAsciiWhitespace(dim), "L");
    if (!absl::SimpleAtoi(dim, &dims.emplace_back())) {
      return Invalid("dimension '", absl::CHexEscape(dim.substr(0, 40)),
                     "' is not a 64-bit integer");
    }
  }
  STRIDER_RETURN_IF_ERROR(CheckRank(std::ssize(dims)));
  return Shape(dims);
}

absl::StatusOr<Header> ParseHeader(std::string text) {
  std::replace(text.begin(), text.end(), '"', '\'');
  if (absl::StartsWith(After(text, "descr"), "[")) {
    return Invalid("it holds a structured array; save one of its fields");
  }
  const auto descr = Between(After(text, "descr"), '\'', '\'');
  const auto tuple = Between(After(text, "shape"), '(', ')');
  const absl::string_view order = After(text, "fortran_order");
  const bool fortran_order = absl::StartsWith(order, "True");
  if (!descr || !tuple ||
      !(fortran_order || absl::StartsWith(order, "False"))) {
    return Invalid("its header must give descr, fortran_order and shape");
  }
  STRIDER_ASSIGN_OR_RETURN(const StoredType type, ParseType(*descr));
  STRIDER_ASSIGN_OR_RETURN(const Shape shape, ParseShape(*tuple));
  STRIDER_RETURN_IF_ERROR(shape.ByteSize(type.dtype).status());
  return Header{type, absl::StartsWith(*descr, ">"), fortran_order, shape};
}

absl::Status CheckLength(std::FILE* file, const Header& header) {
  struct stat info = {};
  if (fstat(fileno(file), &info) != 0 || !S_ISREG(info.st_mode)) {
    return absl::OkStatus();
  }
  const int64_t needed = header.shape.num_elements() * header.type.size;
  const int64_t present = info.st_size - ftello(file);
  if (present >= needed) return absl::OkStatus();
  return Invalid("it is truncated: shape ", header.shape, " needs ", needed,
                 " bytes of data but there are ", present);
}

}  // namespace

absl::Status Read(std::FILE* file, void* to, size_t bytes) {
  if (bytes == 0 || std::fread(to, bytes, 1, file) == 1) {
    return absl::OkStatus();
  }
  return std::ferror(file) != 0 ? absl::ErrnoToStatus(errno, "reading failed")
                                : Invalid("it is truncated");
}

absl::StatusOr<Header> ReadHeader(std::FILE* file) {
  std::string start(kMagic.size() + 2, '\0');
  STRIDER_RETURN_IF_ERROR(Read(file, start.data(), start.size()));
  if (absl::StartsWith(start, "PK")) {
    return Invalid(
        "it is a zip archive, such as .npz or .pt; save each array with "
        "numpy.save");
  }
  if (!absl::StartsWith(start, kMagic)) return Invalid("it is not a .npy file");
  const int version = static_cast<uint8_t>(start[kMagic.size()]);
  if (version < 1 || version > 3) {
    return Invalid("its format version is ", version, " but must be 1, 2 or 3");
  }
  uint32_t size = 0;
  STRIDER_RETURN_IF_ERROR(Read(file, &size, version == 1 ? 2 : 4));
  if (size > kMaxHeaderBytes) {
    return Invalid("its header of ", size, " bytes is above the limit of ",
                   kMaxHeaderBytes);
  }
  std::string text(size, '\0');
  STRIDER_RETURN_IF_ERROR(Read(file, text.data(), size));
  STRIDER_ASSIGN_OR_RETURN(Header header, ParseHeader(std::move(text)));
  STRIDER_RETURN_IF_ERROR(CheckLength(file, header));
  return header;
}

StoredType StoredTypeOf(DType dtype) {
  return *std::ranges::find(kStoredTypes, dtype, &StoredType::dtype);
}

absl::StatusOr<std::string> FormatHeader(const StoredType& type,
                                         const Shape& shape) {
  STRIDER_RETURN_IF_ERROR(CheckRank(shape.rank()));
  std::string text = absl::StrCat(
      "{'descr': '", type.size == 1 ? "|" : "<", type.code,
      "', 'fortran_order': False, 'shape': (",
      absl::StrJoin(shape.dims(), ", "), shape.rank() == 1 ? "," : "", "), }");
  constexpr int64_t kPrefix = kMagic.size() + 4;
  const int64_t size = RoundUp(kPrefix + std::ssize(text) + 1, 64) - kPrefix;
  text.resize(size - 1, ' ');
  const std::string version_and_size = {1, 0, static_cast<char>(size & 0xFF),
                                        static_cast<char>(size >> 8)};
  return absl::StrCat(kMagic, version_and_size, text, "\n");
}

}  // namespace strider::npy
