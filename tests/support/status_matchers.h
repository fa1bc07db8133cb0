// Assertions on absl::Status, which Debian's Abseil is too old to offer.

#ifndef STRIDER_TESTS_SUPPORT_STATUS_MATCHERS_H_
#define STRIDER_TESTS_SUPPORT_STATUS_MATCHERS_H_

#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strider/core/status_macros.h"

namespace strider::test {

inline const absl::Status& StatusOf(const absl::Status& status) {
  return status;  // NOLINT(bugprone-return-const-ref-from-parameter)
}

template <typename T>
const absl::Status& StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Whether `result` is an error whose message contains each of `parts`.
//
//   EXPECT_TRUE(Fails(Context::Create({.threads = -1}), "threads", "-1"));
template <typename Result, typename... Parts>
testing::AssertionResult Fails(const Result& result, const Parts&... parts) {
  const absl::Status& status = StatusOf(result);
  const std::string message(status.message());
  if (!status.ok() && ((message.find(parts) != std::string::npos) && ...)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "the status is " << status;
}

}  // namespace strider::test

#define EXPECT_OK(...) \
  EXPECT_EQ(::strider::test::StatusOf(__VA_ARGS__), absl::OkStatus())
#define ASSERT_OK(...) \
  ASSERT_EQ(::strider::test::StatusOf(__VA_ARGS__), absl::OkStatus())

// ASSERT_OK_AND_ASSIGN(Context context, Context::Create());
#define ASSERT_OK_AND_ASSIGN(target, ...) \
  ASSERT_OK_AND_ASSIGN_VIA(STRIDER_JOIN(result_, __LINE__), target, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ASSERT_OK_AND_ASSIGN_VIA(result, target, ...) \
  auto result = (__VA_ARGS__);                        \
  ASSERT_OK(result);                                  \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#endif  // STRIDER_TESTS_SUPPORT_STATUS_MATCHERS_H_
