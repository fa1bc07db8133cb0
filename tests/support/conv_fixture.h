// The fixture of the random convolution tests, float and int8.

#ifndef STRIDER_TESTS_SUPPORT_CONV_FIXTURE_H_
#define STRIDER_TESTS_SUPPORT_CONV_FIXTURE_H_

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "strider/core/context.h"
#include "strider/core/isa.h"
#include "strider/tests/support/conv_cases.h"
#include "strider/tests/support/guarded_tensor.h"

namespace strider::test {

// A `Trial` is one convolution with its data, made from (Case, Random).
template <typename Trial, typename Case = ConvCase>
class ConvFixture : public testing::Test {
 protected:
  ConvFixture() {
    for (const Isa isa : SupportedIsas()) {
      sets_.push_back({Context::Create({.threads = 1, .isa = isa}).value(),
                       Context::Create({.threads = 3, .isa = isa}).value()});
    }
  }

  // Checks one trial on every instruction set, and returns the family of the
  // kernel that each chose. A second run changes the threads, the layouts and
  // the end of the tensors that is guarded.
  std::map<Isa, std::string> Check(const Case& shapes, Random& random) {
    SCOPED_TRACE(shapes.ToString());
    const Trial trial(shapes, random);
    const Random start = random;
    std::map<Isa, std::string> families;
    std::set<std::string> kernels;
    std::vector<Tensor> checked;
    for (auto& [alone, threaded] : sets_) {
      const std::string kernel = trial.Kernel(alone);
      families[alone.isa()] = KernelFamilyOf(kernel);
      // A set that only adds dot products has no float kernels of its own.
      if (!kernels.insert(kernel).second) continue;
      SCOPED_TRACE(kernel);
      random = start;  // So that later trials do not depend on the processor.
      Tensor output = trial.Run(alone, random);
      const GuardStarts guard;
      EXPECT_TRUE(SameBits(output, trial.Run(threaded, random)));
      // The reference takes longer than all the rest, and sets often agree.
      const auto same = [&](const Tensor& t) { return SameBits(output, t); };
      if (std::ranges::any_of(checked, same)) continue;
      trial.Check(output);
      checked.push_back(std::move(output));
    }
    return families;
  }

 private:
  struct Contexts {
    Context alone;
    Context threaded;
  };

  std::vector<Contexts> sets_;
};

}  // namespace strider::test

#endif  // STRIDER_TESTS_SUPPORT_CONV_FIXTURE_H_
