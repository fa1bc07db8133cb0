// Mean, layer norm and softmax. Each is written once, over a Group whose lanes
// run either along one group's lines or across neighbouring groups, whichever
// is adjacent in memory. Lines is a faster Group for the commonest case.

#include "strider/core/simd/simd.h"
#include "strider/ops/nn/cpu/kernels.h"
#include "strider/ops/nn/cpu/strided.h"
#include "strider/ops/nn/cpu/vector_math.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

using internal::Block;
using internal::GroupArgs;
using internal::kOperands;
using internal::Loop;
using internal::Offsets;

// Independent chains of additions, enough to hide their latency.
constexpr int kVectors = 4;
constexpr int64_t kWidth = kVectors * kLanes;
// The most terms that one chain adds up.
constexpr int64_t kLevel = 256;
// One level is enough for this many elements, even on four lanes.
constexpr int64_t kShortLine = 4 * kLevel;

// One value for each group that is being worked on.
struct Wide {
  F32 v[kVectors] = {};
};

STRIDER_INLINE Offsets Advance(Offsets at, const Loop& loop, int64_t count) {
  STRIDER_UNROLL
  for (int i = 0; i < kOperands; ++i) at.of[i] += count * loop.step[i];
  return at;
}

// Up to a vector of elements, in all the operands.
struct Cursor {
  F32 Read(const float* data, int operand) const {
    return LoadStrided(data + at.of[operand], lanes.step[operand], count);
  }
  F32 Output() const { return Read(args.output, 0); }
  F32 Input() const { return Read(args.input, 1); }
  F32 Weight() const { return Read(args.weight, 2); }
  F32 Bias() const { return Read(args.bias, 3); }
  void Write(F32 v) const {
    StoreStrided(args.output + at.of[0], lanes.step[0], count, v);
  }
  // `v`, with `fill` in the lanes past the end.
  F32 Padded(F32 v, float fill) const {
    if (count == kLanes) return v;
    return FirstLanes(count) ? v : Splat(fill);
  }

  const GroupArgs& args;
  const Loop& lanes;
  Offsets at;
  int64_t count;
  int vector;  // Its place in a Wide.
};

template <bool kAcross>
class Group {
 public:
  // `neighbours` is how many groups there are, and how far apart.
  Group(const GroupArgs& args, const Offsets& start, const Loop& neighbours)
      : args_(args), start_(start), neighbours_(neighbours) {}

  float size() const { return args_.lines * args_.line.size; }

  template <typename Visit>
  void ForEach(Visit visit) const {
    Walk(visit, [] {});
  }

  // Sums in three levels, so that rounding errors stay small in long groups.
  template <typename Term>
  Wide Sum(Term term) const {
    Wide low;
    Wide middle;
    Wide high;
    int64_t steps = 0;
    Walk([&](const Cursor& c) { low.v[c.vector] += c.Padded(term(c), 0); },
         [&] {
           if (++steps % kLevel != 0) return;
           Carry(low, middle);
           if (steps % (kLevel * kLevel) == 0) Carry(middle, high);
         });
    Carry(low, middle);
    Carry(middle, high);
    return Finish(high, [](F32 a, F32 b) { return a + b; });
  }

  // Ignores NaN.
  Wide Largest() const {
    Wide largest;
    for (F32& v : largest.v) v = Splat(-kInfinity);
    ForEach([&](const Cursor& c) {
      F32& v = largest.v[c.vector];
      v = Max(c.Padded(c.Input(), -kInfinity), v);
    });
    return Finish(largest, [](F32 a, F32 b) { return Max(a, b); });
  }

  // Applies `function` to each group's value.
  template <typename Function>
  static Wide Apply(Wide values, Function function) {
    STRIDER_UNROLL
    for (int i = 0; i < kVectors; ++i) {
      values.v[i] = kAcross || i == 0 ? function(values.v[i]) : values.v[0];
    }
    return values;
  }

