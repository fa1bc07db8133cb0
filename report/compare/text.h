// A comparison, for people.

#ifndef STRIDER_REPORT_COMPARE_TEXT_H_
#define STRIDER_REPORT_COMPARE_TEXT_H_

#include <string>

#include "strider/report/compare/compare.h"
#include "strider/report/document.h"

namespace strider::report {

// Without `every_layer`, only those that changed, or may have.
std::string ComparisonText(const Comparison& comparison,
                           const CompareOptions& options, bool every_layer,
                           DocumentStyle style);

}  // namespace strider::report

#endif  // STRIDER_REPORT_COMPARE_TEXT_H_
