"""Has Bazel build the native module and the `strider` command for a wheel."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

from setuptools import Command, Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).parent


def build(target: str, destination: Path, *flags: str) -> None:
    # What pip has put on this path is not for the Python that Bazel runs.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
    subprocess.run(
        ["./bazelw", "build", *flags, target], cwd=ROOT, env=environment, check=True
    )
    destination.parent.mkdir(parents=True, exist_ok=True)
    built = ROOT / "bazel-bin" / target.removeprefix("//").replace(":", "/")
    shutil.copyfile(built, destination)
    destination.chmod(0o755)


class BuildModule(build_ext):  # type: ignore[misc]
    def build_extension(self, extension: Extension) -> None:
        build(
            "//python:strider/_native.so",
            Path(self.get_ext_fullpath(extension.name)),
            f"--repo_env=STRIDER_PYTHON_INCLUDE={sysconfig.get_path('include')}",
        )


class BuildCommand(Command):  # type: ignore[misc]
    """Installs the program itself, so that it starts no Python."""

    def initialize_options(self) -> None:
        self.build_dir = ""

    def finalize_options(self) -> None:
        self.build_dir = self.get_finalized_command("build").build_scripts

    def get_source_files(self) -> list[str]:
        return []

    def run(self) -> None:
        destination = Path(self.build_dir, "strider")
        build("//cli:strider", destination, "--define=strider_link=static")


version = re.search(r'^    version = "(.*)"', (ROOT / "MODULE.bazel").read_text(), re.M)
assert version
setup(
    version=version[1],
    ext_modules=[Extension("strider._native", sources=[])],
    scripts=["strider"],
    cmdclass={"build_ext": BuildModule, "build_scripts": BuildCommand},
)
