#include "strider/core/npy.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <ostream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "strider/core/errors.h"
#include "strider/core/io/atomic_file.h"
#include "strider/core/io/float16.h"
#include "strider/core/io/npy_data.h"
#include "strider/core/io/npy_float16.h"
#include "strider/core/io/npy_header.h"
#include "strider/core/io/npy_rows.h"
#include "strider/core/status_macros.h"
#include "strider/core/transpose.h"
#include "strider/core/view_checks.h"

namespace strider {
namespace {

using npy::Header;
using npy::Read;
using npy::ReadHeader;
using npy::StoredType;

static_assert(std::endian::native == std::endian::little);

void Convert(const StoredType& type, const std::byte* from, int64_t count,
             std::byte* to) {
  auto* floats = reinterpret_cast<float*>(to);
  if (type.code == "f2") {
    const auto* halves = reinterpret_cast<const uint16_t*>(from);
    std::transform(halves, halves + count, floats, HalfToFloat);
  } else if (type.code == "f8") {
    std::copy_n(reinterpret_cast<const double*>(from), count, floats);
  } else if (type.dtype == DType::kBool) {
    std::transform(from, from + count, reinterpret_cast<bool*>(to),
                   [](std::byte byte) { return byte != std::byte{0}; });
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
  STRIDER_ASSIGN_OR_RETURN(Tensor tensor, npy::ReadData(file, header));
  if (std::fgetc(file) != EOF) {
    return Invalid("more data follows its array of shape ", header.shape,
                   "; save one array to a file");
  }
  return tensor;
}

absl::StatusOr<Tensor> ReadRow(std::FILE* file, int64_t row) {
  STRIDER_ASSIGN_OR_RETURN(Header header, ReadHeader(file));
  STRIDER_RETURN_IF_ERROR(npy::CheckRow(header.shape, row));
  if (header.fortran_order) {
    STRIDER_ASSIGN_OR_RETURN(const Tensor whole, npy::ReadData(file, header));
    return npy::RowOf(whole, row);
  }
  header.shape[0] = 1;
  const int64_t before = row * header.shape.num_elements();
  if (fseeko(file, before * header.type.size, SEEK_CUR) != 0) {
    return Invalid("it is not seekable");
  }
  return npy::ReadData(file, header);
}

template <typename T, typename Reader>
absl::StatusOr<T> ReadFile(const std::string& path, Reader read) {
  const std::string cannot_read = absl::StrCat("cannot read ", path);
  std::FILE* file = std::fopen(path.c_str(), "rb");
  if (file == nullptr) return absl::ErrnoToStatus(errno, cannot_read);
  const absl::Cleanup close = [file] { std::fclose(file); };
  absl::StatusOr<T> result = read(file);
  STRIDER_RETURN_IF_ERROR(At(cannot_read, result.status()));
  return result;
}

void WriteHalves(const float* values, int64_t count, std::ostream& out) {
  constexpr int64_t kPiece = 1 << 12;
  uint16_t halves[kPiece];
  for (int64_t done = 0; done < count; done += kPiece) {
    const int64_t more = std::min(kPiece, count - done);
    std::transform(values + done, values + done + more, halves, FloatToHalf);
    out.write(reinterpret_cast<const char*>(halves), more * sizeof(uint16_t));
  }
}

absl::Status WriteFile(const std::string& path, const ConstTensorView& tensor,
                       bool as_float16) {
  STRIDER_RETURN_IF_ERROR(CheckView("tensor", tensor));
  return WriteFileAtomically(path, [&](std::ostream& out) {
    return At("cannot write " + path, npy::Write(out, tensor, as_float16));
  });
}

}  // namespace

absl::Status npy::Write(std::ostream& out, const ConstTensorView& tensor,
                        bool as_float16) {
  if (tensor.layout() != Layout::kContiguous) {
    STRIDER_ASSIGN_OR_RETURN(const Tensor contiguous,
                             Tensor::CopyOf(tensor, Layout::kContiguous));
    return Write(out, contiguous, as_float16);
  }
  as_float16 &= tensor.dtype() == DType::kFloat32;
  STRIDER_ASSIGN_OR_RETURN(
      const std::string header,
      FormatHeader(as_float16 ? kFloat16 : StoredTypeOf(tensor.dtype()),
                   tensor.shape()));
  out << header;
  if (as_float16) {
    WriteHalves(tensor.data<float>(), tensor.shape().num_elements(), out);
  } else {
    out.write(static_cast<const char*>(tensor.raw_data()), BytesOf(tensor));
  }
  return absl::OkStatus();
}

absl::StatusOr<Tensor> npy::ReadData(std::FILE* file, const Header& header) {
  const Shape& shape = header.shape;
  STRIDER_ASSIGN_OR_RETURN(Tensor tensor,
                           Tensor::Allocate(header.type.dtype, shape));
  STRIDER_RETURN_IF_ERROR(ReadElements(file, header, tensor));
  if (header.fortran_order && shape.rank() > 1 && shape.num_elements() > 0) {
    return FromFortranOrder(tensor);
  }
  return tensor;
}

absl::Status npy::CheckRow(const Shape& shape, int64_t row) {
  if (shape.rank() > 0 && row >= 0 && row < shape[0]) return absl::OkStatus();
  return Invalid("its shape ", shape, " has no row ", row);
}

absl::StatusOr<Tensor> npy::RowOf(const Tensor& array, int64_t row) {
  Shape shape = array.shape();
  shape[0] = 1;
  const int64_t before = row * shape.num_elements() * SizeOf(array.dtype());
  const auto* bytes = static_cast<const std::byte*>(array.view().raw_data());
  return Tensor::CopyOf({bytes + before, array.dtype(), shape},
                        Layout::kContiguous);
}

absl::StatusOr<Tensor> ReadNpy(const std::string& path) {
  return ReadFile<Tensor>(path, ReadArray);
}

absl::StatusOr<internal::NpyType> internal::ReadNpyType(
    const std::string& path) {
  return ReadFile<NpyType>(
      path, [](std::FILE* file) -> absl::StatusOr<NpyType> {
        STRIDER_ASSIGN_OR_RETURN(const Header header, ReadHeader(file));
        return NpyType{header.type.dtype, header.shape};
      });
}

absl::StatusOr<Tensor> internal::ReadNpyRow(const std::string& path,
                                            int64_t row) {
  return ReadFile<Tensor>(path,
                          [&](std::FILE* file) { return ReadRow(file, row); });
}

absl::Status WriteNpy(const std::string& path, const ConstTensorView& tensor) {
  return WriteFile(path, tensor, /*as_float16=*/false);
}

absl::Status internal::WriteNpyAsFloat16(const std::string& path,
                                         const ConstTensorView& tensor) {
  return WriteFile(path, tensor, /*as_float16=*/true);
}

}  // namespace strider
