#ifndef STRIDER_CLI_OUTPUT_H_
#define STRIDER_CLI_OUTPUT_H_

#include <string>
#include <utility>

namespace strider::cli {

// What a command that did its work leaves behind.
struct Output {
  Output(std::string text, int exit_code = 0)  // NOLINT: implicit
      : text(std::move(text)), exit_code(exit_code) {}

  std::string text;  // For standard output.
  int exit_code;
};

}  // namespace strider::cli

#endif  // STRIDER_CLI_OUTPUT_H_
