#include "strider/core/isa.h"

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <set>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "strider/core/context.h"
#include "strider/tests/support/status_matchers.h"

namespace strider {
namespace {

using test::Fails;
using Names = std::vector<std::string>;

#ifdef __x86_64__
constexpr Isa kForeignIsa = Isa::kNeon;
#else
constexpr Isa kForeignIsa = Isa::kAvx2;
#endif

// What the operating system reports; under emulation, everything there is.
Names ExpectedNames() {
  std::ifstream info("/proc/cpuinfo");
  const std::set<std::string> words(std::istream_iterator<std::string>(info),
                                    {});
  [[maybe_unused]] const auto has = [&](const auto&... features) {
    return std::getenv("STRIDER_TEST_EMULATED") != nullptr ||
           (words.contains(features) && ...);
  };
  Names names = {"portable"};
#if defined(__x86_64__)
  if (has("avx2", "fma")) names.emplace_back("avx2");
  if (has("avx_vnni")) names.emplace_back("avx_vnni");
  if (has("avx512f", "avx512bw", "avx512dq", "avx512vl")) {
    names.emplace_back("avx512");
    if (has("avx512_vnni")) names.emplace_back("avx512_vnni");
    if (has("avx512_vnni", "avx512vbmi", "amx_tile", "amx_int8", "amx_bf16"))
      names.emplace_back("amx");
  }
#elif defined(__aarch64__)
  names.emplace_back("neon");
  if (has("asimddp")) names.emplace_back("neon_dot");
#endif
  return names;
}

class IsaTest : public testing::Test {
 protected:
  void SetUp() override { unsetenv("STRIDER_ISA"); }
  static void Force(const char* name) { setenv("STRIDER_ISA", name, 1); }
};

// Other tests iterate over this list, and would pass if it were short.
TEST_F(IsaTest, SupportsAllThatTheProcessorOrTheEmulatorRuns) {
  Names names;
  for (const Isa isa : SupportedIsas()) names.emplace_back(IsaName(isa));
  EXPECT_EQ(names, ExpectedNames());
}

TEST_F(IsaTest, DefaultsToTheFastest) {
  EXPECT_EQ(Context::Create()->isa(), SupportedIsas().back());
  Force("");
  EXPECT_EQ(*DefaultIsa(), SupportedIsas().back());
}

TEST_F(IsaTest, TheEnvironmentForcesOneAndTheOptionOverridesIt) {
  for (const Isa isa : SupportedIsas()) {
    Force(IsaName(isa));
    EXPECT_EQ(Context::Create()->isa(), isa);
    Force("PORTable");
    EXPECT_EQ(Context::Create()->isa(), Isa::kPortable);
    EXPECT_EQ(Context::Create({.isa = isa})->isa(), isa);
  }
}

TEST_F(IsaTest, RejectsOneThatCannotRunAndListsThoseThatCan) {
  EXPECT_TRUE(Fails(Context::Create({.isa = kForeignIsa}), IsaName(kForeignIsa),
                    "portable"));
  Force(IsaName(kForeignIsa));
  EXPECT_TRUE(Fails(Context::Create(), "STRIDER_ISA", IsaName(kForeignIsa)));
  Force("sse\n");
  EXPECT_TRUE(Fails(Context::Create(), "STRIDER_ISA", R"("sse\n")"));
}

}  // namespace
}  // namespace strider
