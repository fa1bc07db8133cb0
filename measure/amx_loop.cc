#include "strider/core/simd/amx.h"
#include "strider/measure/loops.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

float Int8Loop(int32_t steps) {
  TileShapes shapes;
  for (int tile = 0; tile < 4; ++tile)
    shapes.Set(tile, kTileRows, kTileRowBytes);
  ConfigureTiles(shapes);
  for (int32_t done = 0; done < steps; done += 8) {
    MultiplyTiles<TileDot::kUnsignedBySigned, 0, 2, 3>();
    MultiplyTiles<TileDot::kUnsignedBySigned, 1, 2, 3>();
  }
  ReleaseTiles();
  return 0;
}

// A step is a quarter of a product, so that it takes as long as the others'.
constexpr AmxPeakLoop kLoop = {
    {Int8Loop, int64_t{2} * kTileRows* kLanes* kTileRowBytes / 4}};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(AmxPeakLoop, kLoop);
