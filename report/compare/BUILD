load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "compare",
    srcs = [
        "compare.cc",
        "files.cc",
    ],
    hdrs = ["compare.h"],
    implementation_deps = [
        ":parts",
        "//core:errors",
        "//core:status_macros",
        "@abseil-cpp//absl/strings",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//model",
        "@abseil-cpp//absl/status:statusor",
    ],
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
        "judge.h",
        "matching.h",
        "profile_file.h",
    ],
    deps = [
        "//core:errors",
        "//core/io:json_input",
        "//model",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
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
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)
