load("//bazel:defs.bzl", "strider_library")
load("//bazel:simd.bzl", "strider_simd_library")

package(default_visibility = ["//benchmarks:__pkg__"])

strider_library(
    name = "read_table",
    hdrs = ["read.h"],
)

strider_simd_library(
    name = "read",
    srcs = ["read.cc"],
    deps = [":read_table"],
)
