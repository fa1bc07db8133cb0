// How long other programs have kept this one from running.

#ifndef STRIDER_MEASURE_RUN_QUEUE_H_
#define STRIDER_MEASURE_RUN_QUEUE_H_

namespace strider {

// The time for which the process's threads have been ready to run and had no
// core, summed over their lives. 0 if the kernel does not say.
double QueuedSeconds();

}  // namespace strider

#endif  // STRIDER_MEASURE_RUN_QUEUE_H_
