// How backends are named. The tests of what they compute are in :conformance.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "strider/core/backend.h"
#include "strider/core/context.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::test {
namespace {

TEST(Backends, AreLinkedOrNameTheFlagThatLinksThem) {
  const std::vector<Backend> linked = LinkedBackends();
  ASSERT_EQ(linked.at(0), Backend::kNative);
  for (const auto& [backend, name] :
       {std::pair<Backend, std::string>{Backend::kNative, "native"},
        {Backend::kXnnpack, "xnnpack"},
        {Backend::kCuda, "cuda"}}) {
    EXPECT_EQ(BackendName(backend), name);
    if (std::ranges::count(linked, backend) == 1) {
      EXPECT_EQ(LinkedBackendNamed(name).value(), backend);
      continue;
    }
    EXPECT_TRUE(
        Fails(LinkedBackendNamed(name), "--config=" + name, "//bazel:" + name));
    EXPECT_TRUE(
        Fails(Context::Create({.backend = backend}), "--config=" + name));
  }
  EXPECT_TRUE(
      Fails(LinkedBackendNamed("mkl"), "'mkl'", "native, xnnpack or cuda"));
}

}  // namespace
}  // namespace strider::test
