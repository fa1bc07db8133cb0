load("@rules_shell//shell:sh_test.bzl", "sh_test")

sh_test(
    name = "bazelw_test",
    srcs = ["bazelw_test.sh"],
    data = [
        "//:.bazelversion",
        "//:bazelw",
        "//:tools/cache.sh",
        "//:tools/install.sh",
    ],
)

sh_test(
    name = "kernel_symbols_test",
    srcs = ["kernel_symbols_test.sh"],
    data = ["//bazel:check_kernel_symbols.sh"],
)

sh_test(
    name = "lint_cache_test",
    srcs = ["lint_cache_test.py"],
    data = ["//:tools/lint_cache.py"],
)

sh_test(
    name = "odr_test",
    srcs = ["odr_test.sh"],
    data = ["//:tools/check_odr.py"],
)
