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
    deps = ["//core/text"],
)

strider_library(
    name = "units",
    srcs = ["units.cc"],
    hdrs = ["units.h"],
)
