package_group(
    name = "internal",
    packages = ["//..."],
)

exports_files(
    [
        ".bazelversion",
        "bazelw",
        "tools/install.sh",
    ],
    visibility = ["//tests/tools:__pkg__"],
)
