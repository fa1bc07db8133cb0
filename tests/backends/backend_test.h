// What the conformance tests share. They run once for each linked backend, and
// reach tensors only through the context, so they serve a GPU too.

#ifndef STRIDER_TESTS_BACKENDS_BACKEND_TEST_H_
#define STRIDER_TESTS_BACKENDS_BACKEND_TEST_H_

#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "strider/core/context.h"
#include "strider/tests/support/conv_cases.h"
#include "strider/tests/support/guarded_tensor.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::test {

class BackendTest : public testing::TestWithParam<Backend> {
 public:
  static std::string Name(const testing::TestParamInfo<Backend>& test) {
    return BackendName(test.param);
  }

 protected:
  // Without a GPU it fails: Bazel would report a skip as a pass.
  void SetUp() override { ASSERT_OK(Context::Create(Options(1))); }

  static Context NewContext(int threads = 1) {
    return Context::Create(Options(threads)).value();
  }

  // Calls `use` from several threads at once, each with its own random numbers.
  // Two share a context, and two have their own.
  static void FromManyThreads(absl::FunctionRef<void(Context&, Random&)> use) {
    Context contexts[] = {NewContext(2), NewContext(), NewContext()};
    std::vector<std::thread> threads;
    threads.reserve(4);
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back([&, i] {
        Random random(i);
        for (int run = 0; run < 8; ++run) use(contexts[i % 3], random);
      });
    }
    for (std::thread& thread : threads) thread.join();
  }

 private:
  static ContextOptions Options(int threads) {
    return {.threads = threads, .backend = GetParam()};
  }
};

// A copy of a tensor where a context wants it. On the CPU, every other one ends
// at a page that may not be touched.
class Placed {
 public:
  Placed(const Context& context, const ConstTensorView& source, Layout layout,
         Random& random)
      : context_(context) {
    if (random.OneIn(2) && !context.device().is_gpu()) {
      guarded_.emplace(source, layout);
      return;
    }
    allocated_ =
        context.Allocate(source.dtype(), source.shape(), layout).value();
    EXPECT_OK(context.Copy(Tensor::CopyOf(source, layout).value(), view()));
  }

  TensorView view() { return guarded_ ? guarded_->view() : allocated_->view(); }

  // What it holds now, on the CPU.
  Tensor Read() {
    const TensorView from = view();
    Tensor copy =
        Tensor::Allocate(from.dtype(), from.shape(), from.layout()).value();
    EXPECT_OK(context_.Copy(from, copy));
    return copy;
  }

 private:
  const Context& context_;
  std::optional<GuardedTensor> guarded_;
  std::optional<Tensor> allocated_;
};

// The one way to decline valid arguments: Unimplemented, naming the backend.
inline testing::AssertionResult IsRefusal(const absl::Status& status,
                                          Backend backend) {
  if (absl::IsUnimplemented(status)) return Fails(status, BackendName(backend));
  return testing::AssertionFailure() << "the status is " << status;
}

// A layer that asks for each algorithm other than direct, and its name.
inline std::vector<std::pair<ConvCase, std::string>> FastAlgorithmCases() {
  return {
      {{{.algorithm = ConvAlgorithm::kWinograd}, {1, 16, 8, 8}, {32, 16, 3, 3}},
       "winograd"},
      {{{.algorithm = ConvAlgorithm::kStrassen}, {1, 64, 8, 8}, {64, 64, 1, 1}},
       "strassen"}};
}

inline testing::AssertionResult IsUsedOrRefused(
    const std::string& algorithm, const absl::StatusOr<std::string>& kernel,
    Backend backend) {
  if (!kernel.ok()) return IsRefusal(kernel.status(), backend);
  if (kernel->find(algorithm) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << *kernel << " is not " << algorithm;
}

}  // namespace strider::test

#endif  // STRIDER_TESTS_BACKENDS_BACKEND_TEST_H_
