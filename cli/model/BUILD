load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "model",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//cli:__subpackages__"],
    deps = [
        "//core",
        "//core:atomic_file",
        "//core:cpu",
        "//core:npy",
        "//core:status_macros",
        "//core/roofs",
        "//model",
        "//model/onnx",
        "//model/onnx:data_files",
        "//model/zoo",
        "//profiler",
        "//report:table",
        "//report:terminal_text",
        "//report/html",
        "//report/profile",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
