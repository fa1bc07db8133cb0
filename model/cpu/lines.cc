// The plain kernels that work along each line of the last axis.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "strider/core/arithmetic.h"
#include "strider/model/cpu/elements.h"
#include "strider/model/cpu/kernels.h"
#include "strider/ops/nn/cpu/loop_nest.h"

namespace strider::model {
namespace {

// Calls visit(line, its elements) for each of the input's `lines`.
template <typename Visitor>
absl::Status ForEachLine(const KernelArgs& args, int64_t lines, Visitor visit) {
  const int64_t length = args.in[0].shape().num_elements() / lines;
  const int64_t per_task = CeilDiv(internal::kTaskElements, length + 1);
  return args.context.ParallelFor(
      {.name = "lines", .tasks = CeilDiv(lines, per_task)},
      [&](int64_t task, std::byte* /*scratch*/) {
        WithType(args.in[0].dtype(), [&]<typename T>(T /*zero*/) {
          const int64_t end = std::min(lines, (task + 1) * per_task);
          for (int64_t i = task * per_task; i < end; ++i) {
            visit(i, absl::MakeConstSpan(ElementsOf<T>(args.in[0]) + i * length,
                                         length));
          }
        });
      });
}

int64_t LinesOf(const Shape& shape) {
  return shape.num_elements() / shape[shape.rank() - 1];
}

template <typename T>
T Reduced(op::Reduce::Kind kind, absl::Span<const T> line) {
  using enum op::Reduce::Kind;
  using Limits = std::numeric_limits<T>;
  using Sum = Accumulator<T>;
  const auto fold = [&](auto result, auto step) {
    for (const T x : line) result = step(result, x);
    return result;
  };
  const auto sum = [&](auto term) {
    return fold(Sum{0}, [&](Sum total, T x) { return total + term(x); });
  };
  const auto itself = [](T x) { return static_cast<Sum>(x); };
  const auto square = [&](T x) { return itself(x) * itself(x); };
  const T lowest = Limits::has_infinity ? -Limits::infinity() : Limits::min();
  const T highest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  const auto largest = [&] {
    return fold(lowest, [](T a, T b) { return Larger(a, b); });
  };
  switch (kind) {
    case kSum:
      return sum(itself);
    case kMean:  // Of integers. Floats have a tuned kernel.
      // NOLINTNEXTLINE(bugprone-integer-division)
      return static_cast<int64_t>(sum(itself)) /
             std::max<int64_t>(1, line.size());
    case kProduct:
      return fold(Sum{1}, [&](Sum all, T x) { return all * itself(x); });
    case kMax:
      return largest();
    case kMin:
      return fold(highest, [](T a, T b) { return Smaller(a, b); });
    case kL1:
      return sum([&](T x) { return x < T{0} ? -itself(x) : itself(x); });
    case kSumSquare:
      return sum(square);
    case kL2:
      return static_cast<Sum>(std::sqrt(sum(square)));
    case kLogSum:  // These two are only for floats.
      return std::log(sum(itself));
    case kLogSumExp:
      break;
  }
  const double top = largest();
  if (!std::isfinite(top)) return top;
  return top + std::log(sum([&](T x) { return std::exp(x - top); }));
}

// `best` is a heap with the worst of the best so far on top, and then sorted.
template <typename T>
void SelectBest(op::TopK op, absl::Span<const T> line,
                absl::Span<int64_t> best) {
  // NaN counts as the largest.
  const auto above = [](T a, T b) {
    return a > b || (std::isnan(a) && !std::isnan(b));
  };
  const auto better = [&](int64_t i, int64_t j) {
    if (above(line[i], line[j])) return op.largest;
    if (above(line[j], line[i])) return !op.largest;
    return op.prefers_last ? i > j : i < j;
  };
  std::iota(best.begin(), best.end(), 0);
  std::make_heap(best.begin(), best.end(), better);
  for (int64_t i = std::ssize(best); i < std::ssize(line); ++i) {
    if (!better(i, best[0])) continue;
    std::pop_heap(best.begin(), best.end(), better);
    best.back() = i;
    std::push_heap(best.begin(), best.end(), better);
  }
  std::sort_heap(best.begin(), best.end(), better);
}

}  // namespace

absl::Status Run(op::Reduce op, const KernelArgs& args) {
  const TensorView& output = args.out[0];
  return ForEachLine(args, output.shape().num_elements(),
                     [&]<typename T>(int64_t i, absl::Span<const T> line) {
                       T result = Reduced(op.kind, line);
                       if (output.dtype() == DType::kBool) result = result != 0;
                       ElementsOf<T>(output)[i] = result;
                     });
}

absl::Status Run(op::TopK op, const KernelArgs& args) {
  const Shape& shape = args.out[0].shape();
  const int64_t k = shape[shape.rank() - 1];
  return ForEachLine(args, LinesOf(shape),
                     [&]<typename T>(int64_t i, absl::Span<const T> line) {
                       int64_t* best = args.out[1].data<int64_t>() + i * k;
                       SelectBest(op, line, absl::MakeSpan(best, k));
                       T* values = ElementsOf<T>(args.out[0]) + i * k;
                       for (int64_t j = 0; j < k; ++j)
                         values[j] = line[best[j]];
                     });
}

absl::Status Run(op::CumSum op, const KernelArgs& args) {
  return ForEachLine(args, LinesOf(args.out[0].shape()),
                     [&]<typename T>(int64_t i, absl::Span<const T> line) {
                       T* sums = ElementsOf<T>(args.out[0]) + i * line.size();
                       Accumulator<T> sum = 0;
                       for (size_t n = 0; n < line.size(); ++n) {
                         const size_t j = op.reverse ? line.size() - 1 - n : n;
                         const Accumulator<T> before = sum;
                         sum += line[j];
                         sums[j] = static_cast<T>(op.exclusive ? before : sum);
                       }
                     });
}

}  // namespace strider::model
