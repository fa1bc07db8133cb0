// AMX's eight tile registers, for the sources of a strider_amx_library. A tile
// has up to 16 rows of 64 bytes. Under emulation they are plain loops.

#ifndef STRIDER_CORE_SIMD_AMX_H_
#define STRIDER_CORE_SIMD_AMX_H_

#include <cstdint>

#include "strider/core/simd/simd.h"

namespace strider::STRIDER_ISA_NAMESPACE {

inline constexpr int kTileRows = 16;
inline constexpr int kTileRowBytes = 64;

// As the processor reads it.
struct alignas(64) TileShapes {
  void Set(int tile, int64_t tile_rows, int64_t tile_row_bytes) {
    rows[tile] = static_cast<uint8_t>(tile_rows);
    row_bytes[tile] = static_cast<uint16_t>(tile_row_bytes);
  }

  uint8_t palette[16] = {1};
  uint16_t row_bytes[16] = {};
  uint8_t rows[16] = {};
};

// The elements of a product's two factors. Bytes are summed in int32s, which
// wrap around, and bfloat16s in floats, where subnormal values count as zero.
enum class TileDot {
  kSignedBySigned,
  kSignedByUnsigned,
  kUnsignedBySigned,
  kUnsignedByUnsigned,
  kBfloat16,
};

// These are assembly because gcc's intrinsics do not tell it what memory they
// touch. MultiplyTiles() adds to lane n of the sums' row m, for each k, the dot
// product of lane k of the left's row m and lane n of the right's row k.
#ifndef STRIDER_SIMD_EMULATED

STRIDER_INLINE void ConfigureTiles(const TileShapes& shapes) {
  asm volatile("ldtilecfg %0" : : "m"(shapes));
}

// Until then, every switch of threads has to save them.
STRIDER_INLINE void ReleaseTiles() { asm volatile("tilerelease"); }

template <int kTile>
STRIDER_INLINE void ZeroTile() {
  asm volatile("tilezero %%tmm%c0" : : "i"(kTile));
}

// A streamed tile is not wanted again soon.
template <int kTile, bool kStreamed = false>
STRIDER_INLINE void LoadTile(const void* from, int64_t row_step) {
  if constexpr (kStreamed) {
    asm volatile("tileloaddt1 (%0,%1,1), %%tmm%c2"
                 :
                 : "r"(from), "r"(row_step), "i"(kTile)
                 : "memory");
  } else {
    asm volatile("tileloadd (%0,%1,1), %%tmm%c2"
                 :
                 : "r"(from), "r"(row_step), "i"(kTile)
                 : "memory");
  }
}

// With its rows side by side.
template <int kTile>
STRIDER_INLINE void SaveTile(void* to) {
  asm volatile("tilestored %%tmm%c2, (%0,%1,1)"
               :
               : "r"(to), "r"(int64_t{kTileRowBytes}), "i"(kTile)
               : "memory");
}

template <TileDot kDot, int kSums, int kLeft, int kRight>
STRIDER_INLINE void MultiplyTiles() {
#define STRIDER_TILE_DOT(dot, instruction)                 \
  if constexpr (kDot == TileDot::dot)                      \
  asm volatile(instruction " %%tmm%c2, %%tmm%c1, %%tmm%c0" \
               :                                           \
               : "i"(kSums), "i"(kLeft), "i"(kRight))
  STRIDER_TILE_DOT(kSignedBySigned, "tdpbssd");
  STRIDER_TILE_DOT(kSignedByUnsigned, "tdpbsud");
  STRIDER_TILE_DOT(kUnsignedBySigned, "tdpbusd");
  STRIDER_TILE_DOT(kUnsignedByUnsigned, "tdpbuud");
  STRIDER_TILE_DOT(kBfloat16, "tdpbf16ps");
#undef STRIDER_TILE_DOT
}

#else

struct EmulatedTiles {
  TileShapes shapes;
  U32 rows[8][kTileRows];
};
inline thread_local EmulatedTiles emulated_tiles;

inline void ConfigureTiles(const TileShapes& shapes) {
  emulated_tiles.shapes = shapes;
}

inline void ReleaseTiles() { emulated_tiles.shapes = {}; }

template <int kTile>
void ZeroTile() {
  for (U32& row : emulated_tiles.rows[kTile]) row = U32{};
}

template <int kTile, bool kStreamed = false>
void LoadTile(const void* from, int64_t row_step) {
  ZeroTile<kTile>();
  for (int r = 0; r < emulated_tiles.shapes.rows[kTile]; ++r) {
    __builtin_memcpy(&emulated_tiles.rows[kTile][r],
                     static_cast<const char*>(from) + r * row_step,
                     emulated_tiles.shapes.row_bytes[kTile]);
  }
}

template <int kTile>
void SaveTile(void* to) {
  __builtin_memcpy(to, emulated_tiles.rows[kTile],
                   sizeof(U32) * emulated_tiles.shapes.rows[kTile]);
}

template <TileDot kDot, int kSums, int kLeft, int kRight>
void MultiplyTiles() {
  using enum TileDot;
  const auto byte = [](U32 lanes, int i, bool is_signed) {
    lanes <<= 24 - 8 * i;
    return is_signed ? reinterpret_cast<U32>(reinterpret_cast<I32>(lanes) >> 24)
                     : lanes >> 24;
  };
  const auto half = [](U32 lanes, int i) {
    lanes = lanes >> 16 * i << 16;
    return reinterpret_cast<F32>((lanes & 0x7f800000U) == 0 ? U32{} : lanes);
  };
  for (int m = 0; m < emulated_tiles.shapes.rows[kSums]; ++m) {
    U32& sums = emulated_tiles.rows[kSums][m];
    F32 reals = {};
    for (int k = 0; k < emulated_tiles.shapes.rows[kRight]; ++k) {
      const U32 x = U32{} + emulated_tiles.rows[kLeft][m][k];
      const U32 w = emulated_tiles.rows[kRight][k];
      for (int i = 0; kDot == kBfloat16 && i < 2; ++i)
        reals += half(x, i) * half(w, i);
      for (int i = 0; kDot != kBfloat16 && i < 4; ++i) {
        sums +=
            byte(x, i, kDot == kSignedBySigned || kDot == kSignedByUnsigned) *
            byte(w, i, kDot == kSignedBySigned || kDot == kUnsignedBySigned);
      }
    }
    if (kDot == kBfloat16)
      sums = reinterpret_cast<U32>(reinterpret_cast<F32>(sums) + reals);
  }
}

#endif

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_CORE_SIMD_AMX_H_
