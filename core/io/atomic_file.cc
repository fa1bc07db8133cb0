#include "strider/core/io/atomic_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>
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

// Replacing a file that the process has as standard output would lose all else
// that it prints.
std::ostream* StandardStreamTo(const fs::path& file) {
  std::error_code ignored;
  if (fs::equivalent(file, "/dev/stdout", ignored)) return &std::cout;
  if (fs::equivalent(file, "/dev/stderr", ignored)) return &std::cerr;
  return nullptr;
}

// Unlike fs::canonical, also follows a link to a file that is yet to be made.
// The links must not form a loop.
fs::path FollowLinks(fs::path file) {
  std::error_code not_a_link;
  while (true) {
    const fs::path next = fs::read_symlink(file, not_a_link);
    if (not_a_link) return file;
    file = file.parent_path() / next;
  }
}

// Where the file system allows, `file` gets its name only once it is whole, so
// that a process which is killed or out of memory leaves nothing either.
absl::Status StreamUnnamed(
    const fs::path& file, const std::string& shown_path,
    absl::FunctionRef<absl::Status(std::ostream&)> write) {
  const int unnamed = open((file.parent_path() / ".").c_str(),
                           O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (unnamed < 0) return Stream(file, shown_path, write);
  const absl::Cleanup release = [&] { close(unnamed); };
  const std::string alias = absl::StrCat("/proc/self/fd/", unnamed);
  if (access(alias.c_str(), W_OK) != 0) return Stream(file, shown_path, write);
  STRIDER_RETURN_IF_ERROR(Stream(alias, shown_path, write));
  unlink(file.c_str());  // An earlier process of this number may have left it.
  const int failed = linkat(AT_FDCWD, alias.c_str(), AT_FDCWD, file.c_str(),
                            AT_SYMLINK_FOLLOW);
  return failed != 0 ? CannotWrite(shown_path, errno) : absl::OkStatus();
}

}  // namespace

absl::Status WriteFileAtomically(
    const std::string& path,
    absl::FunctionRef<absl::Status(std::ostream&)> write) {
  std::error_code error;
  const fs::file_status existing = fs::status(path, error);
  if (!fs::status_known(existing)) return CannotWrite(path, error.value());
  if (fs::exists(existing)) {
    if (!fs::is_regular_file(existing)) return Stream(path, path, write);
    if (std::ostream* out = StandardStreamTo(path)) {
      STRIDER_RETURN_IF_ERROR(write(*out));
      return out->flush() ? absl::OkStatus() : CannotWrite(path, errno);
    }
    // Renaming would get round a read-only file's protection.
    if (access(path.c_str(), W_OK) != 0) return CannotWrite(path, errno);
  }
  const fs::path target = FollowLinks(path);

  static std::atomic<int> serial{0};
  const fs::path temporary = fs::path(target).replace_filename(
      absl::StrCat(".strider-", getpid(), "-", serial++, ".tmp"));
  const absl::Cleanup remove = [&] { fs::remove(temporary, error); };
  STRIDER_RETURN_IF_ERROR(StreamUnnamed(temporary, path, write));
  if (fs::exists(existing)) {
    fs::permissions(temporary, existing.permissions(), error);
  }
  fs::rename(temporary, target, error);
  return error ? CannotWrite(path, error.value()) : absl::OkStatus();
}

absl::Status WriteTextAtomically(const std::string& path,
                                 const std::string& text) {
  return WriteFileAtomically(path, [&](std::ostream& out) {
    out << text;
    return absl::OkStatus();
  });
}

}  // namespace strider
