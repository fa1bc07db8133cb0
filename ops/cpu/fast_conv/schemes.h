// The algorithms that trade multiplications for additions: Winograd's and
// Strassen's. Both have one form. A tile of inputs is transformed; each
// position of the result is multiplied with weights of its own, as in a
// pointwise convolution; and the products are transformed into the tile's
// outputs.
//
// A scheme applies one rule down the tile and another across it. For Winograd
// those are the image's axes; for Strassen, the two levels of its recursion.
// Kernels use this file only in constant expressions.

#ifndef STRIDER_OPS_CPU_FAST_CONV_SCHEMES_H_
#define STRIDER_OPS_CPU_FAST_CONV_SCHEMES_H_

namespace strider::internal {

// Some of a filter's taps along one axis, `stride` apart like the inputs that
// they meet. Winograd samples their polynomials at 0, at pairs of opposite
// numbers and, if one more sample is needed, at infinity.
struct Segment {
  // A single tap just takes one product an output, all with the same weight.
  constexpr bool plain() const { return taps == 1; }
  constexpr int positions() const { return taps == 0 ? 0 : outputs + taps - 1; }
  constexpr int weight_positions() const { return plain() ? 1 : positions(); }
  constexpr int pairs() const { return plain() ? 0 : (positions() - 1) / 2; }
  constexpr bool samples_infinity() const { return positions() % 2 == 0; }

  // The positive number of a pair. For floats, short binary fractions near
  // those that magnify rounding errors least.
  constexpr double Sample(int pair, bool integer) const {
    constexpr double kByPositions[][4] = {{1},
                                          {1},
                                          {0.75, 2.5},
                                          {0.625, 1.5},
                                          {0.5, 1.125, 2.5},
                                          {0.5, 1, 2},
                                          {0.5, 0.875, 1.5, 2.5}};
    return integer ? pair + 1 : kByPositions[positions() - 3][pair];
  }

  int outputs;
  int first_tap;
  int taps;
  int stride;
};

// The default rule changes nothing.
struct AxisRule {
  // Its four inputs, taps and outputs are the quarters of a matrix, by rows.
  static constexpr AxisRule Strassen() {
    return {.outputs = 4, .taps = 4, .strassen = true};
  }

  // Winograd's is the sum of two segments: at stride 2, the even and the odd
  // taps; otherwise, all but the last `split` taps and those.
  constexpr Segment head() const {
    return {outputs, 0, taps - tail().taps, stride};
  }
  constexpr Segment tail() const {
    return stride == 2 ? Segment{outputs, 1, taps / 2, 2}
                       : Segment{outputs, taps - split, split, 1};
  }

  constexpr int inputs() const {
    return strassen ? 4 : (outputs - 1) * stride + taps;
  }
  constexpr int positions() const {
    return strassen ? 7 : head().positions() + tail().positions();
  }
  constexpr int weight_positions() const {
    return strassen ? 7 : head().weight_positions() + tail().weight_positions();
  }
  // Strassen's cuts the channels, and the pixels, in two.
  constexpr int parts() const { return strassen ? 2 : 1; }

  // Integer weights are multiplied by this, which clears their denominators.
  constexpr int integer_scale() const {
    if (strassen || head().plain()) return 1;
    return head().pairs() == 1 ? 2 : 24;
  }
  // The plain positions and those at infinity would then leave int16, so they
  // get this part of the scale only after the product.
  constexpr int late_integer_scale() const {
    return integer_scale() == 24 ? 4 : 1;
  }

  int outputs = 1;
  int taps = 1;
  int stride = 1;
  int split = 0;
  bool strassen = false;
};

struct Scheme {
  // The transforms of bytes fit int16 only with at most two pairs of samples.
  enum Elements { kFloats, kIntegers, kBoth };

  constexpr bool Serves(bool integers) const {
    return elements != (integers ? kFloats : kIntegers);
  }
  constexpr int inputs() const { return y.inputs() * x.inputs(); }
  constexpr int outputs() const { return y.outputs * x.outputs; }
  constexpr int positions() const { return y.positions() * x.positions(); }
  constexpr int weight_positions() const {
    return y.weight_positions() * x.weight_positions();
  }
  constexpr int parts() const { return y.parts() * x.parts(); }
  // How many times more multiplications direct convolution takes.
  constexpr double saving() const {
    const int direct =
        parts() > 1 ? parts() * parts() * parts() : outputs() * y.taps * x.taps;
    return static_cast<double>(direct) / positions();
  }
  // Which part of the channels an input or output of the tile has.
  constexpr int PartOf(int row, int column) const {
    return row % y.parts() * x.parts() + column % x.parts();
  }

  const char* name;
  AxisRule y;
  AxisRule x;
  Elements elements;
  double magnification;  // Of a float sum's rounding error, by the transforms.
};

// A name comes before those that start with it.
inline constexpr Scheme kSchemes[] = {
    {"winograd2", {2, 3}, {2, 3}, Scheme::kBoth, 1.7},
    {"winograd4", {4, 3}, {4, 3}, Scheme::kBoth, 4.9},
    {"winograd4x2", {4, 3}, {2, 3}, Scheme::kBoth, 2.9},
    {"winograd5", {5, 3}, {5, 3}, Scheme::kFloats, 12},
    {"winograd6", {6, 3}, {6, 3}, Scheme::kFloats, 20},
    {"winograd2_stride2", {2, 3, 2}, {2, 3, 2}, Scheme::kBoth, 1.3},
    {"winograd4_stride2", {4, 3, 2}, {4, 3, 2}, Scheme::kBoth, 2.3},
    {"winograd5_stride2", {5, 3, 2}, {5, 3, 2}, Scheme::kBoth, 4},
    {"winograd7_stride2", {7, 3, 2}, {7, 3, 2}, Scheme::kFloats, 18.5},
    {"winograd2_5x5", {2, 5}, {2, 5}, Scheme::kFloats, 5.3},
    {"winograd4_5x5", {4, 5}, {4, 5}, Scheme::kFloats, 20},
    {"winograd6_1x3", {}, {6, 3}, Scheme::kFloats, 4.5},
    {"winograd7_1x3_stride2", {}, {7, 3, 2}, Scheme::kFloats, 4.3},
    {"winograd3_1x7", {}, {3, 7}, Scheme::kFloats, 8.2},
    {"winograd3_7x1", {3, 7}, {}, Scheme::kFloats, 8.2},
    {"winograd3_1x7_split", {}, {3, 7, 1, 3}, Scheme::kIntegers},
    {"winograd3_7x1_split", {3, 7, 1, 3}, {}, Scheme::kIntegers},
    {"strassen1", {}, AxisRule::Strassen(), Scheme::kBoth, 2},
    {"strassen2", AxisRule::Strassen(), AxisRule::Strassen(), Scheme::kBoth, 4},
};

inline constexpr int kSchemeCount = sizeof(kSchemes) / sizeof(Scheme);

// The most inputs or positions along one axis, and in a tile.
inline constexpr int kMaxTileSide = 15;
inline constexpr int kMaxTileSize = kMaxTileSide * kMaxTileSide;

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_FAST_CONV_SCHEMES_H_
