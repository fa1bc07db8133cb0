load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "operators",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//model:__subpackages__",
        "//tests/fuzz:__pkg__",
    ],
    deps = [
        "//core",
        "//core:arithmetic",
        "//core:status_macros",
        "//model/graph",
        "//model/program",
        "//ops:conv_options",
        "//ops/nn",
        "//ops/nn:functions",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/types:span",
    ],
)
