load("//bazel:backends.bzl", "NEEDS_XNNPACK")
load("//bazel:cuda.bzl", "if_cuda")
load("//bazel:defs.bzl", "strider_test", "strider_test_library")

package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

strider_test_library(
    name = "backend_test",
    srcs = ["int8_trial.cc"],
    hdrs = [
        "backend_test.h",
        "int8_trial.h",
    ],
    deps = [
        "//core",
        "//quant",
        "//reference",
        "//tests/support:conv_cases",
        "//tests/support:guarded_tensor",
        "//tests/support:status_matchers",
    ],
)

# The tests that every linked backend must pass. A library, so that a test can link it with a
# double of a backend's own library.
strider_test_library(
    name = "conformance",
    srcs = [
        "float_conformance.cc",
        "int8_conformance.cc",
    ],
    deps = [
        ":backend_test",
        "//ops",
        "//reference",
    ],
    alwayslink = True,
)

strider_test(
    name = "conformance_test",
    # //tests/cuda runs those cases, on a GPU or against the double.
    args = if_cuda(["--gtest_filter=-*/cuda"]),
    deps = [
        ":conformance",
        "//core",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "xnnpack_test",
    target_compatible_with = NEEDS_XNNPACK,
    deps = [
        ":backend_test",
        "//ops",
        "//ops/xnnpack:driver",
        "//reference",
    ],
)
