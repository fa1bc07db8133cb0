// Groups a model's layers into the rows of a view.

#ifndef STRIDER_MODEL_PROFILING_ROWS_H_
#define STRIDER_MODEL_PROFILING_ROWS_H_

#include <optional>
#include <vector>

#include "strider/model/analysis/analysis.h"
#include "strider/model/profile.h"
#include "strider/model/profiling/timing.h"

namespace strider::model {

// `timing` may be null. The total is the one row of View::kNode.
std::vector<Row> MakeRows(const Analysis& analysis, const Timing* timing,
                          View view, std::optional<int> depth);

}  // namespace strider::model

#endif  // STRIDER_MODEL_PROFILING_ROWS_H_
