load("//bazel:defs.bzl", "strider_library")

package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

strider_library(
    name = "status_matchers",
    hdrs = ["status_matchers.h"],
    deps = ["@googletest//:gtest"],
)

strider_library(
    name = "conv_cases",
    srcs = ["conv_cases.cc"],
    hdrs = ["conv_cases.h"],
    deps = [
        "//core",
        "//ops:conv_options",
        "//reference",
    ],
)

strider_library(
    name = "conv_fixture",
    hdrs = ["conv_fixture.h"],
    deps = [
        ":conv_cases",
        ":guarded_tensor",
        "//core",
        "@googletest//:gtest",
    ],
)

strider_library(
    name = "guarded_tensor",
    srcs = ["guarded_tensor.cc"],
    hdrs = ["guarded_tensor.h"],
    deps = [
        "//core",
        "@googletest//:gtest",
    ],
)

strider_library(
    name = "heap_counter",
    srcs = ["heap_counter.cc"],
    hdrs = ["heap_counter.h"],
    deps = ["//core:hooks"],
)
