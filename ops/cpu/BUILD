load("//bazel:defs.bzl", "strider_library")
load("//bazel:simd.bzl", "strider_simd_library")

package(default_visibility = [
    "//ops:__subpackages__",
    "//quant:__subpackages__",
])

strider_library(
    name = "planning",
    hdrs = [
        "conv_args.h",
        "epilogue_setup.h",
        "range.h",
    ],
    deps = [
        "//core",
        "//ops:conv_backend",
        "//ops:conv_geometry",
        "//ops/cpu/direct:kernels",
    ],
)

strider_library(
    name = "tensor_maps",
    srcs = ["tensor_maps.cc"],
    hdrs = ["tensor_maps.h"],
    deps = [
        ":planning",
        "//core",
        "//core:transpose",
        "//ops:conv_geometry",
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
    deps = [
        ":float_kernels",
        ":kernel_table",
        ":planning",
        "//core/simd:dispatch",
        "//ops:conv_backend",
        "//ops:packing_cache",
        "//ops/cpu/direct",
        "//ops/cpu/fast_conv",
        "//ops/cpu/fast_conv:float_kernels",
    ],
)
