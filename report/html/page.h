// Reports as one HTML page that needs no other file and no network. The page is
// the files in page/ and the report as JSON, which they draw.

#ifndef STRIDER_REPORT_HTML_PAGE_H_
#define STRIDER_REPORT_HTML_PAGE_H_

#include <optional>
#include <string>

#include "strider/measure/roofs.h"
#include "strider/model/quantize/report.h"
#include "strider/report/profile/report.h"

namespace strider::report {

// `roofs` are the CPU's, and a model that ran on a GPU is drawn without them.
std::string ProfileHtml(const ProfileReport& report,
                        const std::optional<Roofs>& roofs);

// `quantized` has the timed profile of the resulting model, or no profile.
std::string QuantizationHtml(const model::QuantizationReport& report,
                             const ProfileReport& quantized,
                             const std::optional<Roofs>& roofs);

}  // namespace strider::report

#endif  // STRIDER_REPORT_HTML_PAGE_H_
