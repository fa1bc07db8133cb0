// The three stages of a comparison: reading, matching and judging.

#ifndef STRIDER_REPORT_COMPARE_PARTS_H_
#define STRIDER_REPORT_COMPARE_PARTS_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/profile.h"
#include "strider/report/compare/compare.h"

namespace strider::report {

// Reads what a comparison needs from the JSON of `strider profile -t`.

// Every key that a file has, with its value as JSON spells it.
using Settings = std::map<std::string, std::string>;

struct ProfileFile {
  Settings machine;
  Settings options;
  // With the runs, the pace, and the rows' names, types, depths, input shapes,
  // times and kernels.
  std::vector<model::Profile> profiles;
};

// Keys that it does not know are a later Strider's, and no error.
absl::StatusOr<ProfileFile> ReadProfileFile(const std::string& path);

// Finds which rows of two profiles are the same layer.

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

// The rule that tells a change from noise. docs/comparing-profiles.md states
// it.

// Refers to the profiles, which are timed.
class Judge {
 public:
  Judge(const model::Profile& before, const model::Profile& after,
        double threshold);

  Change OnTotal() const;

  // Whether a layer has enough of the model's time to be judged.
  bool IsSignificant(const model::Row& was, const model::Row& is) const;

  // `peers` has new time over old for each other significant layer.
  Change OnLayer(const model::Row& was, const model::Row& is,
                 std::vector<double> peers) const;

  // Of what makes the verdicts less sure.
  std::vector<std::string> Warnings() const;

 private:
  // The circumstances of one profile, beside those of the other.
  struct Side {
    Side(const model::Profile& own, const model::Profile& other);

    const model::Profile& profile;
    double share_of_best = 1;  // Of the machine's best speed.
    double handicap = 0;       // By how much the machine was slower.
    bool apart = false;        // Its threads shared less cache.
  };

  Change Compare(const model::Row& was, const model::Row& is, bool is_total,
                 std::vector<double> peers) const;

  Side before_;
  Side after_;
  double threshold_;
};

}  // namespace strider::report

#endif  // STRIDER_REPORT_COMPARE_PARTS_H_
