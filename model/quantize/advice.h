// What a report tells the user in words.

#ifndef STRIDER_MODEL_QUANTIZE_ADVICE_H_
#define STRIDER_MODEL_QUANTIZE_ADVICE_H_

#include "strider/model/quantize/measure.h"

namespace strider::model {

// Sets the worst channel, and warns of outputs that int8 has spoilt.
void JudgeOutputs(const Network& network, const OutputErrors& errors,
                  QuantizationReport& report);

// Adds notices on what was left in float, and on the target.
void ExplainChoices(const Network& network, const Choices& choices,
                    QuantizationReport& report);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_ADVICE_H_
