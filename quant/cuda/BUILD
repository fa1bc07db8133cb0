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
    hdrs = ["int8_conv.h"],
    implementation_deps = [
        ":kernels",
        "//core:errors",
        "//core:status_macros",
        "//ops:packing_cache",
        "//ops/cuda:cudnn_conv",
        "//quant:qparams_checks",
        "@abseil-cpp//absl/strings",
    ],
    deps = [
        "//quant:conv_backend",
        "@abseil-cpp//absl/status:statusor",
    ],
)
