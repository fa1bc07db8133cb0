load("//bazel:defs.bzl", "strider_library")
load("//bazel:simd.bzl", "strider_amx_library", "strider_simd_library")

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
    visibility = [
        "//model/cpu:__pkg__",
        "//ops:__subpackages__",
        "//quant:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":function_kernels",
        ":kernel_table",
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
    name = "cropped_conv",
    srcs = ["crop.cc"],
    hdrs = [
        "crop.h",
        "cropped_conv.h",
    ],
    visibility = [
        "//quant/cpu:__pkg__",
        "//tests/ops:__pkg__",
    ],
    deps = [
        ":planning",
        "//core",
        "//ops:backend_set",
        "//ops:conv_geometry",
    ],
)

strider_library(
    name = "kernel_table",
    hdrs = ["float_kernels.h"],
    deps = [
        "//core/simd:dispatch",
        "//ops/cpu/direct:kernels",
        "//ops/nn:functions",
    ],
)

strider_simd_library(
    name = "function_kernels",
    srcs = ["function_kernels.cc"],
    deps = [
        ":kernel_table",
        "//ops/nn/cpu:vectors",
    ],
)

strider_simd_library(
    name = "int16_kernels",
    srcs = ["int16_kernels.cc"],
    dot_products = True,
    deps = [
        ":kernel_table",
        "//ops/cpu/gemm",
    ],
)

strider_simd_library(
    name = "inner_product_kernels",
    srcs = ["inner_product_kernels.cc"],
    deps = [
        ":kernel_table",
        "//ops/cpu/gemm",
    ],
)

strider_amx_library(
    name = "amx_kernels",
    srcs = ["amx_kernels.cc"],
    deps = [
        ":kernel_table",
        "//ops/cpu/gemm",
        "//ops/cpu/gemm:amx",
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
    srcs = [
        "depth_parts.cc",
        "float_packing.cc",
        "native_conv.cc",
    ],
    hdrs = [
        "depth_parts.h",
        "float_packing.h",
    ],
    copts = ["-O3"],
    deps = [
        ":amx_kernels",
        ":cropped_conv",
        ":float_kernels",
        ":inner_product_kernels",
        ":int16_kernels",
        ":kernel_table",
        ":planning",
        ":tensor_maps",
        "//core:transpose",
        "//core/simd:dispatch",
        "//ops:conv_backend",
        "//ops:packing_cache",
        "//ops/cpu/direct",
        "//ops/cpu/fast_conv",
        "//ops/cpu/fast_conv:float_kernels",
    ],
)
