// How a scheme's tiles cover the output, and where their pixels lie.

#ifndef STRIDER_OPS_CPU_FAST_CONV_TILE_GRID_H_
#define STRIDER_OPS_CPU_FAST_CONV_TILE_GRID_H_

#include <cstdint>
#include <optional>

#include "strider/core/tensor.h"
#include "strider/ops/conv_geometry.h"
#include "strider/ops/cpu/fast_conv/schemes.h"
#include "strider/ops/cpu/range.h"
#include "strider/ops/cpu/tensor_maps.h"

namespace strider::internal {

// A Winograd tile is a rectangle. A dilated filter is an undilated one on each
// of several interleaved grids, so its tiles take every dilation-th pixel. A
// Strassen tile is two or four consecutive pixels. No tile spans two images.
// `output` is as ConvFilter::Images() gives it.
int64_t TilesPerImage(const ConvFilter& filter, const Scheme& scheme,
                      const Shape& output);

class TileGrid {
 public:
  // Keeps references to `filter` and `scheme`.
  TileGrid(const ConvFilter& filter, const Scheme& scheme,
           const ConstTensorView& input, const ConstTensorView& output,
           const Pitches& pitches);

  int64_t size() const { return size_; }

  // Row by row, the offset in bytes of the first channel of each of the tile's
  // inputs and outputs; negative outside the tensor. `tap` is along the depth.
  void Locate(int64_t tile, int64_t tap, int64_t* inputs,
              int64_t* outputs) const;

  // Winograd tiles that lie wholly inside both tensors differ only in the
  // offsets of their first input and output, which this gives.
  struct Corner {
    int64_t input;
    int64_t output;
  };
  std::optional<Corner> CornerIfInside(int64_t tile, int64_t tap) const;

  // Roughly the pixels that these tiles reach and earlier ones do not.
  struct Pixels {
    int64_t offset;  // In bytes, as is the step.
    int64_t count;
    int64_t step;
  };
  Pixels NewInputs(Range tiles) const;
  Pixels NewOutputs(Range tiles) const;

 private:
  // Any one image of a tensor. In bytes.
  struct Map {
    // `start` is the image's offset, or kOutside.
    int64_t At(int64_t start, int64_t row, int64_t column) const;

    int64_t channels;
    int64_t height;
    int64_t width;
    int64_t channel_step;
    int64_t row_step;
    int64_t column_step;
  };

  // The offset of the pixel after the last that the first `tiles` tiles reach.
  int64_t Reach(int64_t tiles, bool in_input) const;
  Size2d FirstOutputOf(int64_t tile_of_image) const;
  void ListRectangle(const Map& map, int64_t start, Size2d first, Size2d size,
                     int64_t* offsets) const;
  void LocatePixels(Corner start, int64_t first, int64_t* inputs,
                    int64_t* outputs) const;

  const ConvFilter& filter_;
  const Scheme& scheme_;
  const InputMap slices_;
  const OutputMap images_;
  const Map input_;
  const Map output_;
  const int64_t across_;
  const int64_t per_image_;
  const int64_t size_;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_FAST_CONV_TILE_GRID_H_
