// The report of a quantization, in each output format.
// docs/quantizing-models.md describes the results.

#ifndef STRIDER_REPORT_QUANTIZATION_REPORT_H_
#define STRIDER_REPORT_QUANTIZATION_REPORT_H_

#include <string>

#include "strider/model/quantize/report.h"
#include "strider/report/profile/report.h"

namespace strider::report {

// The verdict, and then all the layers or the ten that matter most.
enum class LayersShown { kTen, kAll };
std::string QuantizationText(const model::QuantizationReport& report,
                             const Machine& machine, DocumentStyle style,
                             LayersShown shown);
// The layers, and last the whole model. Has no notices or warnings.
std::string QuantizationCsv(const model::QuantizationReport& report);
std::string QuantizationJson(const model::QuantizationReport& report,
                             const Machine& machine);

}  // namespace strider::report

#endif  // STRIDER_REPORT_QUANTIZATION_REPORT_H_
