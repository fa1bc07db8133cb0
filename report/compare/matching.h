// Finds which rows of two profiles are the same layer.

#ifndef STRIDER_REPORT_COMPARE_MATCHING_H_
#define STRIDER_REPORT_COMPARE_MATCHING_H_

#include <optional>
#include <string>
#include <vector>

#include "strider/model/profile.h"

namespace strider::report {

struct Match {
  std::string name;  // Numbered if it is repeated.
  // With the times of layers that only the other profile fuses into this one,
  // so that both did the same work. Those are then left with none.
  std::optional<model::Row> old_row;
  std::optional<model::Row> new_row;
};

// The new rows in their order, and then the old ones that are gone, without the
// model's own. Among rows of one name, those of like type and shapes pair up
// first. Every row must have been timed.
std::vector<Match> MatchRows(const std::vector<model::Row>& old_rows,
                             const std::vector<model::Row>& new_rows);

// "1x3x8x8, 1x10", for comparing and for showing.
std::string InputsText(const model::Row& row);

}  // namespace strider::report

#endif  // STRIDER_REPORT_COMPARE_MATCHING_H_
