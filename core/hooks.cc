#include "strider/core/hooks.h"

#include <atomic>

namespace strider {
namespace {

std::atomic<AllocationHook> allocation_hook{nullptr};
std::atomic<TaskHook> task_hook{nullptr};

}  // namespace

void SetAllocationHook(AllocationHook hook) { allocation_hook.store(hook); }
AllocationHook GetAllocationHook() { return allocation_hook.load(); }
void SetTaskHook(TaskHook hook) { task_hook.store(hook); }
TaskHook GetTaskHook() { return task_hook.load(); }

}  // namespace strider
