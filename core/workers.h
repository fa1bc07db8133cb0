// The threads that operators run on. Implement this to lend Strider a pool
// that the program already has, and pass it in ContextOptions.

#ifndef STRIDER_CORE_WORKERS_H_
#define STRIDER_CORE_WORKERS_H_

#include "absl/functional/function_ref.h"

namespace strider {

class Workers {
 public:
  virtual ~Workers() = default;

  // How many calls can run at once. At least 1, and constant.
  virtual int size() const = 0;

  // Calls `share(worker)` for workers in [0, count), on any threads, each at
  // most once, and returns when those calls have. The calls draw on one queue
  // of tasks, so one of them is enough, and the rest may be dropped as soon as
  // any has returned. `count` is at most size().
  virtual void Run(int count, absl::FunctionRef<void(int worker)> share) = 0;
};

}  // namespace strider

#endif  // STRIDER_CORE_WORKERS_H_
