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
        "//report:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core:errors",
        "//model",
        "//report:table",
        "//report:units",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
        "@abseil-cpp//absl/types:span",
        "@nlohmann_json//:json",
    ],
)
