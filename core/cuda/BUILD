load("//bazel:cuda.bzl", "strider_cuda_library")
load("//bazel:defs.bzl", "strider_library")

package(default_visibility = ["//:internal"])

exports_files(
    [
        "entry.h",
        "kernel.h",
    ],
    visibility = ["//:internal"],
)

# It needs no toolkit, so that the CPU can share arithmetic with the kernels.
strider_library(
    name = "kernel",
    hdrs = ["kernel.h"],
)

strider_cuda_library(
    name = "runtime",
    srcs = ["runtime.cc"],
    hdrs = ["runtime.h"],
    deps = ["@strider_cuda//:runtime"],
)

strider_cuda_library(
    name = "allocator",
    srcs = ["allocator.cc"],
    hdrs = ["allocator.h"],
    implementation_deps = [":runtime"],
    deps = [
        "//core:hooks",
        "//core:memory",
    ],
)

strider_cuda_library(
    name = "gpu",
    srcs = ["gpu.cc"],
    hdrs = ["gpu.h"],
    implementation_deps = [
        ":allocator",
        ":runtime",
    ],
    deps = [
        ":kernel",
        "//core:context_headers",
    ],
)
