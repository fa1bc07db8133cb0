package_group(
    name = "internal",
    packages = ["//..."],
)
