#include "strider/benchmarks/workloads/layer.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"

namespace strider::bench {
namespace {

int64_t Span(int64_t kernel, int64_t dilation) {
  return dilation * (kernel - 1) + 1;
}

// "56" for a square, else "100x40".
std::string SizeText(int64_t height, int64_t width) {
  return height == width ? absl::StrCat(height)
                         : absl::StrCat(height, "x", width);
}

}  // namespace

absl::Status Layer::Validate() const {
  if (c % groups != 0 || k % groups != 0) {
    return Invalid(absl::StrFormat(
        "groups = %d must divide both c = %d and k = %d", groups, c, k));
  }
  if (Span(kh, dh) > h + 2 * ph || Span(kw, dw) > w + 2 * pw) {
    return Invalid(absl::StrFormat(
        "the kernel spans %dx%d, which is larger than the padded input, %dx%d",
        Span(kh, dh), Span(kw, dw), h + 2 * ph, w + 2 * pw));
  }
  for (const Shape& shape : {input_shape(), weights_shape(), output_shape()}) {
    STRIDER_RETURN_IF_ERROR(shape.ByteSize(DType::kFloat32).status());
  }
  return absl::OkStatus();
}

ConvOptions Layer::options() const {
  return {{sh, sw}, Padding::Of(ph, pw), {dh, dw}, groups};
}

Shape Layer::output_shape() const {
  return {n, k, (h + 2 * ph - Span(kh, dh)) / sh + 1,
          (w + 2 * pw - Span(kw, dw)) / sw + 1};
}

double Layer::operations() const {
  const int64_t products = c / groups * kh * kw;
  return 2.0 * static_cast<double>(output_shape().num_elements()) *
         static_cast<double>(products);
}

std::string Layer::DefaultName() const {
  const bool depthwise = groups > 1 && groups == c && groups == k;
  std::string text = absl::StrCat(depthwise ? "dw" : "", kh, "x", kw);
  if (sh != 1 || sw != 1) absl::StrAppend(&text, "s", SizeText(sh, sw));
  if (dh != 1 || dw != 1) absl::StrAppend(&text, "d", SizeText(dh, dw));
  if (groups != 1 && !depthwise) absl::StrAppend(&text, "g", groups);
  absl::StrAppend(&text, "_", c);
  if (!depthwise) absl::StrAppend(&text, "to", k);
  return absl::StrCat(text, "_", SizeText(h, w));
}

}  // namespace strider::bench
