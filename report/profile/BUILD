load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "profile",
    srcs = [
        "csv.cc",
        "fields.cc",
        "for_people.cc",
        "json.cc",
    ],
    hdrs = [
        "fields.h",
        "report.h",
    ],
    visibility = [
        "//cli:__subpackages__",
        "//python:__pkg__",
        "//report:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//model",
        "//report:table",
        "//report:units",
        "@nlohmann_json//:json",
    ],
)
