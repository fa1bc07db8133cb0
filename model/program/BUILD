load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "program",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//cli:__subpackages__",
        "//model:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core:status_macros",
        "//model/graph",
        "//ops:conv_options",
        "//ops/nn",
        "//ops/nn:functions",
        "//quant",
        "//quant/nn",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/types:span",
    ],
)
