load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "model",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//cli:__pkg__"],
    deps = [
        "//core",
        "//core:atomic_file",
        "//core:cpu",
        "//core:npy",
        "//core:status_macros",
        "//model",
        "//model/onnx",
        "//model/zoo",
        "//profiler",
        "//report:table",
        "//report:terminal_text",
        "//report/profile",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
