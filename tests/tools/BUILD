# Debian has no rules_shell, so these are Bazel 7's own sh_test.

# buildifier: disable=native-sh-test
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

# buildifier: disable=native-sh-test
sh_test(
    name = "kernel_symbols_test",
    srcs = ["kernel_symbols_test.sh"],
    data = ["//bazel:check_kernel_symbols.sh"],
)

# buildifier: disable=native-sh-test
sh_test(
    name = "lint_cache_test",
    srcs = ["lint_cache_test.py"],
    data = ["//:tools/lint_cache.py"],
)

# buildifier: disable=native-sh-test
sh_test(
    name = "odr_test",
    srcs = ["odr_test.sh"],
    data = ["//:tools/check_odr.py"],
)
