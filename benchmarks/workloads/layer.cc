#include "strider/benchmarks/workloads/layer.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "strider/core/errors.h"
#include "strider/ops/convolution.h"

namespace strider::bench {
namespace {

// Outermost first. The depth counts only if the layer has one.
std::vector<int64_t> Along(const Layer& layer, int64_t depth, int64_t height,
                           int64_t width) {
  if (layer.has_depth()) return {depth, height, width};
  return {height, width};
}

Shape ShapeOf(int64_t outer, int64_t channels, std::vector<int64_t> sizes) {
  sizes.insert(sizes.begin(), {outer, channels});
  return Shape(sizes);
}

int64_t Span(int64_t kernel, int64_t dilation) {
  return dilation * (kernel - 1) + 1;
}

std::string Joined(const std::vector<int64_t>& sizes) {
  return absl::StrJoin(sizes, "x");
}

// "56" for a square or a cube, else "100x40".
std::string SizeText(const std::vector<int64_t>& sizes) {
  return std::ranges::count(sizes, sizes[0]) == std::ssize(sizes)
             ? absl::StrCat(sizes[0])
             : Joined(sizes);
}

}  // namespace

absl::Status Layer::Validate() const {
  if (c % groups != 0 || k % groups != 0) {
    return Invalid(absl::StrFormat(
        "groups = %d must divide both c = %d and k = %d", groups, c, k));
  }
  const auto spans = Along(*this, Span(kd, dd), Span(kh, dh), Span(kw, dw));
  const auto padded = Along(*this, d + 2 * pd, h + 2 * ph, w + 2 * pw);
  if (transposed == 0 &&
      !std::ranges::equal(spans, padded, std::less_equal())) {
    return Invalid("the kernel spans ", Joined(spans),
                   ", which is larger than the padded input, ", Joined(padded));
  }
  return ConvolutionShape(options(), input_shape(), weights_shape()).status();
}

ConvolutionOptions Layer::options() const {
  std::vector<ConvAxis> axes = {{sh, dh, ph, ph}, {sw, dw, pw, pw}};
  if (has_depth()) axes.insert(axes.begin(), {sd, dd, pd, pd});
  return {std::move(axes), groups, transposed != 0};
}

Shape Layer::input_shape() const {
  return ShapeOf(n, c, Along(*this, d, h, w));
}

Shape Layer::weights_shape() const {
  return transposed != 0 ? ShapeOf(c, k / groups, Along(*this, kd, kh, kw))
                         : ShapeOf(k, c / groups, Along(*this, kd, kh, kw));
}

Shape Layer::output_shape() const {
  return ConvolutionShape(options(), input_shape(), weights_shape()).value();
}

double Layer::operations() const {
  // Every weight meets each of its pixels.
  const Shape met = transposed != 0 ? input_shape() : output_shape();
  const int64_t pixels = met.num_elements() / met[1];
  return 2.0 * static_cast<double>(pixels) *
         static_cast<double>(weights_shape().num_elements());
}

std::string Layer::DefaultName() const {
  const bool depthwise = groups > 1 && groups == c && groups == k;
  std::string text =
      absl::StrCat(transposed != 0 ? "t" : "", depthwise ? "dw" : "",
                   Joined(Along(*this, kd, kh, kw)));
  const std::string strides = SizeText(Along(*this, sd, sh, sw));
  const std::string dilations = SizeText(Along(*this, dd, dh, dw));
  if (strides != "1") absl::StrAppend(&text, "s", strides);
  if (dilations != "1") absl::StrAppend(&text, "d", dilations);
  if (groups != 1 && !depthwise) absl::StrAppend(&text, "g", groups);
  absl::StrAppend(&text, "_", c);
  if (!depthwise) absl::StrAppend(&text, "to", k);
  return absl::StrCat(text, "_", SizeText(Along(*this, d, h, w)));
}

}  // namespace strider::bench
