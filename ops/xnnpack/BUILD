load("//bazel:backends.bzl", "NEEDS_XNNPACK")
load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "driver",
    srcs = [
        "driver.cc",
        "operator.cc",
        "runtime.cc",
    ],
    hdrs = [
        "driver.h",
        "operator.h",
        "runtime.h",
    ],
    copts = ["-O3"],
    implementation_deps = [
        "//core:transpose",
        "//profiler:scope",
        "@pthreadpool",
        "@xnnpack//:XNNPACK",
    ],
    target_compatible_with = NEEDS_XNNPACK,
    visibility = [
        "//quant/xnnpack:__pkg__",
        "//tests/backends:__pkg__",
    ],
    deps = [
        "//core",
        "//ops:conv_geometry",
    ],
)

strider_library(
    name = "conv",
    srcs = ["conv.cc"],
    copts = ["-O3"],
    target_compatible_with = NEEDS_XNNPACK,
    visibility = ["//ops:__pkg__"],
    deps = [
        ":driver",
        "//ops:conv_backend",
    ],
)
