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
    srcs = [
        "classic.cc",
        "densenet.cc",
        "mobilenet.cc",
        "resnet.cc",
        "synthetic.cc",
    ],
    hdrs = ["families.h"],
    deps = ["//model"],
)
