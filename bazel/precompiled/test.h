// The same as library.h, for tests.

#ifndef STRIDER_BAZEL_PRECOMPILED_TEST_H_
#define STRIDER_BAZEL_PRECOMPILED_TEST_H_

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "library.h"

#endif  // STRIDER_BAZEL_PRECOMPILED_TEST_H_
