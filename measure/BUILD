load("//bazel:defs.bzl", "strider_library")
load("//bazel:simd.bzl", "strider_simd_library")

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
    deps = [
        "//core:status_macros",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/types:span",
    ],
)

strider_library(
    name = "roofs",
    srcs = [
        "probe.cc",
        "roofs.cc",
    ],
    hdrs = [
        "probe.h",
        "read.h",
        "roofs.h",
    ],
    implementation_deps = [
        ":peak_loops",
        ":read",
        ":tables",
        "//core:arithmetic",
        "//core:status_macros",
        "//core/simd:dispatch",
    ],
    visibility = ["//:internal"],
    deps = [
        ":timing",
        "//core",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/types:span",
    ],
)

strider_library(
    name = "tables",
    hdrs = [
        "peak_loops.h",
        "read.h",
    ],
    visibility = ["//tests/core:__pkg__"],
)

strider_simd_library(
    name = "peak_loops",
    srcs = ["peak_loops.cc"],
    dot_products = True,
    deps = [":tables"],
)

strider_simd_library(
    name = "read",
    srcs = ["read.cc"],
    deps = [":tables"],
)
