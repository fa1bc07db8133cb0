load("//bazel:backends.bzl", "BACKEND_DEFINES")
load("//bazel:cuda.bzl", "if_cuda")
load("//bazel:defs.bzl", "base_library", "strider_library")

package(default_visibility = ["//:internal"])

exports_files(
    ["arithmetic.h"],
    visibility = ["//ops/cuda:__pkg__"],
)

# These headers are the public API. The targets below serve Strider's own libraries.
strider_library(
    name = "core",
    hdrs = [
        "backend.h",
        "context.h",
        "device.h",
        "dtype.h",
        "isa.h",
        "isa_enum.h",
        "memory.h",
        "shape.h",
        "tensor.h",
        "workers.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":context",
        ":tensor",
    ],
)

strider_library(
    name = "npy",
    hdrs = ["npy.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":tensor",
        "//core/io:npy",
    ],
)

strider_library(
    name = "npy_declarations",
    hdrs = ["npy.h"],
    visibility = ["//core/io:__pkg__"],
    deps = [":tensor"],
)

strider_library(
    name = "tensor",
    srcs = [
        "dtype.cc",
        "shape.cc",
        "tensor.cc",
        "view_checks.cc",
    ],
    hdrs = [
        "dtype.h",
        "shape.h",
        "tensor.h",
        "view_checks.h",
    ],
    deps = [
        ":device",
        ":memory",
        ":transpose",
    ],
)

strider_library(
    name = "memory",
    srcs = ["memory.cc"],
    hdrs = ["memory.h"],
    deps = [":hooks"],
)

strider_library(
    name = "context",
    srcs = [
        "backend_state.cc",
        "context.cc",
    ],
    hdrs = [
        "backend_state.h",
        "context.h",
        "timer.h",
    ],
    implementation_deps = [
        ":float_mode",
        ":thread_pool",
    ] + if_cuda(["//core/cuda:gpu"]),
    local_defines = BACKEND_DEFINES,
    deps = [
        ":backend",
        ":cpu",
        ":device",
        ":hooks",
        ":isa",
        ":memory",
        ":tensor",
        ":workers",
    ],
)

# For a backend's state, on which :context depends.
strider_library(
    name = "context_headers",
    hdrs = [
        "backend_state.h",
        "context.h",
        "timer.h",
    ],
    visibility = [":__subpackages__"],
    deps = [
        ":backend",
        ":device",
        ":isa",
        ":memory",
        ":tensor",
        ":workers",
    ],
)

strider_library(
    name = "transfer",
    hdrs = ["transfer.h"],
    deps = [
        ":context",
        ":tensor",
    ],
)

strider_library(
    name = "float_mode",
    hdrs = ["float_mode.h"],
    visibility = ["//visibility:private"],
)

strider_library(
    name = "thread_pool",
    srcs = ["thread_pool.cc"],
    hdrs = ["thread_pool.h"],
    implementation_deps = [":cpu"],
    linkopts = ["-pthread"],
    deps = [":workers"],
)

strider_library(
    name = "workers",
    hdrs = ["workers.h"],
)

strider_library(
    name = "isa",
    srcs = ["isa.cc"],
    hdrs = [
        "isa.h",
        "isa_enum.h",
    ],
    local_defines = select({
        "//bazel:x86_emulated": ["STRIDER_SIMD_EMULATED"],
        "//conditions:default": [],
    }),
)

strider_library(
    name = "cpu",
    srcs = [
        "cgroup.cc",
        "cpu.cc",
        "cpu_name.cc",
    ],
    hdrs = [
        "cgroup.h",
        "cpu.h",
        "cpu_name.h",
    ],
)

strider_library(
    name = "hooks",
    srcs = ["hooks.cc"],
    hdrs = ["hooks.h"],
    deps = [":device"],
)

strider_library(
    name = "device",
    hdrs = ["device.h"],
)

strider_library(
    name = "backend",
    srcs = ["backend.cc"],
    hdrs = ["backend.h"],
    implementation_deps = [":all_backends"],
    local_defines = select({
        "//bazel:with_xnnpack": ["STRIDER_LINKS_XNNPACK=true"],
        "//conditions:default": ["STRIDER_LINKS_XNNPACK=false"],
    }) + select({
        "//bazel:with_cuda": ["STRIDER_LINKS_CUDA=true"],
        "//conditions:default": ["STRIDER_LINKS_CUDA=false"],
    }),
)

# :backend defines its function.
strider_library(
    name = "all_backends",
    hdrs = [
        "all_backends.h",
        "backend.h",
    ],
)

strider_library(
    name = "transpose",
    srcs = ["transpose.cc"],
    hdrs = ["transpose.h"],
    copts = ["-O3"],
)

# Every strider_library, binary and test has these without asking.
base_library(
    name = "base",
    hdrs = [
        "arithmetic.h",
        "errors.h",
        "status_macros.h",
    ],
)
