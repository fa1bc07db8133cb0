package_group(
    name = "internal",
    packages = ["//..."],
)

exports_files(
    ["MODULE.bazel"],
    visibility = ["//cli:__pkg__"],
)

exports_files(
    [
        ".bazelversion",
        "bazelw",
        "tools/cache.sh",
        "tools/check_odr.py",
        "tools/install.sh",
        "tools/lint_cache.py",
    ],
    visibility = ["//tests/tools:__pkg__"],
)

filegroup(
    name = "pages",
    srcs = glob([
        "*.md",
        "docs/*.md",
    ]),
    visibility = ["//tests/docs:__pkg__"],
)
