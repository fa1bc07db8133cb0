// Abseil's symbolizer reads /proc/self/task/PID/maps, where QEMU shows its own
// memory and not the program's. This sends it to /proc/self/maps, which QEMU
// emulates, and which on real hardware says the same.

#include <fcntl.h>

#include <cstdarg>
#include <string_view>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap names these.
extern "C" int __real_open(const char* path, int flags, ...);

extern "C" int __wrap_open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  const std::string_view name = path;
  const bool is_map =
      name.starts_with("/proc/self/task/") && name.ends_with("/maps");
  return __real_open(is_map ? "/proc/self/maps" : path, flags, mode);
}
// NOLINTEND(bugprone-reserved-identifier)
