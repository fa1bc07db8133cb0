#include "strider/ops/cpu/fast_conv/tile_grid.h"

#include <algorithm>

#include "strider/core/arithmetic.h"

namespace strider::internal {
namespace {

// The last stretch of side * dilation outputs may start fewer tiles.
int64_t TilesAlong(int64_t outputs, int64_t side, int64_t dilation) {
  const int64_t stretch = side * dilation;
  return outputs / stretch * dilation + std::min(dilation, outputs % stretch);
}

int64_t FirstOutput(int64_t tile, int64_t side, int64_t dilation) {
  if (dilation == 1) return tile * side;
  return tile / dilation * side * dilation + tile % dilation;
}

bool IsWithin(int64_t index, int64_t size) {
  return index >= 0 && index < size;
}

}  // namespace

int64_t TilesPerImage(const ConvFilter& filter, const Scheme& scheme,
                      const Shape& output) {
  if (scheme.parts() > 1) return CeilDiv(output[2] * output[3], scheme.parts());
  return TilesAlong(output[2], scheme.y.outputs, filter.y.dilation) *
         TilesAlong(output[3], scheme.x.outputs, filter.x.dilation);
}

int64_t TileGrid::Map::At(int64_t start, int64_t row, int64_t column) const {
  return start != kOutside && IsWithin(row, height) && IsWithin(column, width)
             ? start + row * row_step + column * column_step
             : kOutside;
}

TileGrid::TileGrid(const ConvFilter& filter, const Scheme& scheme,
                   const ConstTensorView& input, const ConstTensorView& output,
                   const Pitches& pitches)
    : filter_(filter),
      scheme_(scheme),
      slices_(filter, input, pitches.input),
      images_(filter, input.shape(), output, pitches.output),
      input_{slices_.channels,     slices_.height,   slices_.width,
             slices_.channel_step, slices_.row_step, slices_.column_step},
      output_{filter.out_channels(), images_.rows(),
              images_.columns(),     images_.tensor().channel_step,
              images_.row_step(),    images_.column_step()},
      across_(TilesAlong(output_.width, scheme.x.outputs, filter.x.dilation)),
      per_image_(TilesPerImage(filter, scheme, filter.Images(input.shape()))),
      size_(per_image_ * images_.images()) {}

Size2d TileGrid::FirstOutputOf(int64_t tile_of_image) const {
  return {FirstOutput(tile_of_image / across_, scheme_.y.outputs,
                      filter_.y.dilation),
          FirstOutput(tile_of_image % across_, scheme_.x.outputs,
                      filter_.x.dilation)};
}

int64_t TileGrid::Reach(int64_t tiles, bool in_input) const {
  const Map& map = in_input ? input_ : output_;
  const int64_t image = std::min(tiles / per_image_, images_.images() - 1);
  tiles -= image * per_image_;
  // Earlier images have read the other taps' slices.
  const int64_t start = in_input ? slices_.SliceAt(image, filter_.z.kernel - 1)
                                 : images_.ImageAt(image);
  if (tiles == 0 || start == kOutside) return start;
  const FilterAxis& y = filter_.y;
  const FilterAxis& x = filter_.x;
  Size2d last;
  if (scheme_.parts() > 1) {
    const int64_t pixel = tiles * scheme_.parts() - 1;
    last = {pixel / output_.width, pixel % output_.width};
  } else {
    last = FirstOutputOf(tiles - 1);
    last.height += (scheme_.y.outputs - 1) * y.dilation;
    last.width += (scheme_.x.outputs - 1) * x.dilation;
  }
  if (in_input) {
    last = {last.height * y.stride - y.pad_before + y.span() - 1,
            last.width * x.stride - x.pad_before + x.span() - 1};
  }
  return start +
         std::clamp<int64_t>(last.height, 0, map.height - 1) * map.row_step +
         std::clamp<int64_t>(last.width + 1, 0, map.width) * map.column_step;
}

TileGrid::Pixels TileGrid::NewInputs(Range tiles) const {
  const int64_t first = Reach(tiles.begin, true);
  const int64_t step =
      input_.column_step *
      (filter_.x.kernel == 1 ? std::min(filter_.x.stride, input_.width) : 1);
  const int64_t end = Reach(tiles.end(), true);
  if (first == kOutside || end == kOutside) return {0, 0, step};
  return {first, (end - first) / step, step};
}

TileGrid::Pixels TileGrid::NewOutputs(Range tiles) const {
  const int64_t first = Reach(tiles.begin, false);
  return {first, (Reach(tiles.end(), false) - first) / output_.column_step,
          output_.column_step};
}

std::optional<TileGrid::Corner> TileGrid::CornerIfInside(int64_t tile,
                                                         int64_t tap) const {
  if (scheme_.parts() > 1) return std::nullopt;
  const FilterAxis& y = filter_.y;
  const FilterAxis& x = filter_.x;
  const int64_t image = tile / per_image_;
  const Size2d first = FirstOutputOf(tile % per_image_);
  const Size2d from = {first.height * y.stride - y.pad_before,
                       first.width * x.stride - x.pad_before};
  const int64_t slice = slices_.SliceAt(image, tap);
  if (slice == kOutside ||
      first.height + (scheme_.y.outputs - 1) * y.dilation >= output_.height ||
      first.width + (scheme_.x.outputs - 1) * x.dilation >= output_.width ||
      from.height < 0 || from.width < 0 ||
      from.height + (scheme_.y.inputs() - 1) * y.dilation >= input_.height ||
      from.width + (scheme_.x.inputs() - 1) * x.dilation >= input_.width) {
    return std::nullopt;
  }
  return Corner{input_.At(slice, from.height, from.width),
                output_.At(images_.ImageAt(image), first.height, first.width)};
}

void TileGrid::Locate(int64_t tile, int64_t tap, int64_t* inputs,
                      int64_t* outputs) const {
  const int64_t image = tile / per_image_;
  const Corner start = {slices_.SliceAt(image, tap), images_.ImageAt(image)};
  tile %= per_image_;
  if (scheme_.parts() > 1)
    return LocatePixels(start, tile * scheme_.parts(), inputs, outputs);
  const FilterAxis& y = filter_.y;
  const FilterAxis& x = filter_.x;
  const Size2d first = FirstOutputOf(tile);
  ListRectangle(output_, start.output, first,
                {scheme_.y.outputs, scheme_.x.outputs}, outputs);
  ListRectangle(input_, start.input,
                {first.height * y.stride - y.pad_before,
                 first.width * x.stride - x.pad_before},
                {scheme_.y.inputs(), scheme_.x.inputs()}, inputs);
}

void TileGrid::ListRectangle(const Map& map, int64_t start, Size2d first,
                             Size2d size, int64_t* offsets) const {
  // A column outside gets an offset that no row can make positive.
  constexpr int64_t kFarOutside = -(int64_t{1} << 62);
  int64_t columns[kMaxTileSide];
  for (int64_t c = 0; c < size.width; ++c) {
    const int64_t column = first.width + c * filter_.x.dilation;
    columns[c] =
        IsWithin(column, map.width) ? column * map.column_step : kFarOutside;
  }
  for (int64_t r = 0; r < size.height; ++r) {
    const int64_t row = first.height + r * filter_.y.dilation;
    const int64_t at = start != kOutside && IsWithin(row, map.height)
                           ? start + row * map.row_step
                           : kFarOutside;
    for (int64_t c = 0; c < size.width; ++c) *offsets++ = at + columns[c];
  }
}

void TileGrid::LocatePixels(Corner start, int64_t first, int64_t* inputs,
                            int64_t* outputs) const {
  int64_t input_pixels[4];
  int64_t output_pixels[4];
  for (int i = 0; i < scheme_.parts(); ++i) {
    const int64_t row = (first + i) / output_.width;
    const int64_t column = (first + i) % output_.width;
    output_pixels[i] = output_.At(start.output, row, column);
    input_pixels[i] =
        output_pixels[i] == kOutside
            ? kOutside
            : input_.At(start.input,
                        row * filter_.y.stride - filter_.y.pad_before,
                        column * filter_.x.stride - filter_.x.pad_before);
  }
  const auto list = [&](const Map& map, const int64_t* pixels,
                        int64_t* offsets) {
    const int64_t part_step = map.channels / scheme_.parts() * map.channel_step;
    for (int r = 0; r < scheme_.y.outputs; ++r) {
      for (int c = 0; c < scheme_.x.outputs; ++c) {
        const int64_t pixel = pixels[scheme_.PartOf(r / 2, c / 2)];
        *offsets++ = pixel == kOutside
                         ? kOutside
                         : pixel + scheme_.PartOf(r, c) * part_step;
      }
    }
  };
  list(input_, input_pixels, inputs);
  list(output_, output_pixels, outputs);
}

}  // namespace strider::internal
