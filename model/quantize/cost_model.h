// What int8 saves, by reckoning. The rates are those of one core of no machine
// in particular, so that a model is quantized alike wherever that is done.

#ifndef STRIDER_MODEL_QUANTIZE_COST_MODEL_H_
#define STRIDER_MODEL_QUANTIZE_COST_MODEL_H_

#include <vector>

#include "strider/model/quantize/choices.h"

namespace strider::model {

double EstimatedMs(const Network& network, const Choices& choices);

// For each unit, how much longer the model would take with it in float too,
// and with the conversions that this adds or spares. 0 if it is in float.
std::vector<double> EstimatedSavingsMs(const Network& network,
                                       Exclusions excluded);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_COST_MODEL_H_
