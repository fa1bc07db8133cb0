load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "compare",
    srcs = ["compare.cc"],
    hdrs = ["compare.h"],
    visibility = ["//cli:__pkg__"],
    deps = [
        "//cli:output",
        "//cli/model",
        "//core:status_macros",
        "//report/compare",
        "//report/compare:text",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
