// The bookkeeping that the fusion passes share.

#ifndef STRIDER_MODEL_PASSES_REWRITER_H_
#define STRIDER_MODEL_PASSES_REWRITER_H_

#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "strider/model/passes/program.h"

namespace strider::model {

class Rewriter {
 public:
  // Offers each step to `rule` once, in order. A rule looks back from it.
  static void Apply(const Analysis& analysis, Program& program,
                    absl::FunctionRef<void(Rewriter&, Step&)> rule);

  Program& program() { return program_; }
  const Node& NodeOf(const Step& step) const {
    return *analysis_.layers[step.layer].node;
  }

  // The step whose only output is `value`, if that has only one use.
  Step* SoleSource(ValueId value);
  // The same, if its operator is `op` and no rule has changed it.
  Step* SoleSource(ValueId value, std::string_view op);

  // Whether `value` exists by the time `step` runs.
  bool IsReadyFor(ValueId value, const Step& step) const;

  // `source` takes on the work and the output of `step`, which reads from it.
  void MergeInto(Step& source, Step& step);

  // `step` and `earlier`, which only lead to it, become one step of `input`.
  void Replace(Step& step, absl::Span<Step* const> earlier, Binding binding,
               ValueId input);

 private:
  Rewriter(const Analysis& analysis, Program& program);

  int IndexOf(const Step& step) const;
  void Retire(Step& step, Step& heir);

  const Analysis& analysis_;
  Program& program_;
  std::vector<int> uses_;
  std::vector<int> producers_;  // Step indices, or -1.
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_PASSES_REWRITER_H_
