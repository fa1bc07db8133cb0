// The contract in core/simd/simd.h, on every instruction set.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "strider/core/isa.h"
#include "strider/core/simd/dispatch.h"
#include "strider/tests/core/simd_probe.h"

namespace strider {
namespace {

using test::SimdProbe;

constexpr int kMaxLanes = 16;
constexpr float kInf = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// A page whose neighbours fault when they are touched.
class GuardedPage {
 public:
  GuardedPage()
      : pages_(static_cast<char*>(mmap(nullptr, 3 * size_, PROT_NONE,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    EXPECT_EQ(mprotect(pages_ + size_, size_, PROT_READ | PROT_WRITE), 0);
  }
  GuardedPage(const GuardedPage&) = delete;
  GuardedPage& operator=(const GuardedPage&) = delete;
  ~GuardedPage() { munmap(pages_, 3 * size_); }

  // Room for `count` elements against each of the two guards.
  template <typename T>
  std::array<T*, 2> Edges(int count) const {
    return {reinterpret_cast<T*>(pages_ + size_),
            reinterpret_cast<T*>(pages_ + 2 * size_) - count};
  }

 private:
  size_t size_ = sysconf(_SC_PAGESIZE);
  char* pages_;
};

class SimdTest : public testing::TestWithParam<Isa> {
 protected:
  static const SimdProbe& probe() {
    return DotProductKernelsFor<SimdProbe>(GetParam());
  }

  // Draws operands from `values`, and compares each lane's bits with
  // `expected(a, b, c, lane)`.
  template <typename In, typename Out, typename Expected>
  static void Check(SimdProbe::Op<In, Out> op, const std::vector<In>& values,
                    Expected expected) {
    std::mt19937 random(1);
    for (int round = 0; round < 1000; ++round) {
      In operands[3][kMaxLanes];
      for (auto& operand : operands) {
        for (In& lane : operand) lane = values[random() % values.size()];
      }
      const auto& [a, b, c] = operands;
      Out got[kMaxLanes];
      std::fill_n(got, kMaxLanes, Out{-12345});
      op(a, b, c, got);
      for (int i = 0; i < probe().lanes; ++i) {
        const Out want = expected(a, b, c, i);
        ASSERT_EQ(std::bit_cast<uint32_t>(got[i]),
                  std::bit_cast<uint32_t>(want))
            << "lane " << i << " of " << a[i] << ", " << b[i] << ", " << c[i]
            << " is " << got[i] << ", not " << want;
      }
    }
  }

  template <typename In, typename Out, typename Expected>
  static void CheckLanes(SimdProbe::Op<In, Out> op,
                         const std::vector<In>& values, Expected expected) {
    Check(op, values, [&](const In* a, const In* b, const In* c, int i) {
      return expected(a[i], b[i], c[i]);
    });
  }
};

std::vector<float> SpecialFloats() {
  return {0.0F, -0.0F, 1.5F, -2.0F, 6.0F, 1e-42F, kInf, -kInf, kNan};
}

std::vector<float> RandomFloats(float limit) {
  std::mt19937 random(2);
  std::uniform_real_distribution<float> uniform(-limit, limit);
  std::vector<float> values(100);
  for (float& value : values) value = uniform(random);
  return values;
}

// Half random, half with the extremes of bytes, int16s and int32s.
std::vector<int32_t> Words() {
  std::mt19937 random(3);
  std::vector<int32_t> words;
  for (const uint32_t extreme :
       {0x00000000U, 0xFFFFFFFFU, 0x7FFFFFFFU, 0x80000000U, 0x80008000U,
        0x7FFF7FFFU, 0x80808080U, 0x7F7F7F7FU, 0x01FF807FU, 0x00FF00FFU}) {
    words.push_back(static_cast<int32_t>(extreme));
    words.push_back(static_cast<int32_t>(random()));
  }
  return words;
}

// Element `index` of a word that is taken as an array of T.
template <typename T>
int64_t Part(int32_t word, int index) {
  return static_cast<T>(word >> (8 * sizeof(T) * index));
}

TEST_P(SimdTest, DispatchesToItsOwnCopyOrToTheSetThatItExtends) {
  const Isa isa = GetParam();
  EXPECT_EQ(probe().isa, isa == Isa::kAmx ? Isa::kAvx512Vnni : isa);
  EXPECT_EQ(KernelsFor<SimdProbe>(isa).isa,
            isa == Isa::kAvxVnni                          ? Isa::kAvx2
            : isa == Isa::kAvx512Vnni || isa == Isa::kAmx ? Isa::kAvx512
            : isa == Isa::kNeonDot                        ? Isa::kNeon
                                                          : isa);
}

TEST_P(SimdTest, SplatsAndSwapsLanes) {
  const auto first = [](auto* a, auto*, auto*, int) { return a[0]; };
  Check(probe().splat_float, SpecialFloats(), first);
  Check(probe().splat_int, Words(), first);
  Check(probe().swap_lanes_1, RandomFloats(1),
        [](auto* a, auto*, auto*, int i) { return a[i ^ 1]; });
  Check(probe().swap_lanes_3, RandomFloats(1),
        [](auto* a, auto*, auto*, int i) { return a[i ^ 3]; });
}

TEST_P(SimdTest, MulAddIsFusedExceptInThePortableCode) {
  CheckLanes(probe().mul_add, RandomFloats(4), [](float a, float b, float c) {
    return GetParam() == Isa::kPortable ? a * b + c : std::fma(a, b, c);
  });
}

TEST_P(SimdTest, MinAndMaxGiveTheSecondOperandForNanAndForZeros) {
  CheckLanes(probe().min, SpecialFloats(),
             [](float a, float b, float) { return a < b ? a : b; });
  CheckLanes(probe().max, SpecialFloats(),
             [](float a, float b, float) { return a > b ? a : b; });
}

TEST_P(SimdTest, ClampKeepsNan) {
  CheckLanes(probe().clamp, SpecialFloats(),
             [](float v, float low, float high) {
               if (v < low) v = low;
               return v > high ? high : v;
             });
}

TEST_P(SimdTest, ConvertsBetweenFloatsAndIntegers) {
  std::vector<float> values = RandomFloats(300);
  for (const float value :
       {0.0F, 0.49999997F, 0.5F, 1.5F, 2.5F, 254.5F, 4194303.5F, 4194304.0F}) {
    values.insert(values.end(), {value, -value});
  }
  CheckLanes(probe().round_to_int, values, [](float v, float, float) {
    return static_cast<int32_t>(std::nearbyint(v));
  });
  CheckLanes(probe().truncate_to_int, values,
             [](float v, float, float) { return static_cast<int32_t>(v); });
  CheckLanes(probe().to_float, Words(),
             [](int32_t v, int32_t, int32_t) { return static_cast<float>(v); });
}

TEST_P(SimdTest, DotPairsWrapsAround) {
  CheckLanes(probe().dot_pairs, Words(), [](int64_t sum, int32_t x, int32_t w) {
    for (const int i : {0, 1}) sum += Part<int16_t>(x, i) * Part<int16_t>(w, i);
    return static_cast<int32_t>(sum);
  });
}

TEST_P(SimdTest, DotQuadsDoesWhatItsKindSays) {
  const QuadDot kind = probe().quad_dot;
  if (kind == QuadDot::kAbsent) GTEST_SKIP() << "this set has no DotQuads";
  CheckLanes(probe().dot_quads, Words(),
             [&](int64_t sum, int32_t x, int32_t w) {
               const auto product = [&](int i) {
                 const auto byte =
                     kind == QuadDot::kSigned ? Part<int8_t> : Part<uint8_t>;
                 return byte(x, i) * Part<int8_t>(w, i);
               };
               for (const int i : {0, 2}) {
                 const int64_t pair = product(i) + product(i + 1);
                 sum += kind == QuadDot::kUnsignedSaturating
                            ? std::clamp<int64_t>(pair, -32768, 32767)
                            : pair;
               }
               return static_cast<int32_t>(sum);
             });
}

TEST_P(SimdTest, PartialLoadsAndStoresTouchOnlyTheirElements) {
  const int lanes = probe().lanes;
  const std::vector<float> values = RandomFloats(1);
  const GuardedPage page;
  for (int count = 0; count <= lanes; ++count) {
    SCOPED_TRACE(count);
    std::vector<float> expected(values.begin(), values.begin() + count);
    expected.resize(lanes, -7);
    std::vector<float> got(lanes, -7);
    probe().store_first(got.data(), values.data(), count);
    EXPECT_EQ(got, expected);

    std::fill(expected.begin() + count, expected.end(), 0);
    std::fill_n(page.Edges<float>(0)[0], lanes, -7);
    for (float* edge : page.Edges<float>(count)) {
      got.assign(lanes, kNan);
      probe().store_first(edge, values.data(), count);
      probe().load_first(edge, count, got.data());
      EXPECT_EQ(got, expected);
    }
  }
}

TEST_P(SimdTest, StoresLowBytesAndLoadsThemZeroExtended) {
  const int lanes = probe().lanes;
  const std::vector<int32_t> words = Words();
  const GuardedPage page;
  for (uint8_t* edge : page.Edges<uint8_t>(lanes)) {
    std::fill_n(edge, lanes, 0xA5);
    std::vector<int32_t> loaded(lanes, -1);
    probe().store_bytes(edge, words.data());
    probe().load_bytes(edge, loaded.data());
    for (int i = 0; i < lanes; ++i) {
      EXPECT_EQ(edge[i], words[i] & 0xFF);
      EXPECT_EQ(loaded[i], words[i] & 0xFF);
    }
  }
}

TEST_P(SimdTest, LoadsPairsOfBytesZeroExtended) {
  const int count = 2 * probe().lanes;
  const GuardedPage page;
  for (uint8_t* edge : page.Edges<uint8_t>(count)) {
    for (int i = 0; i < count; ++i) edge[i] = 255 - 7 * i;
    std::vector<int16_t> loaded(count, -1);
    probe().load_byte_pairs(edge, loaded.data());
    for (int i = 0; i < count; ++i) EXPECT_EQ(loaded[i], 255 - 7 * i);
  }
}

INSTANTIATE_TEST_SUITE_P(Every, SimdTest, testing::ValuesIn(SupportedIsas()),
                         [](const auto& test) { return IsaName(test.param); });

}  // namespace
}  // namespace strider
