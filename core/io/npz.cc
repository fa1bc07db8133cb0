#include "strider/core/io/npz.h"

#include <minizip/unzip.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <filesystem>

#include "absl/strings/escaping.h"
#include "absl/strings/strip.h"
#include "strider/core/errors.h"
#include "strider/core/io/npy_data.h"
#include "strider/core/status_macros.h"

namespace strider::internal {
namespace {

constexpr char kSuffix[] = ".npy";
constexpr char kDamaged[] = "it is damaged";
// Two bits of a deflated stream stand for 258 bytes at most.
constexpr uint64_t kMostDeflation = 1032;

using Zip = std::unique_ptr<void, int (*)(unzFile)>;

absl::StatusOr<Zip> OpenZip(const std::string& path) {
  if (access(path.c_str(), R_OK) != 0) {
    return absl::ErrnoToStatus(errno, "opening failed");
  }
  Zip zip(unzOpen64(path.c_str()), unzClose);
  if (!zip) return Invalid("it is truncated, or not a .npz file");
  return zip;
}

// Moves from member to member until `is_wanted` holds for an array's name.
// Returns whether it did.
template <typename Predicate>
absl::StatusOr<bool> FindArray(const Zip& zip, Predicate is_wanted) {
  std::string name(1 << 16, '\0');  // The longest that a zip file can hold.
  int code = unzGoToFirstFile(zip.get());
  for (; code == UNZ_OK; code = unzGoToNextFile(zip.get())) {
    code = unzGetCurrentFileInfo64(zip.get(), nullptr, name.data(), name.size(),
                                   nullptr, 0, nullptr, 0);
    if (code != UNZ_OK) break;
    absl::string_view stem = name.c_str();
    if (absl::ConsumeSuffix(&stem, kSuffix) && is_wanted(stem)) return true;
  }
  if (code == UNZ_END_OF_LIST_OF_FILE) return false;
  return Invalid(kDamaged);
}

// The open member, as a stream that the reader of .npy files can take. Its last
// read fails if the checksum is wrong.
std::FILE* StreamOf(Zip zip) {
  const auto read = [](void* zip, char* to, size_t size) -> ssize_t {
    if (unzeof(zip) != 0) return 0;
    const int count =
        unzReadCurrentFile(zip, to, std::min<size_t>(size, INT_MAX));
    const bool good =
        count > 0 && (unzeof(zip) == 0 || unzCloseCurrentFile(zip) == UNZ_OK);
    return good ? count : -1;
  };
  std::FILE* file =
      fopencookie(zip.get(), "rb", {.read = read, .close = unzClose});
  if (file != nullptr) std::ignore = zip.release();
  return file;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ReadNpzNames(const std::string& path) {
  const std::string cannot_read = "cannot read " + path;
  const absl::StatusOr<Zip> zip = OpenZip(path);
  STRIDER_RETURN_IF_ERROR(At(cannot_read, zip.status()));
  std::vector<std::string> names;
  const auto note = [&](absl::string_view name) {
    names.emplace_back(name);
    return false;
  };
  STRIDER_RETURN_IF_ERROR(At(cannot_read, FindArray(*zip, note).status()));
  return names;
}

absl::StatusOr<NpzArray> NpzArray::Open(const std::string& path,
                                        const std::string& name) {
  NpzArray array;
  array.path_ = path;
  array.name_ = name;
  STRIDER_RETURN_IF_ERROR(array.Explain(array.Rewind(/*may_seek=*/true)));
  return array;
}

absl::StatusOr<Tensor> NpzArray::Read() {
  STRIDER_RETURN_IF_ERROR(Explain(Rewind(/*may_seek=*/false)));
  absl::StatusOr<Tensor> array = npy::ReadData(file_.get(), header_);
  STRIDER_RETURN_IF_ERROR(Explain(array.status()));
  file_.reset();
  return array;
}

absl::StatusOr<Tensor> NpzArray::ReadRow(int64_t row) {
  STRIDER_RETURN_IF_ERROR(Explain(npy::CheckRow(shape(), row)));
  if (header_.fortran_order) {
    STRIDER_ASSIGN_OR_RETURN(const Tensor whole, Read());
    return npy::RowOf(whole, row);
  }
  absl::StatusOr<Tensor> result = ReadRowInOrder(row);
  STRIDER_RETURN_IF_ERROR(Explain(result.status()));
  return result;
}

absl::Status NpzArray::Rewind(bool may_seek) {
  file_.reset();
  STRIDER_ASSIGN_OR_RETURN(Zip zip, OpenZip(path_));
  STRIDER_ASSIGN_OR_RETURN(
      const bool found,
      FindArray(zip, [&](absl::string_view name) { return name == name_; }));
  if (!found) return Invalid("there is no such array");
  unz_file_info64 member = {};
  unzGetCurrentFileInfo64(zip.get(), &member, nullptr, 0, nullptr, 0, nullptr,
                          0);
  const bool stored = member.compression_method == 0;
  if ((member.flag & 1) != 0 ||
      (!stored && member.compression_method != Z_DEFLATED)) {
    return Invalid("it is encrypted, or not compressed as NumPy does it");
  }
  std::error_code ignored;
  if (member.uncompressed_size / (stored ? 1 : kMostDeflation) >
      std::filesystem::file_size(path_, ignored)) {
    return Invalid("it claims ", member.uncompressed_size,
                   " bytes, which the file cannot hold");
  }
  if (unzOpenCurrentFile(zip.get()) != UNZ_OK) return Invalid(kDamaged);
  const auto start =
      static_cast<off_t>(unzGetCurrentFileZStreamPos64(zip.get()));
  seekable_ = stored && may_seek;
  file_.reset(seekable_ ? std::fopen(path_.c_str(), "rb")
                        : StreamOf(std::move(zip)));
  if (!file_) return absl::ErrnoToStatus(errno, "opening failed");
  if (seekable_) STRIDER_RETURN_IF_ERROR(Skip(start));
  STRIDER_ASSIGN_OR_RETURN(header_, npy::ReadHeader(file_.get()));
  next_row_ = 0;
  const uint64_t needed = shape().num_elements() * header_.type.size;
  // A stream ends with its member, but the file runs on into the next.
  const uint64_t header_bytes = seekable_ ? ftello(file_.get()) - start : 0;
  if (header_bytes + needed <= member.uncompressed_size)
    return absl::OkStatus();
  return Invalid("it is truncated: shape ", shape(), " needs ", needed,
                 " bytes of data");
}

absl::Status NpzArray::Skip(int64_t bytes) {
  if (seekable_) {
    if (fseeko(file_.get(), bytes, SEEK_CUR) == 0) return absl::OkStatus();
    return Invalid(kDamaged);
  }
  char unused[1 << 14];
  for (; bytes > 0; bytes -= std::ssize(unused)) {
    STRIDER_RETURN_IF_ERROR(npy::Read(
        file_.get(), unused, std::min<int64_t>(bytes, std::ssize(unused))));
  }
  return absl::OkStatus();
}

absl::StatusOr<Tensor> NpzArray::ReadRowInOrder(int64_t row) {
  if (!file_ || (row < next_row_ && !seekable_)) {
    STRIDER_RETURN_IF_ERROR(Rewind(/*may_seek=*/true));
  }
  npy::Header one = header_;
  one.shape[0] = 1;
  STRIDER_RETURN_IF_ERROR(
      Skip((row - next_row_) * one.shape.num_elements() * one.type.size));
  next_row_ = row + 1;
  return npy::ReadData(file_.get(), one);
}

absl::Status NpzArray::Explain(const absl::Status& status) {
  if (status.ok()) return status;
  const bool damaged = file_ && !seekable_ && std::ferror(file_.get()) != 0;
  file_.reset();
  return At(absl::StrCat("cannot read '", absl::Utf8SafeCEscape(name_), "' in ",
                         path_),
            damaged ? Invalid(kDamaged) : status);
}

}  // namespace strider::internal
