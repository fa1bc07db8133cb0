#!/usr/bin/env bash
# Python, with the strider package as it is built and those of requirements.txt.
set -euo pipefail
root=$PWD # Bazel starts it among its runfiles.
cd "${BUILD_WORKING_DIRECTORY:-.}"
PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$root/python \
  exec "$root/../python_environment/python" "$@"
