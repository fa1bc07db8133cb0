load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "zoo",
    srcs = ["zoo.cc"],
    hdrs = ["zoo.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":families",
        "//core",
        "//model",
    ],
)

strider_library(
    name = "families",
    srcs = glob(
        ["*.cc"],
        exclude = ["zoo.cc"],
    ),
    hdrs = [
        "blocks.h",
        "families.h",
        "layers.h",
    ],
    deps = [
        "//model",
        "//model:builder_access",
        "//model/graph",
    ],
)
