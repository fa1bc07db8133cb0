load("//bazel:defs.bzl", "strider_library")
load("//bazel:simd.bzl", "strider_amx_library", "strider_simd_library")

package(default_visibility = ["//quant:__subpackages__"])

strider_library(
    name = "kernel_tables",
    hdrs = ["kernels.h"],
    deps = [
        "//core/simd",
        "//ops/cpu/direct:kernels",
        "//ops/cpu/fast_conv:kernels",
    ],
)

strider_library(
    name = "kernel_parts",
    hdrs = [
        "byte_rounder.h",
        "convert_bytes.h",
        "dequantize.h",
        "divider.h",
        "int8_math.h",
        "integer_slider.h",
        "requantize.h",
    ],
    deps = [
        ":kernel_tables",
        "//core/simd",
        "//ops/cpu/direct:kernel_parts",
        "//ops/cpu/gemm",
    ],
)

strider_simd_library(
    name = "quantize_kernels",
    srcs = ["quantize_kernels.cc"],
    deps = [
        ":kernel_parts",
        ":kernel_tables",
    ],
)

strider_simd_library(
    name = "int8_kernels",
    srcs = ["int8_kernels.cc"],
    dot_products = True,
    deps = [
        ":kernel_parts",
        ":kernel_tables",
        "//ops/cpu/direct:kernel_parts",
        "//ops/cpu/gemm",
    ],
)

strider_amx_library(
    name = "amx_kernels",
    srcs = ["amx_kernels.cc"],
    deps = [
        ":kernel_parts",
        ":kernel_tables",
        "//ops/cpu/gemm:amx",
    ],
)

strider_simd_library(
    name = "fast_conv_kernels",
    srcs = ["fast_conv_kernels.cc"],
    dot_products = True,
    deps = [
        ":kernel_parts",
        ":kernel_tables",
        "//ops/cpu/fast_conv:kernel_parts",
    ],
)

strider_library(
    name = "int8_weights",
    srcs = ["int8_weights.cc"],
    hdrs = ["int8_weights.h"],
    copts = ["-O3"],
    implementation_deps = [
        "//ops/cpu:planning",
        "//quant:qparams_checks",
    ],
    deps = [
        "//core",
        "//ops:conv_geometry",
        "//quant:qparams",
    ],
)

strider_library(
    name = "int8_forms",
    srcs = [
        "int8_forms.cc",
        "saturation.cc",
    ],
    hdrs = [
        "int8_forms.h",
        "saturation.h",
    ],
    copts = ["-O3"],
    deps = [
        ":amx_kernels",
        ":fast_conv_kernels",
        ":int8_kernels",
        ":int8_weights",
        ":kernel_tables",
        "//core",
        "//core/simd:dispatch",
        "//ops:packing_cache",
        "//ops/cpu/direct",
        "//ops/cpu/fast_conv",
        "//quant:qparams_checks",
    ],
)

strider_library(
    name = "native_conv",
    srcs = ["native_conv.cc"],
    deps = [
        ":int8_forms",
        ":int8_kernels",
        "//core/simd:dispatch",
        "//ops/cpu:cropped_conv",
        "//ops/cpu:planning",
        "//ops/cpu/direct",
        "//ops/cpu/fast_conv",
        "//quant:conv_backend",
        "//quant:qparams_checks",
    ],
)
