#include "strider/cli/run/verdicts.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "absl/strings/str_format.h"
#include "strider/core/errors.h"
#include "strider/core/text/text.h"
#include "strider/model/cpu/elements.h"

namespace strider::cli {
namespace {

// The scores themselves if they already are probabilities, else their softmax.
std::vector<double> Probabilities(absl::Span<const float> scores) {
  std::vector<double> shares(scores.begin(), scores.end());
  const auto total = [&] { return std::reduce(shares.begin(), shares.end()); };
  const auto [least, most] = std::ranges::minmax(scores);
  if (least >= 0 && most <= 1 &&
      (std::abs(total() - 1) < 1e-2 || scores.size() == 1))
    return shares;
  for (double& share : shares) share = std::exp(share - most);
  const double sum = total();
  for (double& share : shares) share /= sum;
  return shares;
}

std::string Lines(absl::Span<const float> scores, int64_t count,
                  const std::optional<model::Classes>& classes) {
  const auto rank = [&](int64_t c) {
    return std::pair(std::isnan(scores[c]) ? INFINITY : -scores[c], c);
  };
  std::vector<int64_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  count = std::min(count, std::ssize(order));
  std::ranges::partial_sort(order, order.begin() + count, {}, rank);
  const std::vector<double> shares = Probabilities(scores);
  std::string text = absl::StrFormat("%7s %11s %12s%s\n", "class", "score",
                                     "probability", classes ? "  name" : "");
  for (const int64_t c : absl::MakeSpan(order).first(count)) {
    absl::StrAppendFormat(&text, "%7d %11.5g %11.2f%%%s\n", c, scores[c],
                          100 * shares[c],
                          classes ? "  " + TerminalSafe(classes->name(c)) : "");
  }
  return text;
}

}  // namespace

absl::StatusOr<std::string> TopClasses(
    const Tensor& scores, int count,
    const std::optional<model::Classes>& classes, const std::string& title) {
  const Shape& shape = scores.shape();
  const int64_t rows = shape.rank() > 1 ? shape[0] : 1;
  const auto axes = shape.dims().subspan(shape.rank() > 1 ? 1 : 0);
  if (scores.dtype() != DType::kFloat32 || shape.num_elements() == 0 ||
      std::ranges::count_if(axes, [](int64_t size) { return size > 1; }) > 1) {
    return Invalid("the first output is ", scores.dtype(), " ", shape,
                   " but for --top must be float32, samples x classes");
  }
  const int64_t width = shape.num_elements() / rows;
  if (classes && classes->size() != width) {
    return Invalid(classes->path(), " names ", classes->size(),
                   " classes but the model scores ", width);
  }
  std::string text;
  for (int64_t row = 0; row < rows; ++row) {
    if (!title.empty()) absl::StrAppend(&text, TerminalSafe(title), "\n");
    if (rows > 1) absl::StrAppend(&text, "sample ", row, "\n");
    text += Lines(scores.elements<float>().subspan(row * width, width), count,
                  classes);
  }
  return text;
}

absl::StatusOr<double> RelativeError(const Tensor& actual,
                                     const Tensor& expected) {
  if (actual.shape() != expected.shape())
    return Invalid("is ", actual.shape(), " but --expect has ",
                   expected.shape());
  double errors = 0;
  double squares = 0;
  const ConstTensorView ours = actual;
  const ConstTensorView theirs = expected;
  for (int64_t i = 0, count = ours.shape().num_elements(); i < count; ++i) {
    const auto a = static_cast<double>(model::NumberAt(ours, i));
    const auto e = static_cast<double>(model::NumberAt(theirs, i));
    if (std::isfinite(a) && std::isfinite(e)) {
      errors += (a - e) * (a - e);
      squares += e * e;
    } else if (a != e && !(std::isnan(a) && std::isnan(e))) {
      return std::numeric_limits<double>::infinity();
    }
  }
  return errors == 0 ? 0 : std::sqrt(errors / squares);
}

}  // namespace strider::cli
