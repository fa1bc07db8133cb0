load("@rules_cc//cc:defs.bzl", "cc_test")
load("//bazel:defs.bzl", "strider_test", "strider_test_library")

strider_test(
    name = "allocation_test",
    size = "small",
    # Lets the test refuse any one of the library's allocations.
    linkopts = ["-Wl,--wrap=posix_memalign"],
    deps = [
        "//model",
        "//observers",
        "//ops",
        "//quant",
        "//tests/backends:backend_test",
        "//tests/support:conv_cases",
        "//tests/support:guarded_tensor",
        "//tests/support:status_matchers",
    ],
)

# A library, so that //... compiles and lints what it does not run.
strider_test_library(
    name = "large_tensors",
    srcs = ["large_tensors_test.cc"],
    deps = [
        "//observers",
        "//quant",
        "//tests/support:conv_cases",
        "//tests/support:status_matchers",
    ],
    alwayslink = True,
)

# Needs 11 GB of memory.
cc_test(
    name = "large_tensors_test",
    size = "enormous",
    tags = ["manual"],
    deps = [
        ":large_tensors",
        "@googletest//:gtest_main",
    ],
)

strider_test(
    name = "sharing_test",
    size = "small",
    tags = ["threads"],
    deps = [
        "//ops",
        "//reference",
        "//tests/backends:backend_test",
        "//tests/support:conv_cases",
        "//tests/support:status_matchers",
    ],
)
