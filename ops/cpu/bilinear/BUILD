load("//bazel:defs.bzl", "strider_library")
load("//bazel:simd.bzl", "strider_simd_library")

package(default_visibility = [
    "//ops:__subpackages__",
    "//quant:__subpackages__",
])

strider_library(
    name = "bilinear",
    srcs = [
        "cell_grid.cc",
        "choice.cc",
        "conv.cc",
        "filter.cc",
        "float_accuracy.cc",
        "tasks.cc",
        "workspace.cc",
    ],
    hdrs = [
        "cell_grid.h",
        "choice.h",
        "conv.h",
        "filter.h",
        "float_accuracy.h",
        "tasks.h",
        "workspace.h",
    ],
    copts = ["-O3"],
    deps = [
        ":kernels",
        "//core",
        "//core:arithmetic",
        "//core:cpu",
        "//core:status_macros",
        "//ops:conv_geometry",
        "//ops:conv_options",
        "//ops/cpu:direct_conv",
        "//ops/cpu:kernel",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

strider_library(
    name = "schemes",
    hdrs = ["schemes.h"],
    visibility = ["//:internal"],
)

strider_library(
    name = "kernels",
    hdrs = ["kernels.h"],
    deps = [":schemes"],
)

strider_library(
    name = "kernel_parts",
    hdrs = [
        "axis_transforms.h",
        "cell_transforms.h",
        "fetcher.h",
        "product.h",
    ],
    deps = [
        ":kernels",
        "//core/simd",
        "//ops/cpu:tiles",
    ],
)

strider_simd_library(
    name = "float_kernels",
    srcs = ["float_kernels.cc"],
    deps = [
        ":kernel_parts",
        "//ops/cpu:tiles",
    ],
)
