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
        "//core:arithmetic",
        "//core:errors",
        "//core:status_macros",
        "//core:transpose",
        "//profiler:scope",
        "@abseil-cpp//absl/strings",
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
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status:statusor",
    ],
)

strider_library(
    name = "conv",
    srcs = ["conv.cc"],
    hdrs = ["conv.h"],
    copts = ["-O3"],
    target_compatible_with = NEEDS_XNNPACK,
    visibility = ["//ops:__pkg__"],
    deps = [
        ":driver",
        "//core:status_macros",
        "//ops:conv_backend",
        "@abseil-cpp//absl/status:statusor",
    ],
)
