load("//bazel:defs.bzl", "strider_library")

package(default_visibility = [
    "//benchmarks:__subpackages__",
    "//cli:__subpackages__",
    "//report:__subpackages__",
    "//tests:__subpackages__",
])

strider_library(
    name = "table",
    srcs = [
        "document.cc",
        "render_csv.cc",
        "render_markdown.cc",
        "render_text.cc",
        "table.cc",
    ],
    hdrs = [
        "document.h",
        "table.h",
    ],
    deps = [
        ":spreadsheet_text",
        "//core:errors",
        "//core/text",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

strider_library(
    name = "spreadsheet_text",
    hdrs = ["spreadsheet_text.h"],
)

strider_library(
    name = "units",
    srcs = ["units.cc"],
    hdrs = ["units.h"],
    deps = ["@abseil-cpp//absl/strings:str_format"],
)
