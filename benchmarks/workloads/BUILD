load("//bazel:defs.bzl", "strider_library")
load("//bazel:embed.bzl", "embed_text")

package(default_visibility = ["//visibility:private"])

strider_library(
    name = "workloads",
    srcs = [
        "layer.cc",
        "random_layers.cc",
        "workload.cc",
    ],
    hdrs = [
        "layer.h",
        "random_layers.h",
        "workload.h",
    ],
    visibility = [
        "//benchmarks:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":built_in",
        "//core:tensor",
        "//core/io:csv",
        "//ops",
        "//ops:conv_options",
    ],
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
