#include "strider/core/npy.h"

#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <optional>
#include <ostream>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "strider/core/arithmetic.h"
#include "strider/core/atomic_file.h"
#include "strider/core/npy_rows.h"
#include "strider/core/status_macros.h"
#include "strider/core/transpose.h"
#include "strider/core/view_checks.h"

namespace strider {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr absl::string_view kMagic = "\x93NUMPY";
constexpr int kMaxRank = 64;  // NumPy's own limit.
constexpr uint32_t kMaxHeaderBytes = 1 << 20;

struct StoredType {
  absl::string_view code;
  int64_t size;
  DType dtype;
};

// The first of each DType is the one that is written.
constexpr StoredType kStoredTypes[] = {
    {"f4", 4, DType::kFloat32}, {"f2", 2, DType::kFloat32},
    {"f8", 8, DType::kFloat32}, {"u1", 1, DType::kUInt8},
    {"i1", 1, DType::kInt8},    {"i4", 4, DType::kInt32},
    {"i8", 8, DType::kInt64},
};

struct Header {
  StoredType type;
  bool big_endian;
  bool fortran_order;
  Shape shape;
};

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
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
                 "int32 or int64");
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
  if (dims.size() > kMaxRank) {
    return Invalid("rank ", dims.size(), " is above the limit of ", kMaxRank);
  }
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
  return ParseHeader(std::move(text));
}

// Refuses a false shape before memory is allocated for it.
absl::Status CheckLength(std::FILE* file, const Header& header) {
  struct stat info = {};
  if (fstat(fileno(file), &info) != 0 || !S_ISREG(info.st_mode)) {
    return absl::OkStatus();
  }
  const int64_t needed = header.shape.num_elements() * header.type.size;
  const int64_t present = info.st_size - ftello(file);
  if (present >= needed) return absl::OkStatus();
  return Invalid("it is truncated: shape ", header.shape.ToString(), " needs ",
                 needed, " bytes of data but there are ", present);
}

float HalfToFloat(uint16_t half) {
  const uint32_t exponent = half >> 10 & 0x1F;
  const uint32_t fraction = half & 0x3FF;
  const uint32_t rebiased = exponent == 0x1F ? 0xFF : exponent + 127 - 15;
  const float magnitude =
      exponent == 0 ? static_cast<float>(fraction) * 0x1p-24F
                    : std::bit_cast<float>(rebiased << 23 | fraction << 13);
  return (half & 0x8000) != 0 ? -magnitude : magnitude;
}

void Convert(const StoredType& type, const std::byte* from, int64_t count,
             std::byte* to) {
  auto* floats = reinterpret_cast<float*>(to);
  if (type.code == "f2") {
    const auto* halves = reinterpret_cast<const uint16_t*>(from);
    std::transform(halves, halves + count, floats, HalfToFloat);
  } else if (type.code == "f8") {
    std::copy_n(reinterpret_cast<const double*>(from), count, floats);
  } else {
    std::memcpy(to, from, count * type.size);
  }
}

// In pieces, so that float64 data is never held whole.
absl::Status ReadElements(std::FILE* file, const Header& header,
                          const TensorView& tensor) {
  constexpr int64_t kPiece = 1 << 14;
  const int64_t size = header.type.size;
  const int64_t total = header.shape.num_elements();
  STRIDER_ASSIGN_OR_RETURN(Buffer buffer, Buffer::Allocate(kPiece * size));
  std::byte* piece = buffer.data();
  auto* to = static_cast<std::byte*>(tensor.raw_data());
  for (int64_t done = 0; done < total; done += kPiece) {
    const int64_t count = std::min(kPiece, total - done);
    STRIDER_RETURN_IF_ERROR(Read(file, piece, count * size));
    for (int64_t i = 0; header.big_endian && i < count; ++i) {
      std::reverse(piece + i * size, piece + (i + 1) * size);
    }
    Convert(header.type, piece, count, to + done * SizeOf(tensor.dtype()));
  }
  return absl::OkStatus();
}

// Fortran order reverses the axes. Each index into the middle ones picks a
// matrix of the first and the last, to be transposed.
absl::StatusOr<Tensor> FromFortranOrder(const ConstTensorView& stored) {
  const Shape& shape = stored.shape();
  STRIDER_ASSIGN_OR_RETURN(Tensor tensor,
                           Tensor::Allocate(stored.dtype(), shape));
  const int64_t size = SizeOf(stored.dtype());
  const int64_t first = shape[0];
  const int64_t last = shape[shape.rank() - 1];
  const int64_t matrices = shape.num_elements() / (first * last);
  const auto* from = static_cast<const std::byte*>(stored.raw_data());
  auto* to = static_cast<std::byte*>(tensor.view().raw_data());
  for (int64_t matrix = 0; matrix < matrices; ++matrix) {
    int64_t reversed = 0;
    int64_t rest = matrix;
    for (int axis = 1; axis < shape.rank() - 1; ++axis) {
      reversed = reversed * shape[axis] + rest % shape[axis];
      rest /= shape[axis];
    }
    Transpose(size, last, first, from + matrix * first * size, matrices * first,
              to + reversed * last * size, matrices * last);
  }
  return tensor;
}

