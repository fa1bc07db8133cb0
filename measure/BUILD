load("//bazel:defs.bzl", "strider_library")
load("//bazel:simd.bzl", "strider_amx_library", "strider_simd_library")

package(default_visibility = ["//visibility:private"])

strider_library(
    name = "timing",
    srcs = [
        "statistics.cc",
        "turns.cc",
    ],
    hdrs = [
        "statistics.h",
        "stopwatch.h",
        "turns.h",
    ],
    visibility = ["//:internal"],
)

strider_library(
    name = "roofs",
    srcs = [
        "probe.cc",
        "roofs.cc",
    ],
    hdrs = [
        "loops.h",
        "probe.h",
        "roofs.h",
    ],
    implementation_deps = [
        ":amx_loop",
        ":peak_loops",
        ":read",
        ":tables",
        "//core/simd:dispatch",
    ],
    visibility = ["//:internal"],
    deps = [
        ":timing",
        "//core",
    ],
)

strider_library(
    name = "tables",
    hdrs = ["loops.h"],
    visibility = ["//tests/core:__pkg__"],
)

strider_simd_library(
    name = "peak_loops",
    srcs = ["peak_loops.cc"],
    dot_products = True,
    deps = [":tables"],
)

strider_amx_library(
    name = "amx_loop",
    srcs = ["amx_loop.cc"],
    deps = [":tables"],
)

strider_simd_library(
    name = "read",
    srcs = ["read.cc"],
    deps = [":tables"],
)

strider_library(
    name = "run_queue",
    srcs = ["run_queue.cc"],
    hdrs = ["run_queue.h"],
    visibility = [
        "//model:__subpackages__",
        "//tests:__subpackages__",
    ],
)
