load("//bazel:defs.bzl", "strider_library", "strider_test")
load("//bazel:simd.bzl", "strider_simd_library")

package(default_testonly = True)

strider_test(
    name = "core_test",
    srcs = [
        "files_test.cc",
        "isa_test.cc",
        "memory_test.cc",
        "roofs_test.cc",
        "simd_test.cc",
        "tensor_test.cc",
    ],
    deps = [
        ":simd_probe",
        ":simd_probe_table",
        "//core",
        "//core:hooks",
        "//core:isa",
        "//core:memory",
        "//core:tensor",
        "//core:transpose",
        "//core/io:atomic_file",
        "//core/io:user_path",
        "//core/simd:dispatch",
        "//measure:roofs",
        "//measure:tables",
        "//tests/support:guarded_tensor",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "context_test",
    tags = ["threads"],
    deps = [
        "//core",
        "//core:cpu",
        "//core:hooks",
        "//core:thread_pool",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "device_test",
    deps = [
        "//core",
        "//core:npy",
        "//model",
        "//observers",
        "//ops/nn",
        "//quant",
        "//tests/support:status_matchers",
    ],
)

strider_library(
    name = "simd_probe_table",
    hdrs = ["simd_probe.h"],
    deps = [
        "//core:isa",
        "//core/simd",
    ],
)

strider_simd_library(
    name = "simd_probe",
    srcs = ["simd_probe.cc"],
    dot_products = True,
    deps = [":simd_probe_table"],
)