absl::StatusOr<Tensor> ReadArray(std::FILE* file) {
  STRIDER_ASSIGN_OR_RETURN(const Header header, ReadHeader(file));
  STRIDER_RETURN_IF_ERROR(CheckLength(file, header));
  const Shape& shape = header.shape;
  STRIDER_ASSIGN_OR_RETURN(Tensor tensor,
                           Tensor::Allocate(header.type.dtype, shape));
  STRIDER_RETURN_IF_ERROR(ReadElements(file, header, tensor));
  if (std::fgetc(file) != EOF) {
    return Invalid("more data follows its array of shape ", shape.ToString(),
                   "; save one array to a file");
  }
  if (header.fortran_order && shape.rank() > 1 && shape.num_elements() > 0) {
    return FromFortranOrder(tensor);
  }
  return tensor;
}

// Version 1, padded so that the data starts on a multiple of 64 bytes.
std::string FormatHeader(DType dtype, const Shape& shape) {
  const StoredType& type =
      *std::find_if(std::begin(kStoredTypes), std::end(kStoredTypes),
                    [&](const StoredType& t) { return t.dtype == dtype; });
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

absl::StatusOr<Tensor> ReadRow(std::FILE* file, int64_t row) {
  STRIDER_ASSIGN_OR_RETURN(Header header, ReadHeader(file));
  STRIDER_RETURN_IF_ERROR(CheckLength(file, header));
  Shape& shape = header.shape;
  if (shape.rank() == 0 || row < 0 || row >= shape[0]) {
    return Invalid("its shape ", shape.ToString(), " has no row ", row);
  }
  shape[0] = 1;
  const int64_t before = row * shape.num_elements();
  const DType dtype = header.type.dtype;
  if (header.fortran_order) {
    if (fseeko(file, 0, SEEK_SET) != 0) return Invalid("it is not seekable");
    STRIDER_ASSIGN_OR_RETURN(const Tensor whole, ReadArray(file));
    const auto* bytes = static_cast<const std::byte*>(whole.view().raw_data());
    return Tensor::CopyOf({bytes + before * SizeOf(dtype), dtype, shape},
                          Layout::kContiguous);
  }
  if (fseeko(file, before * header.type.size, SEEK_CUR) != 0) {
    return Invalid("it is not seekable");
  }
  STRIDER_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(dtype, shape));
  STRIDER_RETURN_IF_ERROR(ReadElements(file, header, tensor));
  return tensor;
}

template <typename T, typename Reader>
absl::StatusOr<T> ReadFile(const std::string& path, Reader read) {
  const std::string cannot_read = absl::StrCat("cannot read ", path);
  std::FILE* file = std::fopen(path.c_str(), "rb");
  if (file == nullptr) return absl::ErrnoToStatus(errno, cannot_read);
  const absl::Cleanup close = [file] { std::fclose(file); };
  absl::StatusOr<T> result = read(file);
  if (result.ok()) return result;
  return absl::Status(
      result.status().code(),
      absl::StrCat(cannot_read, ": ", result.status().message()));
}

}  // namespace

absl::StatusOr<Tensor> ReadNpy(const std::string& path) {
  return ReadFile<Tensor>(path, ReadArray);
}

absl::StatusOr<internal::NpyType> internal::ReadNpyType(
    const std::string& path) {
  return ReadFile<NpyType>(
      path, [](std::FILE* file) -> absl::StatusOr<NpyType> {
        STRIDER_ASSIGN_OR_RETURN(const Header header, ReadHeader(file));
        STRIDER_RETURN_IF_ERROR(CheckLength(file, header));
        return NpyType{header.type.dtype, header.shape};
      });
}

absl::StatusOr<Tensor> internal::ReadNpyRow(const std::string& path,
                                            int64_t row) {
  return ReadFile<Tensor>(path,
                          [&](std::FILE* file) { return ReadRow(file, row); });
}

absl::Status WriteNpy(const std::string& path, const ConstTensorView& tensor) {
  STRIDER_RETURN_IF_ERROR(CheckView("tensor", tensor));
  const Shape& shape = tensor.shape();
  if (shape.rank() > kMaxRank) {
    return Invalid("cannot write ", path, ": rank ", shape.rank(),
                   " is above the limit of ", kMaxRank);
  }
  if (tensor.layout() != Layout::kContiguous) {
    STRIDER_ASSIGN_OR_RETURN(const Tensor contiguous,
                             Tensor::CopyOf(tensor, Layout::kContiguous));
    return WriteNpy(path, contiguous);
  }
  return WriteFileAtomically(path, [&](std::ostream& out) {
    out << FormatHeader(tensor.dtype(), shape);
    out.write(static_cast<const char*>(tensor.raw_data()),
              shape.num_elements() * SizeOf(tensor.dtype()));
    return absl::OkStatus();
  });
}

}  // namespace strider
