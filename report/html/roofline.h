// The least time that a step could take under a machine's roofs.

#ifndef STRIDER_REPORT_HTML_ROOFLINE_H_
#define STRIDER_REPORT_HTML_ROOFLINE_H_

#include <string>

#include "strider/measure/roofs.h"
#include "strider/model/profile.h"

namespace strider::report {

struct Limit {
  // The step's flops a second if it only multiplied. They are those of direct
  // convolution, so for Winograd or Strassen this is above the machine's peak.
  double peak = 0;
  double bandwidth = 0;  // Of reading as many bytes as the step moves.
  double least_ms = 0;   // For its flops or its bytes, whichever take longer.
  bool memory_bound = false;
};

// Direct convolution's multiplications over those of the kernel's scheme.
double Saving(const std::string& kernel);

// `roofs` have been measured.
Limit LimitOf(const model::StepProfile& step, const Roofs& roofs);

}  // namespace strider::report

#endif  // STRIDER_REPORT_HTML_ROOFLINE_H_
