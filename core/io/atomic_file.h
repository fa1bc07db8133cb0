// Writes a file whole or not at all.
//
//   absl::Status status = WriteFileAtomically(path, [&](std::ostream& out) {
//     out << header << body;
//     return absl::OkStatus();
//   });

#ifndef STRIDER_CORE_IO_ATOMIC_FILE_H_
#define STRIDER_CORE_IO_ATOMIC_FILE_H_

#include <iosfwd>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace strider {

// Streams what `write` produces to a temporary file beside `path`, then renames
// it. If anything fails, the error names the path, a file already there is
// untouched and nothing is left behind. A symbolic link is followed. A device,
// a pipe, and the file that standard output or error goes to are written
// directly.
absl::Status WriteFileAtomically(
    const std::string& path,
    absl::FunctionRef<absl::Status(std::ostream&)> write);

// The same for text that is already at hand.
absl::Status WriteTextAtomically(const std::string& path,
                                 const std::string& text);

}  // namespace strider

#endif  // STRIDER_CORE_IO_ATOMIC_FILE_H_
