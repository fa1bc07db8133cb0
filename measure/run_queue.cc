#include "strider/measure/run_queue.h"

#include <filesystem>
#include <fstream>

namespace strider {

double QueuedSeconds() {
  namespace fs = std::filesystem;
  double total = 0;
  std::error_code error;
  for (fs::directory_iterator thread("/proc/self/task", error), end;
       !error && thread != end; thread.increment(error)) {
    double running_ns = 0;
    double queued_ns = 0;
    std::ifstream(thread->path() / "schedstat") >> running_ns >> queued_ns;
    total += queued_ns / 1e9;
  }
  return total;
}

}  // namespace strider
