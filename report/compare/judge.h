// The rule that tells a change from noise. docs/comparing-profiles.md states
// it.

#ifndef STRIDER_REPORT_COMPARE_JUDGE_H_
#define STRIDER_REPORT_COMPARE_JUDGE_H_

#include <string>
#include <vector>

#include "strider/model/profile.h"
#include "strider/report/compare/compare.h"

namespace strider::report {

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

#endif  // STRIDER_REPORT_COMPARE_JUDGE_H_
