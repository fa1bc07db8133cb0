// The kernels that a plan launches, and the lives of the tensors between them.

#ifndef STRIDER_MODEL_PROFILING_STEPS_H_
#define STRIDER_MODEL_PROFILING_STEPS_H_

#include <vector>

#include "strider/model/analysis/analysis.h"
#include "strider/model/profile.h"
#include "strider/model/profiling/timing.h"
#include "strider/model/runtime/plan.h"

namespace strider::model {

// One for each step of the plan. `timing` has the layers and the steps' times.
std::vector<StepProfile> DescribeSteps(const Analysis& analysis,
                                       const Plan& plan, const Timing& timing);

// In the order in which they are written.
std::vector<TensorLife> TensorLives(const Plan& plan);

}  // namespace strider::model

#endif  // STRIDER_MODEL_PROFILING_STEPS_H_
