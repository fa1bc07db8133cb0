load("//bazel:defs.bzl", "strider_library", "strider_test")
load("//bazel:simd.bzl", "strider_simd_library")

package(default_testonly = True)

strider_test(
    name = "tensor_test",
    deps = [
        "//core:tensor",
        "//core:transpose",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "memory_test",
    deps = [
        "//core:hooks",
        "//core:memory",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "context_test",
    deps = [
        "//core",
        "//core:cpu",
        "//core:hooks",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "device_test",
    copts = ["-O0"],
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

strider_test(
    name = "isa_test",
    deps = [
        "//core",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "files_test",
    deps = [
        "//core/io:atomic_file",
        "//core/io:user_path",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "roofs_test",
    deps = [
        "//core:isa",
        "//core/simd:dispatch",
        "//measure:roofs",
        "//measure:tables",
        "//tests/support:guarded_tensor",
    ],
)

strider_test(
    name = "simd_test",
    deps = [
        ":simd_probe",
        ":simd_probe_table",
        "//core:isa",
        "//core/simd:dispatch",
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
