filegroup(
    name = "python",
    srcs = glob(["*.py"]),
    visibility = ["//tests/python:__pkg__"],
)
