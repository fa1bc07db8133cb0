load("//bazel:defs.bzl", "strider_library")
load("//bazel:simd.bzl", "strider_simd_library")

strider_library(
    name = "scan",
    srcs = ["scan.cc"],
    hdrs = ["scan.h"],
    copts = ["-O3"],
    visibility = ["//observers:__pkg__"],
    deps = [
        ":kernel_table",
        ":kernels",
        "//core:context",
        "//core/simd:dispatch",
        "//observers:channel_geometry",
        "//observers:histogram",
        "//observers:state",
    ],
)

strider_library(
    name = "kernel_table",
    hdrs = ["kernels.h"],
)

strider_simd_library(
    name = "kernels",
    srcs = ["kernels.cc"],
    deps = [":kernel_table"],
)
