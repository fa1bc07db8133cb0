load("//bazel:defs.bzl", "strider_library")

package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

strider_library(
    name = "status_matchers",
    hdrs = ["status_matchers.h"],
    deps = [
        "//core:status_macros",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@googletest//:gtest",
    ],
)