  // For an output with one element for each group.
  void WriteOnce(const Wide& values) const {
    if constexpr (kAcross) {
      Step(start_, neighbours_, neighbours_.size,
           [&](const Cursor& c) { c.Write(values.v[c.vector]); });
    } else {
      args_.output[start_.of[0]] = values.v[0][0];
    }
  }

 private:
  static void Carry(Wide& from, Wide& to) {
    STRIDER_UNROLL
    for (int i = 0; i < kVectors; ++i) to.v[i] += from.v[i];
    from = {};
  }

  template <typename Combine>
  static Wide Finish(const Wide& w, Combine combine) {
    if constexpr (kAcross) return w;
    const F32 all = CombineLanes(
        combine(combine(w.v[0], w.v[1]), combine(w.v[2], w.v[3])), combine);
    return {{all, all, all, all}};
  }

  // Visits up to kWidth of the `count` elements that `lanes` leads to.
  template <typename Visit>
  void Step(const Offsets& at, const Loop& lanes, int64_t count,
            Visit visit) const {
    STRIDER_UNROLL
    for (int i = 0; i < kVectors; ++i) {
      if (const int64_t rest = count - i * kLanes; rest > 0) {
        visit(Cursor{args_, lanes, Advance(at, lanes, i * kLanes),
                     Min(kLanes, rest), i});
      }
    }
  }

  template <typename Visit, typename AfterStep>
  void Walk(Visit visit, AfterStep after_step) const {
    const Loop& line = args_.line;
    for (int64_t index = 0; index < args_.lines; ++index) {
      Offsets first = start_;
      for (int64_t i = args_.outer_loops - 1, rest = index; i >= 0; --i) {
        first = Advance(first, args_.outer[i], rest % args_.outer[i].size);
        rest /= args_.outer[i].size;
      }
      for (int64_t i = 0; i < line.size; i += kAcross ? 1 : kWidth) {
        Step(Advance(first, line, i), kAcross ? neighbours_ : line,
             kAcross ? neighbours_.size : line.size - i, visit);
        after_step();
      }
    }
  }

  const GroupArgs args_;
  const Offsets start_;
  const Loop neighbours_;
};

// Groups that are each one short line, adjacent in the input and in the output.
// Such a group is one long chain of dependent steps, so kCount go side by side.
template <int kCount>
class Lines {
 public:
  // `neighbours` leads from one to the next.
  Lines(const GroupArgs& args, const Offsets& start, const Loop& neighbours)
      : args_(args), start_(start), neighbours_(neighbours) {}

  float size() const { return args_.line.size; }

  template <typename Visit>
  void ForEach(Visit visit) const {
    const Loop line = {args_.line.size,
                       {1, 1, args_.line.step[2], args_.line.step[3]}};
    const auto step = [&](int64_t i, int64_t count) {
      STRIDER_UNROLL
      for (int v = 0; v < kCount; ++v) {
        visit(Cursor{args_, line,
                     Advance(Advance(start_, neighbours_, v), line, i), count,
                     v});
      }
    };
    const int64_t rest = line.size % kLanes;
    for (int64_t i = 0; i < line.size - rest; i += kLanes) step(i, kLanes);
    if (rest > 0) step(line.size - rest, rest);
  }

  template <typename Term>
  Wide Sum(Term term) const {
    return Reduce(0, term, [](F32 a, F32 b) { return a + b; });
  }

  Wide Largest() const {
    return Reduce(
        -kInfinity, [](const Cursor& c) { return c.Input(); },
        [](F32 a, F32 b) { return Max(a, b); });
  }

  template <typename Function>
  static Wide Apply(Wide values, Function function) {
    STRIDER_UNROLL
    for (int v = 0; v < kCount; ++v) values.v[v] = function(values.v[v]);
    return values;
  }

  void WriteOnce(const Wide& values) const {
    for (int v = 0; v < kCount; ++v) {
      args_.output[Advance(start_, neighbours_, v).of[0]] = values.v[v][0];
    }
  }

