// AMX's microkernel of scaled blocks (see GemmKernels::scaled). AMX has no
// int16s, so their low and high bytes are two planes, and the four products of
// those make the exact sum. It is put together while the next is multiplied.

#ifndef STRIDER_OPS_CPU_GEMM_AMX_SCALED_KERNEL_H_
#define STRIDER_OPS_CPU_GEMM_AMX_SCALED_KERNEL_H_

#include "strider/ops/cpu/gemm/amx_rows.h"
#include "strider/ops/cpu/gemm/float_epilogue.h"

namespace strider::STRIDER_ISA_NAMESPACE {

class AmxScaledKernel {
 public:
  static void Run(const KernelArgs& args) {
    ConfigureTilesFor(args);
    AmxScaledKernel(args).RunAll();
    ReleaseTiles();
  }

 private:
  using Epilogue = FloatEpilogue<1>;
  using Target = TileTarget<Epilogue>;

  // One block of the depth, whose products wait in `sums_`.
  struct Waiting {
    Target target;
    const std::byte* input_scales;  // Null if none waits.
    const std::byte* weight_scales;
    bool is_first;
    bool is_last;
  };

  explicit AmxScaledKernel(const KernelArgs& args)
      : args_(args),
        strips_((args.channels + kLanes - 1) / kLanes),
        prefetcher_(
            args, (args.rows + kTileRows - 1) / kTileRows * strips_ *
                      (args.k_steps - args.k_steps / (args.block_steps + 1))) {
    for (int64_t s = 0; s < strips_; ++s) {
      epilogues_[s] = Epilogue(*args.epilogue, args.first_channel + s * kLanes,
                               args.destination.residual != nullptr);
    }
  }

  void RunAll() {
    RowGroup groups[2];
    for (int64_t row = 0, turn = 0; row < args_.rows; ++turn) {
      RowGroup& group = groups[turn % 2];
      row = group.StartAt(args_, row);
      for (int64_t strip = 0; strip < strips_; ++strip) Tile({&group, strip});
    }
    Add();
  }

  STRIDER_INLINE void Tile(const Target& target) {
    using enum TileDot;
    const std::byte* input = target.rows->input;
    const std::byte* weights = args_.weights + target.strip * args_.strip_step;
    const int64_t row_step = args_.row_step;
    const int64_t plane_step = args_.plane_step;
    const int64_t tile_bytes = args_.step_bytes * kLanes;
    const int32_t* const last = args_.k_offsets + args_.k_steps - 1;
    target.Prefetch(args_);
    for (const int32_t* k = args_.k_offsets; k < last; ++k) {
      const bool is_first = k == args_.k_offsets;
      ZeroTile<0>();
      ZeroTile<1>();
      ZeroTile<2>();
      for (const int32_t* const end = k + args_.block_steps; k != end; ++k) {
        LoadTile<4>(input + *k, row_step);
        LoadTile<7, true>(weights + tile_bytes, kTileRowBytes);
        MultiplyTiles<kUnsignedBySigned, 1, 4, 7>();
        LoadTile<6, true>(weights, kTileRowBytes);
        MultiplyTiles<kUnsignedByUnsigned, 0, 4, 6>();
        LoadTile<5>(input + *k + plane_step, row_step);
        MultiplyTiles<kSignedBySigned, 2, 5, 7>();
        MultiplyTiles<kSignedByUnsigned, 1, 5, 6>();
        weights += 2 * tile_bytes;
        prefetcher_.Turn();
        if (waiting_.input_scales != nullptr) Add();
      }
      SaveTile<0>(sums_[0]);
      SaveTile<2>(sums_[2]);
      SaveTile<1>(sums_[1]);
      waiting_ = {target, input + *k, weights, is_first, k == last};
      weights += sizeof(F32);
    }
  }

  [[gnu::noinline]] void Add() {
    static constexpr F32 kZeros[kTileRows] = {};
    const Waiting block = waiting_;
    waiting_.input_scales = nullptr;
    const F32* before = block.is_first ? kZeros : totals_;
    const F32 scales = LoadAs<F32>(block.weight_scales);
    const int32_t* slots = block.target.rows->slots;
    const int64_t row_step = args_.row_step;
    const auto total = [&](int r) STRIDER_INLINE_LAMBDA {
      const int64_t slot = slots[r];
      const U32 sum =
          sums_[0][slot] + ((sums_[1][slot] + (sums_[2][slot] << 8)) << 8);
      return MulAdd(ToFloat(reinterpret_cast<I32>(sum)) * scales,
                    Splat(LoadAs<float>(block.input_scales + slot * row_step)),
                    before[r]);
    };
    if (block.is_last) return block.target.Finish(args_, epilogues_, total);
    STRIDER_UNROLL
    for (int r = 0; r < kTileRows; ++r) totals_[r] = total(r);
  }

  const KernelArgs& args_;
  const int64_t strips_;
  SteadyPrefetcher prefetcher_;
  Waiting waiting_ = {};
  U32 sums_[3]
           [kTileRows];  // By the bytes that they count: 0, 1 or 2 high ones.
  F32 totals_[kTileRows];
  Epilogue epilogues_[internal::kMaxAmxStrips];
};

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_GEMM_AMX_SCALED_KERNEL_H_
