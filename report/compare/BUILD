load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "compare",
    srcs = [
        "compare.cc",
        "files.cc",
    ],
    hdrs = ["compare.h"],
    implementation_deps = [":parts"],
    visibility = ["//visibility:public"],
    deps = ["//model"],
)

strider_library(
    name = "parts",
    srcs = [
        "judge.cc",
        "matching.cc",
        "profile_file.cc",
    ],
    hdrs = [
        "compare.h",
        "parts.h",
    ],
    deps = [
        "//core/io:json_input",
        "//model",
        "@nlohmann_json//:json",
    ],
)

strider_library(
    name = "text",
    srcs = ["text.cc"],
    hdrs = ["text.h"],
    visibility = [
        "//cli:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":compare",
        "//report:table",
        "//report:units",
    ],
)
