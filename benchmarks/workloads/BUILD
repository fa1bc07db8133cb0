load("//bazel:defs.bzl", "strider_library")
load("//bazel:embed.bzl", "embed_text")

package(default_visibility = ["//visibility:private"])

strider_library(
    name = "workloads",
    srcs = [
        "layer.cc",
        "workload.cc",
    ],
    hdrs = [
        "layer.h",
        "workload.h",
    ],
    visibility = [
        "//benchmarks:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":built_in",
        ":csv",
        "//core:errors",
        "//core:status_macros",
        "//core:tensor",
        "//ops:conv_options",
        "@abseil-cpp//absl/algorithm:container",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

strider_library(
    name = "csv",
    srcs = ["csv.cc"],
    hdrs = ["csv.h"],
    deps = ["@abseil-cpp//absl/strings"],
)

strider_library(
    name = "built_in",
    hdrs = ["built_in.inc"],
)

filegroup(
    name = "files",
    srcs = glob(["*.csv"]),
    visibility = ["//tests/fuzz:__pkg__"],
)

embed_text(
    name = "embed",
    srcs = [":files"],
    out = "built_in.inc",
)
