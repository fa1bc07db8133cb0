// A program as text, for people and for the tests of the passes:
//
//   input %0: float32[1x8x4x4]
//   %1: float32[1x8x4x4] = conv(%0) float32[8x8x1x1] | clamp 0 inf  # a, b
//   output %1
//
// The stages of a step's epilogue follow bars, and its layers the hash.

#ifndef STRIDER_MODEL_PROGRAM_TEXT_H_
#define STRIDER_MODEL_PROGRAM_TEXT_H_

#include <string>

#include "strider/model/program/program.h"

namespace strider::model {

std::string ToText(const Program& program);

}  // namespace strider::model

#endif  // STRIDER_MODEL_PROGRAM_TEXT_H_
