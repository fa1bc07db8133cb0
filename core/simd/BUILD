load("//bazel:defs.bzl", "strider_library")

package(default_visibility = ["//:internal"])

strider_library(
    name = "simd",
    hdrs = glob(
        ["*.h"],
        exclude = ["dispatch.h"],
    ),
    deps = [":dispatch"] + select({
        "//bazel:x86_emulated": ["@simde"],
        "//conditions:default": [],
    }),
)

strider_library(
    name = "dispatch",
    hdrs = ["dispatch.h"],
    deps = ["//core:isa"],
)
