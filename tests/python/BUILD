load("@rules_shell//shell:sh_test.bzl", "sh_test")

[
    sh_test(
        name = file.removesuffix(".py"),
        srcs = ["//python:python.sh"],
        args = [
            "-m pytest -q -p no:cacheprovider",
            "$(location %s)" % file,
        ],
        data = [
            "conftest.py",
            "models.py",
            file,
            "//examples/python",
            "//python:package",
            "//tests/model:fixtures",
        ],
        # Only where the tracer is compiled in does the package have all of its parts.
        target_compatible_with = select({
            "//profiler:tracing_compiled_out": ["@platforms//:incompatible"],
            "//conditions:default": [],
        }),
    )
    for file in glob(["*_test.py"])
]
