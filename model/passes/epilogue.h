// The one rule by which a step becomes a stage of another's epilogue.

#ifndef STRIDER_MODEL_PASSES_EPILOGUE_H_
#define STRIDER_MODEL_PASSES_EPILOGUE_H_

#include "absl/functional/function_ref.h"
#include "strider/model/passes/rewriter.h"
#include "strider/model/program/traits.h"

namespace strider::model {

// If `next` adds a bias or a residual to the result of a step, or clamps it,
// moves it into that step's epilogue, as far as `stages_of` that step allows.
void AbsorbIntoEpilogue(Rewriter& rewriter, const Step& next,
                        absl::FunctionRef<Stages(const Step&)> stages_of);

}  // namespace strider::model

#endif  // STRIDER_MODEL_PASSES_EPILOGUE_H_