 private:
  template <typename Term, typename Combine>
  Wide Reduce(float neutral, Term term, Combine combine) const {
    Wide w = Apply({}, [&](F32) { return Splat(neutral); });
    ForEach([&](const Cursor& c) {
      w.v[c.vector] = combine(c.Padded(term(c), neutral), w.v[c.vector]);
    });
    return Apply(w, [&](F32 v) { return CombineLanes(v, combine); });
  }

  const GroupArgs& args_;
  const Offsets start_;
  const Loop& neighbours_;
};

template <typename AnyGroup>
Wide MeanOf(const AnyGroup& group) {
  return group.Apply(group.Sum([](const Cursor& c) { return c.Input(); }),
                     [&](F32 sum) { return sum / group.size(); });
}

struct Mean {
  static void Run(const auto& group, const GroupArgs& /*args*/) {
    group.WriteOnce(MeanOf(group));
  }
};

// The variance takes a second pass, which a large mean cannot cancel.
struct LayerNorm {
  static void Run(const auto& group, const GroupArgs& args) {
    const Wide mean = args.centered ? MeanOf(group) : Wide{};
    const auto centered = [&](const Cursor& c) {
      return c.Input() - mean.v[c.vector];
    };
    const Wide squares = group.Sum([&](const Cursor& c) {
      const F32 x = centered(c);
      return x * x;
    });
    const Wide scale = group.Apply(squares, [&](F32 sum) {
      return 1.0F / Sqrt(sum / group.size() + args.epsilon);
    });
    group.ForEach([&](const Cursor& c) {
      c.Write(MulAdd(centered(c) * scale.v[c.vector], c.Weight(), c.Bias()));
    });
  }
};

struct Softmax {
  static void Run(const auto& group, const GroupArgs& /*args*/) {
    const Wide largest = group.Largest();
    const Wide sums = group.Sum([&](const Cursor& c) {
      const F32 power = ExpOfNormalRange(c.Input() - largest.v[c.vector]);
      c.Write(power);
      return power;
    });
    const Wide scale = group.Apply(sums, [](F32 sum) { return 1.0F / sum; });
    group.ForEach(
        [&](const Cursor& c) { c.Write(c.Output() * scale.v[c.vector]); });
  }
};

// The block has one column.
template <typename Operator>
[[gnu::flatten, gnu::noinline]] void RunLines(const GroupArgs args,
                                              const Block block) {
  const Loop& rows = block.rows;
  int64_t i = 0;
  for (; i + kVectors <= rows.size; i += kVectors) {
    Operator::Run(Lines<kVectors>(args, Advance(block.start, rows, i), rows),
                  args);
  }
  for (; i < rows.size; ++i) {
    Operator::Run(Lines<1>(args, Advance(block.start, rows, i), rows), args);
  }
}

template <typename Operator>
[[gnu::flatten]] void RunGroups(const GroupArgs& args, const Block& block) {
  const bool along = args.line.step[1] == 1;
  if (along && args.line.step[0] <= 1 && args.lines == 1 &&
      args.line.size <= kShortLine && block.columns.size == 1) {
    return RunLines<Operator>(args, block);
  }
  for (int64_t row = 0; row < block.rows.size; ++row) {
    const Offsets first = Advance(block.start, block.rows, row);
    for (int64_t i = 0; i < block.columns.size; i += along ? 1 : kWidth) {
      const Offsets start = Advance(first, block.columns, i);
      Loop neighbours = block.columns;
      neighbours.size -= i;
      if (along) {
        Operator::Run(Group<false>(args, start, neighbours), args);
      } else {
        Operator::Run(Group<true>(args, start, neighbours), args);
      }
    }
  }
}

constexpr internal::GroupKernels kKernels = {
    .mean = RunGroups<Mean>,
    .layer_norm = RunGroups<LayerNorm>,
    .softmax = RunGroups<Softmax>,
};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::GroupKernels, kKernels);
