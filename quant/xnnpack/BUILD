load("//bazel:backends.bzl", "NEEDS_XNNPACK")
load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "conv",
    srcs = [
        "conv.cc",
        "packing.cc",
    ],
    hdrs = ["packing.h"],
    # Without the second, gcc vectorizes no loop that clamps a float.
    copts = [
        "-O3",
        "-fno-trapping-math",
    ],
    target_compatible_with = NEEDS_XNNPACK,
    visibility = ["//quant:__pkg__"],
    deps = [
        "//core",
        "//ops/xnnpack:driver",
        "//quant:conv_backend",
        "//quant:qparams_checks",
        "//quant/cpu:int8_weights",
    ],
)
