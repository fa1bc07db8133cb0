load("//bazel:defs.bzl", "ABSEIL", "COPTS", "TEST_COPTS")
load(":precompiled.bzl", "precompiled_header")

package(default_visibility = ["//:internal"])

config_setting(
    name = "gcc",
    flag_values = {"@bazel_tools//tools/cpp:compiler": "gcc"},
    visibility = ["//visibility:private"],
)

precompiled_header(
    name = "library",
    hdrs = ["library.h"],
    copts = COPTS,
    deps = ABSEIL,
)

precompiled_header(
    name = "test",
    hdrs = [
        "library.h",
        "test.h",
    ],
    copts = TEST_COPTS,
    deps = ABSEIL + ["@googletest//:gtest"],
)
