#include "strider/cli/common/process.h"

#include <poll.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <new>

namespace strider::cli {
namespace {

const char* program_name = "";
int failure_exit_code = EXIT_FAILURE;

// Catching std::bad_alloc would not do: it ends the process if it is thrown on
// a worker or in a destructor, and streams swallow it.
[[noreturn]] void ExitForLackOfMemory() {
  flockfile(stderr);  // For good, so that only one thread says it.
  std::fprintf(stderr, "%s: out of memory\n", program_name);
  std::_Exit(failure_exit_code);
}

}  // namespace

void HandleExhaustion(const char* program, int exit_code) {
  program_name = program;
  failure_exit_code = exit_code;
  std::set_new_handler(ExitForLackOfMemory);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

bool OutputIsAbandoned() {
  pollfd output = {.fd = STDOUT_FILENO};
  return poll(&output, 1, /*timeout=*/0) == 1 &&
         (output.revents & (POLLERR | POLLHUP)) != 0;
}

}  // namespace strider::cli
