#include "strider/model/cpu/selection.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "strider/core/status_macros.h"
#include "strider/model/cpu/elements.h"
#include "strider/model/cpu/memory_check.h"

namespace strider::model {
namespace {

struct Box {
  Box(const float* numbers, bool centered) {
    for (const int i : {0, 1}) {
      const float a = numbers[i];
      const float b = numbers[i + 2];
      low[i] = centered ? a - b / 2 : std::min(a, b);
      high[i] = centered ? a + b / 2 : std::max(a, b);
    }
  }

  float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  float low[2];
  float high[2];
};

float IntersectionOverUnion(const Box& a, const Box& b) {
  float shared = 1;
  for (const int i : {0, 1}) {
    shared *= std::max(
        0.0F, std::min(a.high[i], b.high[i]) - std::max(a.low[i], b.low[i]));
  }
  return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
}

// Those to keep of one class, the best first.
std::vector<int64_t> Survivors(const op::NonMaxSuppression& op,
                               const float* boxes,
                               absl::Span<const float> scores) {
  std::vector<int64_t> candidates;
  for (int64_t i = 0; i < std::ssize(scores); ++i) {
    if (op.score_threshold ? scores[i] > *op.score_threshold
                           : !std::isnan(scores[i])) {
      candidates.push_back(i);
    }
  }
  std::ranges::sort(candidates, [&](int64_t a, int64_t b) {
    return scores[a] != scores[b] ? scores[a] > scores[b] : a < b;
  });
  std::vector<int64_t> kept;
  std::vector<Box> kept_boxes;
  for (const int64_t i : candidates) {
    if (std::ssize(kept) >= op.most) break;
    const Box box(boxes + 4 * i, op.centered);
    if (std::ranges::none_of(kept_boxes, [&](const Box& better) {
          return IntersectionOverUnion(box, better) > op.iou_threshold;
        })) {
      kept.push_back(i);
      kept_boxes.push_back(box);
    }
  }
  return kept;
}

}  // namespace

absl::StatusOr<Tensor> FindNonZero(const ConstTensorView& input) {
  const Shape& shape = input.shape();
  const int64_t elements = shape.num_elements();
  const auto for_each = [&](auto visit) {
    WithType(input.dtype(), [&]<typename T>(T /*zero*/) {
      for (int64_t i = 0; i < elements; ++i) {
        if (ElementsOf<T>(input)[i] != 0) visit(i);
      }
    });
  };
  int64_t count = 0;
  for_each([&](int64_t /*i*/) { ++count; });
  STRIDER_ASSIGN_OR_RETURN(
      Tensor positions, AllocateIfItFits(DType::kInt64, {shape.rank(), count}));
  int64_t column = 0;
  for_each([&](int64_t i) {
    for (int axis = shape.rank() - 1; axis >= 0; i /= shape[axis--]) {
      positions.data<int64_t>()[axis * count + column] = i % shape[axis];
    }
    ++column;
  });
  return positions;
}

absl::StatusOr<Tensor> SuppressNonMaxima(const op::NonMaxSuppression& op,
                                         const ConstTensorView& boxes,
                                         const ConstTensorView& scores) {
  const int64_t classes = scores.shape()[1];
  const int64_t count = scores.shape()[2];
  const int64_t lists = count > 0 ? scores.shape()[0] * classes : 0;
  std::vector<int64_t> rows;
  for (int64_t list = 0; list < lists; ++list) {
    const int64_t image = list / classes;
    for (const int64_t box :
         Survivors(op, boxes.data<float>() + image * count * 4,
                   scores.elements<float>().subspan(list * count, count))) {
      if (rows.size() + 3 > rows.capacity()) {
        STRIDER_RETURN_IF_ERROR(
            CheckFits(AllocatedBytes() + 3.0 * sizeof(int64_t) * rows.size()));
      }
      rows.insert(rows.end(), {image, list % classes, box});
    }
  }
  STRIDER_ASSIGN_OR_RETURN(
      Tensor selected,
      AllocateIfItFits(DType::kInt64, {std::ssize(rows) / 3, 3}));
  std::ranges::copy(rows, selected.data<int64_t>());
  return selected;
}

}  // namespace strider::model
