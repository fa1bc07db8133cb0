load("//bazel:cuda.bzl", "strider_cuda_kernels", "strider_cuda_library")

package(default_visibility = [
    "//quant:__subpackages__",
    "//tests:__subpackages__",
])

strider_cuda_kernels(
    name = "kernels",
    src = "kernels.cu",
    hdrs = ["kernels.h"],
)

strider_cuda_library(
    name = "int8_conv",
    srcs = ["int8_conv.cc"],
    implementation_deps = [
        ":kernels",
        "//ops:packing_cache",
        "//ops/cuda:cudnn_conv",
        "//quant:qparams_checks",
    ],
    deps = ["//quant:conv_backend"],
)
