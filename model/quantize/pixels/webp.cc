#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/model/quantize/pixels/decoders.h"
#include "strider/model/quantize/pixels/orientation.h"

namespace strider::model {
namespace {

constexpr char kDamaged[] = "its WebP data are damaged";

int OrientationOf(const WebPDemuxer& chunks) {
  WebPChunkIterator exif;
  if (WebPDemuxGetChunk(&chunks, "EXIF", 1, &exif) == 0) return kUpright;
  const int orientation = OrientationIn(
      {reinterpret_cast<const char*>(exif.chunk.bytes), exif.chunk.size});
  WebPDemuxReleaseChunkIterator(&exif);
  return orientation;
}

}  // namespace

absl::StatusOr<Pixels> DecodeWebp(std::string_view file) {
  const WebPData data = {reinterpret_cast<const uint8_t*>(file.data()),
                         file.size()};
  WebPDemuxState state = WEBP_DEMUX_PARSE_ERROR;
  const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> chunks(
      WebPDemuxPartial(&data, &state), WebPDemuxDelete);
  if (state == WEBP_DEMUX_PARSE_ERROR) return Invalid(kDamaged);
  if (state != WEBP_DEMUX_DONE) return Invalid(kTruncatedImage);
  WebPBitstreamFeatures features;
  if (WebPGetFeatures(data.bytes, data.size, &features) != VP8_STATUS_OK) {
    return Invalid(kDamaged);
  }
  if (features.has_animation != 0) return Invalid("it is an animation");
  STRIDER_ASSIGN_OR_RETURN(
      Pixels pixels, Pixels::Allocate(features.height, features.width, 3));
  const int stride = 3 * features.width;
  if (WebPDecodeRGBInto(data.bytes, data.size, pixels.at(0, 0),
                        pixels.height() * stride, stride) == nullptr) {
    return Invalid(kDamaged);
  }
  return TurnUpright(std::move(pixels), OrientationOf(*chunks));
}

}  // namespace strider::model
