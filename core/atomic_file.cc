#include "strider/core/atomic_file.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "strider/core/status_macros.h"

namespace strider {
namespace {

namespace fs = std::filesystem;

absl::Status CannotWrite(const std::string& path, int error) {
  return absl::ErrnoToStatus(error != 0 ? error : EIO,
                             absl::StrCat("cannot write ", path));
}

absl::Status Stream(const fs::path& file, const std::string& shown_path,
                    absl::FunctionRef<absl::Status(std::ostream&)> write) {
  errno = 0;
  std::ofstream out(file, std::ios::binary);
  if (!out) return CannotWrite(shown_path, errno);
  STRIDER_RETURN_IF_ERROR(write(out));
  out.close();
  return out ? absl::OkStatus() : CannotWrite(shown_path, errno);
}

}  // namespace

absl::Status WriteFileAtomically(
    const std::string& path,
    absl::FunctionRef<absl::Status(std::ostream&)> write) {
  std::error_code error;
  const fs::file_status existing = fs::status(path, error);
  fs::path target = path;
  if (fs::exists(existing)) {
    if (!fs::is_regular_file(existing)) return Stream(path, path, write);
    target = fs::canonical(path, error);
    if (error) return CannotWrite(path, error.value());
  }

  static std::atomic<int> serial{0};
  const fs::path temporary = fs::path(target).replace_filename(
      absl::StrCat(".strider-", getpid(), "-", serial++, ".tmp"));
  const absl::Cleanup remove = [&] { fs::remove(temporary, error); };
  STRIDER_RETURN_IF_ERROR(Stream(temporary, path, write));
  if (fs::exists(existing)) {
    fs::permissions(temporary, existing.permissions(), error);
  }
  fs::rename(temporary, target, error);
  return error ? CannotWrite(path, error.value()) : absl::OkStatus();
}

}  // namespace strider
