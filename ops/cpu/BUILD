load("//bazel:defs.bzl", "strider_library")
load("//bazel:simd.bzl", "strider_simd_library")

package(default_visibility = [
    "//ops:__subpackages__",
    "//quant:__subpackages__",
])

strider_library(
    name = "planning",
    hdrs = [
        "channel_array.h",
        "conv_args.h",
        "float_epilogue_args.h",
        "range.h",
    ],
    deps = [
        "//core",
        "//core:arithmetic",
        "//core:status_macros",
        "//ops:conv_backend",
        "//ops:conv_geometry",
        "//ops/cpu/direct:kernels",
        "@abseil-cpp//absl/status:statusor",
    ],
)

strider_library(
    name = "kernel_table",
    hdrs = ["float_kernels.h"],
    deps = [
        "//core/simd:dispatch",
        "//ops/cpu/direct:kernels",
    ],
)

strider_simd_library(
    name = "float_kernels",
    srcs = ["float_kernels.cc"],
    deps = [
        ":kernel_table",
        "//ops/cpu/direct:kernel_parts",
        "//ops/cpu/gemm",
    ],
)

strider_library(
    name = "native_conv",
    srcs = ["native_conv.cc"],
    hdrs = ["native_conv.h"],
    deps = [
        ":float_kernels",
        ":kernel_table",
        ":planning",
        "//core:status_macros",
        "//core/simd:dispatch",
        "//ops:conv_backend",
        "//ops:packing_cache",
        "//ops/cpu/direct",
        "//ops/cpu/fast_conv",
        "//ops/cpu/fast_conv:float_kernels",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
