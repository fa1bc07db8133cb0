// How a GPU kernel is written, so that the same source also runs on the host in
// tests. A kernel is a struct of its arguments, with one member function:
//
//   template <typename Block>
//   STRIDER_DEVICE void Run(Block& block) const;
//
// It runs once for each block of kBlockThreads threads, and reaches the machine
// only through `block`:
//
//   block.index(), block.count()  Which block this is, of how many.
//   block.Load(p), Store(p, v)    The device's memory.
//   block.Shared<T>()             The block's one T, uninitialized.
//   block.EachThread(f)           Every thread calls f(thread), and then waits
//                                 for the others.
//
// Outside EachThread(), all threads must do the same and touch no memory. Name
// the kernel in a .cu file (see entry.h), and start it with Gpu::Launch().

#ifndef STRIDER_CORE_CUDA_KERNEL_H_
#define STRIDER_CORE_CUDA_KERNEL_H_

#include <cstdint>

#ifdef __CUDACC__
#define STRIDER_DEVICE __device__
#else
#define STRIDER_DEVICE
#endif

namespace strider::cuda {

inline constexpr int kBlockThreads = 256;

// What cudaLaunchKernel() knows the kernel by.
template <typename Kernel>
const void* EntryOf();

// Calls `visit` once for each index below `count`, on any number of blocks. The
// index has 32 bits where that is enough, since GPUs divide those far faster.
template <typename Block, typename Visit>
STRIDER_DEVICE void ForEachIndex(Block& block, int64_t count, Visit visit) {
  block.EachThread([&](int thread) {
    const int64_t first = block.index() * kBlockThreads + thread;
    const int64_t step = block.count() * kBlockThreads;
    if (count <= INT32_MAX) {
      for (int64_t i = first; i < count; i += step) {
        visit(static_cast<uint32_t>(i));
      }
    } else {
      for (int64_t i = first; i < count; i += step) visit(i);
    }
  });
}

// Takes the last digit, in base `size`, off an index of ForEachIndex().
template <typename Index>
STRIDER_DEVICE int64_t TakeDigit(Index& index, int64_t size) {
  const Index rest = index / static_cast<Index>(size);
  const Index digit = index - rest * static_cast<Index>(size);
  index = rest;
  return digit;
}

// Gathers `count` totals, on any number of blocks. A block's threads stand in
// rows of `lanes`, a power of two, and each lane serves one total at a time.
// Each of its threads makes a part with `gather(total's index, row)`, and then
// sees them all added up in `finish(index, row, total)`. A T has Empty() and
// Add(T), and no constructor, which shared memory could not run.
template <typename T, typename Block, typename Gather, typename Finish>
STRIDER_DEVICE void ReduceByLane(Block& block, int lanes, int64_t count,
                                 Gather gather, Finish finish) {
  struct Parts {
    T of[kBlockThreads];
  };
  Parts& parts = block.template Shared<Parts>();
  for (int64_t first = block.index() * lanes; first < count;
       first += block.count() * lanes) {
    block.EachThread([&](int thread) {
      const int64_t index = first + thread % lanes;
      parts.of[thread] =
          index < count ? gather(index, thread / lanes) : T::Empty();
    });
    for (int half = kBlockThreads / 2; half >= lanes; half /= 2) {
      block.EachThread([&](int thread) {
        if (thread < half) parts.of[thread].Add(parts.of[thread + half]);
      });
    }
    block.EachThread([&](int thread) {
      const int64_t index = first + thread % lanes;
      if (index < count)
        finish(index, thread / lanes, parts.of[thread % lanes]);
    });
  }
}

// The steps, in elements, between neighbours in a batch of images.
struct ImageStrides {
  STRIDER_DEVICE int64_t At(int64_t n, int64_t c, int64_t y, int64_t x) const {
    return n * image + c * channel + y * row + x * column;
  }

  int64_t image;
  int64_t channel;
  int64_t row;
  int64_t column;
};

}  // namespace strider::cuda

#endif  // STRIDER_CORE_CUDA_KERNEL_H_
