// How a pass changes a program. Its rule is offered each step in order, looks
// back from it through any of its inputs, and replaces what it has matched.
//
//   return Rewriter::Apply(std::move(program), [](Rewriter& r, const Step& b) {
//     const Step* a = r.SoleProducer(b.inputs[0]);
//     if (a != nullptr && ...) r.Replace(b, {{Both(*a, b), {a, &b}}});
//   });

#ifndef STRIDER_MODEL_PASSES_REWRITER_H_
#define STRIDER_MODEL_PASSES_REWRITER_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "strider/model/program/program.h"

namespace strider::model {

// A new step, and the old ones whose work it does. Their layers, but for
// `step.layer`, count as fused into it.
struct Fusion {
  Step step;
  std::vector<const Step*> parts;
};

class Rewriter {
 public:
  // Steps without inputs are not offered.
  static Program Apply(Program program,
                       absl::FunctionRef<void(Rewriter&, const Step&)> rule);

  // These three are valid until the next AddValue().
  absl::Span<const ValueInfo> values() const { return program_.values; }
  const ValueInfo& operator[](ValueId id) const { return program_.values[id]; }
  const TensorType& TypeOf(ValueId id) const { return program_.TypeOf(id); }
  ValueId AddValue(const TensorType& type);
  ValueId AddConstant(const ConstantPtr& constant);

  // The step that writes `id`, or null. It has to stay, since others may read
  // the value too.
  const Step* Producer(ValueId id) const { return links_[id].producer; }

  // The same if `id` is all that it writes, has one reader and is no output.
  // Only such steps, and the one on offer, may be parts of a fusion.
  const Step* SoleProducer(ValueId id) const;

  // Whether `id` exists by the time `step` runs.
  bool IsReadyFor(ValueId id, const Step& step) const;

  // The new steps run in the place of `place`, which is one of their parts. All
  // the parts are gone afterwards.
  void Replace(const Step& place, std::vector<Fusion> fusions);

 private:
  struct Link {
    const Step* producer = nullptr;
    int slot = -1;
    int uses = 0;
  };

  explicit Rewriter(Program program);

  // Links the outputs of a slot's steps to them.
  void Locate(int slot);

  Program program_;
  // One for each original step, with the steps that run in its place.
  std::vector<std::vector<Step>> slots_;
  std::vector<Link> links_;  // By value.
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_PASSES_REWRITER_H_
