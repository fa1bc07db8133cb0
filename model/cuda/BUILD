load("//bazel:cuda.bzl", "if_cuda", "strider_cuda_library")
load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "lowering",
    srcs = if_cuda(
        ["lowering.cc"],
        otherwise = ["no_lowering.cc"],
    ),
    hdrs = ["lowering.h"],
    implementation_deps = if_cuda([":operators"]),
    visibility = ["//model/runtime:__pkg__"],
    deps = [
        "//core:status_macros",
        "//model/analysis",
        "//model/passes",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
    ],
)

strider_cuda_library(
    name = "operators",
    srcs = [
        "operators.cc",
        "products.cc",
    ],
    hdrs = [
        "operators.h",
        "products.h",
    ],
    deps = [
        "//core:status_macros",
        "//core:transfer",
        "//core:transpose",
        "//model/graph",
        "//model/operators",
        "//ops",
        "//ops/cuda:map",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/types:span",
    ],
)
