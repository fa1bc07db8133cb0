load("//bazel:cuda.bzl", "strider_cuda_kernels", "strider_cuda_library")

package(default_visibility = [
    "//model/cuda:__pkg__",
    "//ops:__subpackages__",
    "//quant:__subpackages__",
    "//tests:__subpackages__",
])

strider_cuda_kernels(
    name = "kernels",
    src = "kernels.cu",
    hdrs = glob(["*_kernel.h"]),
    other_hdrs = [
        "//core:arithmetic.h",
        "//ops/nn/cpu:pool_axis.h",
        "//ops/nn:functions.h",
        "//ops/nn:unary_op.h",
    ],
    deps = [
        "//ops/nn:functions",
        "//ops/nn/cpu:kernel_tables",
    ],
)

strider_cuda_library(
    name = "map",
    srcs = ["map.cc"],
    hdrs = ["map.h"],
    deps = [
        ":kernels",
        "//core",
        "//core/cuda:gpu",
    ],
)

strider_cuda_library(
    name = "float_math",
    hdrs = ["float_math.h"],
    deps = [
        "//core/cuda:gpu",
        "//ops:conv_options",
    ],
)

strider_cuda_library(
    name = "cudnn_conv",
    srcs = [
        "cudnn_conv.cc",
        "descriptors.cc",
    ],
    hdrs = [
        "cudnn_conv.h",
        "descriptors.h",
        "per_gpu.h",
    ],
    deps = [
        "//core",
        "//core/cuda:gpu",
        "//core/cuda:runtime",
        "//ops:conv_geometry",
        "//ops:conv_options",
        "@strider_cuda//:cudnn",
    ],
)

strider_cuda_library(
    name = "float_conv",
    srcs = ["float_conv.cc"],
    implementation_deps = [
        ":cudnn_conv",
        ":float_math",
        ":map",
        "//ops:packing_cache",
    ],
    deps = ["//ops:conv_backend"],
)
