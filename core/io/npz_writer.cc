#include "strider/core/io/npz_writer.h"

#include <minizip/zip.h>

#include <algorithm>
#include <ostream>
#include <streambuf>

#include "strider/core/errors.h"
#include "strider/core/io/atomic_file.h"
#include "strider/core/io/npy_data.h"

namespace strider::internal {
namespace {

std::ostream& StreamAt(void* address) {
  return *static_cast<std::ostream*>(address);
}

zipFile OpenZipOn(std::ostream& out) {
  zlib_filefunc64_def calls = {
      .zopen64_file = [](void* stream, const void*, int) { return stream; },
      .zwrite_file =
          [](void* stream, void*, const void* from, uLong size) {
            StreamAt(stream).write(static_cast<const char*>(from),
                                   static_cast<std::streamsize>(size));
            return StreamAt(stream) ? size : 0;
          },
      .ztell64_file =
          [](void* stream, void*) {
            return static_cast<ZPOS64_T>(StreamAt(stream).tellp());
          },
      .zseek64_file =
          [](void* stream, void*, ZPOS64_T offset, int origin) {
            StreamAt(stream).seekp(static_cast<std::streamoff>(offset),
                                   origin == ZLIB_FILEFUNC_SEEK_SET
                                       ? std::ios::beg
                                       : std::ios::end);
            return StreamAt(stream) ? 0L : -1L;
          },
      .zclose_file = [](void*, void*) { return 0; },
      .zerror_file = [](void* stream,
                        void*) { return StreamAt(stream) ? 0 : 1; },
      .opaque = &out};
  return zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &calls);
}

// Passes what is written on to the zip file's open member.
class Member final : public std::streambuf {
 public:
  explicit Member(zipFile zip) : zip_(zip) {}

 protected:
  std::streamsize xsputn(const char* from, std::streamsize size) override {
    constexpr std::streamsize kPiece = 1 << 30;
    for (std::streamsize done = 0; done < size; done += kPiece) {
      if (zipWriteInFileInZip(zip_, from + done,
                              std::min(kPiece, size - done)) != ZIP_OK)
        return done;
    }
    return size;
  }

 private:
  zipFile zip_;
};

bool Add(zipFile zip, const NamedArray& array) {
  constexpr uLong kNameIsUtf8 = 1 << 11;
  const zip_fileinfo undated = {.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
  if (zipOpenNewFileInZip4_64(zip, (array.name + ".npy").c_str(), &undated,
                              nullptr, 0, nullptr, 0, nullptr, /*method=*/0,
                              /*level=*/0, /*raw=*/0, 0, 0, 0, nullptr, 0, 0,
                              kNameIsUtf8, /*zip64=*/1) != ZIP_OK)
    return false;
  Member member(zip);
  std::ostream out(&member);
  return npy::Write(out, array.values, array.as_float16).ok() && out &&
         zipCloseFileInZip(zip) == ZIP_OK;
}

}  // namespace

absl::Status WriteNpz(const std::string& path,
                      absl::Span<const NamedArray> arrays) {
  return WriteFileAtomically(path, [&](std::ostream& out) {
    if (out.tellp() < 0)
      return Invalid("cannot write ", path, ": a .npz file cannot be a pipe");
    zipFile zip = OpenZipOn(out);
    const bool added =
        zip != nullptr && std::ranges::all_of(arrays, [&](const auto& array) {
          return Add(zip, array);
        });
    const bool closed = zipClose(zip, nullptr) == ZIP_OK;
    // If the stream has failed, the caller has the reason.
    return (added && closed) || !out
               ? absl::OkStatus()
               : absl::InternalError("cannot write " + path + " as a zip file");
  });
}

}  // namespace strider::internal
