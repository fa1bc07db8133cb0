// The algorithms that trade multiplications for additions: Winograd's and
// Strassen's. Both have one form. A few inputs, a "cell", are combined into
// points; each point is multiplied with weights of its own, as in a pointwise
// convolution; and the products are combined into the cell's outputs.
//
// A scheme applies one rule down the cell and another across it. For Winograd
// those are the image's axes; for Strassen, the two levels of its recursion.
// Kernels use this file only in constant expressions.

#ifndef STRIDER_OPS_CPU_BILINEAR_SCHEMES_H_
#define STRIDER_OPS_CPU_BILINEAR_SCHEMES_H_

namespace strider::internal {

// The default rule changes nothing.
struct AxisRule {
  // Its four inputs, taps and outputs are the quarters of a matrix, by rows.
  static constexpr AxisRule Strassen() { return {4, 4, 1, true}; }

  constexpr int inputs() const {
    return strassen ? 4 : (outputs - 1) * stride + taps;
  }

  // Winograd samples polynomials at 0, at pairs of opposite numbers and, if
  // one more is needed, at infinity. At stride 2 that serves the even taps,
  // which meet only even inputs.
  constexpr int samples() const { return outputs + (taps - 1) / stride; }
  constexpr int pairs() const { return (samples() - 1) / 2; }
  constexpr bool samples_infinity() const { return samples() % 2 == 0; }

  // The middle tap of three at stride 2 needs one plain product an output.
  // Those points come last, and share their weights.
  constexpr int points() const {
    return strassen ? 7 : samples() + (stride == 2 ? outputs : 0);
  }
  constexpr int weight_points() const {
    return strassen ? 7 : samples() + (stride == 2 ? 1 : 0);
  }

  // Strassen's cuts the channels, and the pixels, in two.
  constexpr int parts() const { return strassen ? 2 : 1; }

  int outputs = 1;
  int taps = 1;
  int stride = 1;
  bool strassen = false;
};

// The positive number of each pair of samples. For floats, short binary
// fractions near those that magnify rounding errors least.
constexpr double SampleOf(const AxisRule& rule, int pair, bool integer) {
  constexpr double kBySamples[][4] = {{1},
                                      {1},
                                      {0.75, 2.5},
                                      {0.625, 1.5},
                                      {0.5, 1.125, 2.5},
                                      {0.5, 1, 2},
                                      {0.5, 0.875, 1.5, 2.5},
                                      {0.375, 0.875, 1.25, 2.5}};
  return integer ? pair + 1 : kBySamples[rule.samples() - 3][pair];
}

// Integer weights are multiplied by this, which clears their denominators.
constexpr int IntegerScale(const AxisRule& rule) {
  return rule.strassen || rule.pairs() == 0 ? 1 : rule.pairs() == 1 ? 2 : 24;
}

// The points at infinity and the plain ones would then leave int16, so they get
// this part of the scale only after the product.
constexpr int LateIntegerScale(const AxisRule& rule) {
  return IntegerScale(rule) == 24 ? 4 : 1;
}

struct Scheme {
  constexpr int inputs() const { return y.inputs() * x.inputs(); }
  constexpr int outputs() const { return y.outputs * x.outputs; }
  constexpr int points() const { return y.points() * x.points(); }
  constexpr int weight_points() const {
    return y.weight_points() * x.weight_points();
  }
  constexpr int parts() const { return y.parts() * x.parts(); }
  // How many times more multiplications direct convolution takes.
  constexpr double saving() const {
    const int direct =
        parts() > 1 ? parts() * parts() * parts() : outputs() * y.taps * x.taps;
    return static_cast<double>(direct) / points();
  }
  // Which part of the channels an input or output of the cell has.
  constexpr int PartOf(int row, int column) const {
    return row % y.parts() * x.parts() + column % x.parts();
  }

  const char* name;
  AxisRule y;
  AxisRule x;
  // Of the rounding error of a sum, by the transforms.
  double magnification;
  // Whether the transforms of bytes fit int16.
  bool has_integer_form;
};

inline constexpr Scheme kSchemes[] = {
    {"winograd2", {2, 3}, {2, 3}, 1.7, true},
    {"winograd4", {4, 3}, {4, 3}, 4.8, true},
    {"winograd5", {5, 3}, {5, 3}, 11.6, false},
    {"winograd6", {6, 3}, {6, 3}, 20, false},
    {"winograd2_stride2", {2, 3, 2}, {2, 3, 2}, 1.3, true},
    {"winograd4_stride2", {4, 3, 2}, {4, 3, 2}, 2.3, true},
    {"winograd5_stride2", {5, 3, 2}, {5, 3, 2}, 3.9, true},
    {"winograd7_stride2", {7, 3, 2}, {7, 3, 2}, 17, false},
    {"winograd2_5x5", {2, 5}, {2, 5}, 5.3, false},
    {"winograd4_5x5", {4, 5}, {4, 5}, 19, false},
    {"winograd3_1x7", {}, {3, 7}, 8.2, false},
    {"winograd3_7x1", {3, 7}, {}, 8.2, false},
    {"strassen1", {}, AxisRule::Strassen(), 2, true},
    {"strassen2", AxisRule::Strassen(), AxisRule::Strassen(), 4, true},
};

inline constexpr int kSchemeCount = sizeof(kSchemes) / sizeof(Scheme);

// The most inputs or points along one axis, and in a cell.
inline constexpr int kMaxCellSide = 15;
inline constexpr int kMaxCellSize = kMaxCellSide * kMaxCellSide;

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_BILINEAR_SCHEMES_H_
