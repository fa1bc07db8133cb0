// AMX's microkernel, of two by two tiles of sums. While it multiplies one such
// block, the vector units take the block before it through the epilogue.
//
// `Math` has:
//   Sum       a vector of them
//   kDot
//   kPlanes   of each operand
//   kTerms    the pairs of planes to multiply: the input's, then the weights'

#ifndef STRIDER_OPS_CPU_GEMM_AMX_KERNEL_H_
#define STRIDER_OPS_CPU_GEMM_AMX_KERNEL_H_

#include <utility>

#include "strider/ops/cpu/gemm/amx_rows.h"

namespace strider::STRIDER_ISA_NAMESPACE {

struct AmxTerm {
  int input;
  int weights;
};

template <typename Math, typename Epilogue>
class AmxKernel {
 public:
  static void Run(const KernelArgs& args) {
    ConfigureTilesFor(args);
    AmxKernel(args).RunAll();
    ReleaseTiles();
  }

 private:
  using Target = TileTarget<Epilogue>;
  static constexpr int kTerms = sizeof(Math::kTerms) / sizeof(AmxTerm);

  explicit AmxKernel(const KernelArgs& args)
      : args_(args),
        strips_((args.channels + kLanes - 1) / kLanes),
        prefetcher_(
            args, (args.rows + 31) / 32 * ((strips_ + 1) / 2) * args.k_steps) {
    for (int64_t s = 0; s < strips_; ++s) {
      epilogues_[s] = Epilogue(*args.epilogue, args.first_channel + s * kLanes,
                               args.destination.residual != nullptr);
    }
  }

  void RunAll() {
    // The block that waits still needs the pair before.
    RowGroup pairs[2][2];
    for (int64_t row = 0, turn = 0; row < args_.rows; ++turn) {
      RowGroup* pair = pairs[turn % 2];
      row = pair[0].StartAt(args_, row);
      const bool tall = row < args_.rows;
      if (tall) row = pair[1].StartAt(args_, row);
      for (int64_t strip = 0; strip < strips_; strip += 2) {
        if (strip + 1 < strips_) {
          tall ? Block<2, 2>(pair, strip) : Block<1, 2>(pair, strip);
        } else {
          tall ? Block<2, 1>(pair, strip) : Block<1, 1>(pair, strip);
        }
      }
    }
    while (waiting_ > 0) FinishOne();
  }

  template <int kDown, int kAcross>
  STRIDER_INLINE void Block(const RowGroup* pair, int64_t strip) {
    ZeroTile<0>();
    if (kAcross == 2) ZeroTile<1>();
    if (kDown == 2) ZeroTile<2>();
    if (kDown == 2 && kAcross == 2) ZeroTile<3>();
    for (int i = 0; i < kDown * kAcross; ++i)
      Target{pair + i / kAcross, strip + i % kAcross}.Prefetch(args_);
    Operands at = {.weights = args_.weights + strip * args_.strip_step,
                   .row_step = args_.row_step,
                   .plane_step = args_.plane_step,
                   .strip_step = args_.strip_step,
                   .tile_bytes = args_.step_bytes * kLanes};
    const int32_t* const end = args_.k_offsets + args_.k_steps;
    for (const int32_t* k = args_.k_offsets; k != end; ++k) {
      at.upper = pair[0].input + *k;
      at.lower = pair[kDown - 1].input + *k;
      Step<kDown, kAcross>(at, std::make_integer_sequence<int, kTerms>());
      at.weights += Math::kPlanes * at.tile_bytes;
      prefetcher_.Turn();
      if (waiting_ > 0) FinishOne();
    }
    while (waiting_ > 0) FinishOne();
    Keep<0>({pair, strip});
    if (kAcross == 2) Keep<1>({pair, strip + 1});
    if (kDown == 2) Keep<2>({pair + 1, strip});
    if (kDown == 2 && kAcross == 2) Keep<3>({pair + 1, strip + 1});
  }

  struct Operands {
    const std::byte* upper;
    const std::byte* lower;
    const std::byte* weights;
    int64_t row_step;
    int64_t plane_step;
    int64_t strip_step;
    int64_t tile_bytes;
  };

  template <int kDown, int kAcross, int... kTerm>
  static STRIDER_INLINE void Step(const Operands& at,
                                  std::integer_sequence<int, kTerm...>) {
    (Term<kDown, kAcross, kTerm>(at), ...);
  }

  // Loads only the planes that the term before it did not have.
  template <int kDown, int kAcross, int kTerm>
  static STRIDER_INLINE void Term(const Operands& at) {
    constexpr AmxTerm kNow = Math::kTerms[kTerm];
    constexpr AmxTerm kLast = Math::kTerms[kTerm > 0 ? kTerm - 1 : 0];
    constexpr bool kInput = kTerm == 0 || kNow.input != kLast.input;
    constexpr bool kWeights = kTerm == 0 || kNow.weights != kLast.weights;
    const int64_t plane = kNow.input * at.plane_step;
    const std::byte* weights = at.weights + kNow.weights * at.tile_bytes;
    if (kInput) LoadTile<4>(at.upper + plane, at.row_step);
    if (kWeights) LoadTile<6, true>(weights, kTileRowBytes);
    MultiplyTiles<Math::kDot, 0, 4, 6>();
    if (kAcross == 2) {
      if (kWeights) LoadTile<7, true>(weights + at.strip_step, kTileRowBytes);
      MultiplyTiles<Math::kDot, 1, 4, 7>();
    }
    if (kDown == 2) {
      if (kInput) LoadTile<5>(at.lower + plane, at.row_step);
      MultiplyTiles<Math::kDot, 2, 5, 6>();
      if (kAcross == 2) MultiplyTiles<Math::kDot, 3, 5, 7>();
    }
  }

  template <int kTile>
  STRIDER_INLINE void Keep(const Target& target) {
    SaveTile<kTile>(sums_[waiting_]);
    targets_[waiting_++] = target;
    finished_ = 0;
  }

  [[gnu::noinline]] void FinishOne() {
    const Target& target = targets_[finished_];
    const typename Math::Sum* sums = sums_[finished_];
    const int32_t* slots = target.rows->slots;
    ++finished_;
    --waiting_;
    target.Finish(args_, epilogues_,
                  [&](int r) STRIDER_INLINE_LAMBDA { return sums[slots[r]]; });
  }

  const KernelArgs& args_;
  const int64_t strips_;
  SteadyPrefetcher prefetcher_;
  int waiting_ = 0;
  int finished_ = 0;
  Target targets_[4];
  typename Math::Sum sums_[4][kTileRows];
  Epilogue epilogues_[internal::kMaxAmxStrips];
};

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_GEMM_AMX_KERNEL_H_
