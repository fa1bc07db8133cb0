load("//bazel:defs.bzl", "strider_library")
load("//bazel:simd.bzl", "strider_simd_library")

strider_library(
    name = "cpu",
    srcs = [
        "checks.cc",
        "drivers.cc",
        "loop_nest.cc",
        "product.cc",
    ],
    hdrs = [
        "checks.h",
        "drivers.h",
        "loop_nest.h",
        "product.h",
    ],
    copts = ["-O3"],
    implementation_deps = [
        "//ops/cpu:float_kernels",
        "//ops/cpu:kernel_table",
    ],
    visibility = [
        "//ops/nn:__pkg__",
        "//quant/nn:__pkg__",
    ],
    deps = [
        ":kernel_tables",
        ":kernels",
        "//core",
        "//core:arithmetic",
        "//core:errors",
        "//core:status_macros",
        "//core:transpose",
        "//core/simd:dispatch",
        "//ops",
        "//ops/cpu/gemm:kernel",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

strider_library(
    name = "kernel_tables",
    hdrs = ["kernels.h"],
    visibility = ["//ops/nn:__pkg__"],
    deps = ["//ops/nn:functions"],
)

strider_library(
    name = "pool_axis",
    hdrs = ["pool_axis.h"],
    visibility = [
        "//ops/nn:__pkg__",
        "//quant/nn:__pkg__",
    ],
    deps = [
        ":kernel_tables",
        "//core:arithmetic",
    ],
)

strider_library(
    name = "vectors",
    hdrs = [
        "strided.h",
        "vector_math.h",
    ],
    deps = ["//core/simd"],
)

strider_simd_library(
    name = "kernels",
    srcs = [
        "group_kernels.cc",
        "map_kernels.cc",
        "pool_kernels.cc",
    ],
    deps = [
        ":kernel_tables",
        ":vectors",
    ],
)
