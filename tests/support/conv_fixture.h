// The fixture of the random convolution tests, float and int8.

#ifndef STRIDER_TESTS_SUPPORT_CONV_FIXTURE_H_
#define STRIDER_TESTS_SUPPORT_CONV_FIXTURE_H_

#include <string>

#include "gtest/gtest.h"
#include "strider/core/context.h"
#include "strider/tests/support/conv_cases.h"
#include "strider/tests/support/guarded_tensor.h"

namespace strider::test {

// A `Trial` is one convolution with its data, made from (ConvCase, Random).
template <typename Trial>
class ConvFixture : public testing::TestWithParam<Isa> {
 protected:
  // Returns the kernel. A second run changes the threads and the layouts.
  std::string Check(const ConvCase& shapes, Random& random) {
    SCOPED_TRACE(shapes.ToString());
    const Trial trial(shapes, random);
    const Tensor output = trial.Run(alone_, random);
    trial.Check(output);
    EXPECT_TRUE(SameBits(output, trial.Run(threaded_, random)));
    return trial.Kernel(alone_);
  }

 private:
  Context alone_ = Context::Create({.threads = 1, .isa = GetParam()}).value();
  Context threaded_ =
      Context::Create({.threads = 3, .isa = GetParam()}).value();
};

}  // namespace strider::test

#endif  // STRIDER_TESTS_SUPPORT_CONV_FIXTURE_H_
