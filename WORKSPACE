workspace(name = "strider")

load("//third_party:aarch64_toolchain.bzl", "aarch64_toolchain")
load("//third_party:onednn.bzl", "onednn_repository")
load("//third_party:python.bzl", "nanobind", "python_environment", "python_headers")
load("//third_party:repositories.bzl", "strider_repositories")

strider_repositories()

aarch64_toolchain(name = "aarch64_toolchain")

onednn_repository(name = "onednn")

python_headers(name = "python_headers")

nanobind(
    name = "nanobind",
    version = "3.1.0",
)

python_environment(
    name = "python_environment",
    requirements = "//python:requirements.txt",
)
