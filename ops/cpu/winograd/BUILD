load("//bazel:defs.bzl", "strider_library")
load("//bazel:simd.bzl", "strider_simd_library")

strider_library(
    name = "winograd",
    srcs = [
        "choice.cc",
        "pack.cc",
        "winograd_conv.cc",
    ],
    hdrs = [
        "choice.h",
        "pack.h",
        "square_grid.h",
        "winograd_conv.h",
    ],
    copts = ["-O3"],
    visibility = ["//ops/cpu:__pkg__"],
    deps = [
        ":transform_kernels",
        ":transform_table",
        "//core",
        "//core:arithmetic",
        "//core:cpu",
        "//core/simd:dispatch",
        "//ops:conv_geometry",
        "//ops:conv_options",
        "//ops/cpu:direct_conv",
        "//ops/cpu:kernel",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

strider_library(
    name = "transform_table",
    hdrs = [
        "points.h",
        "transform_kernels.h",
    ],
    deps = ["//ops/cpu:kernel"],
)

strider_simd_library(
    name = "transform_kernels",
    srcs = ["transform_kernels.cc"],
    deps = [":transform_table"],
)
