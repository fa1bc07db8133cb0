#!/usr/bin/env bash
# usage: bash strider_gpu_check.run [FOLDER]
#
# Runs Strider's GPU tests and benchmarks, and keeps their logs and traces in
# FOLDER, by default gpu_check_results. Exits with 0 if all pass, 1 if any
# fails, and 2 if none could run. tools/gpu_check appends the programs.
set -uo pipefail

give_up() {
  echo "gpu_check: $*. Nothing was run." >&2
  exit 2
}

[[ ${1:-} != -* ]] || exec sed -n '2,6s/^# \?//p' "$0"
results=$(realpath -m "${1:-gpu_check_results}")
bin=$(mktemp -d) || give_up "cannot make a temporary folder"
trap 'rm -rf "$bin"' EXIT
last_line=$(grep -anm1 '^exit ' "$0" | cut -d: -f1)
tail -n "+$((last_line + 1))" "$0" | tar -C "$bin" -xz || give_up "cannot unpack $0"

# A toolkit's libraries, or else those that came with pip's PyTorch or JAX.
cuda=${CUDA_HOME:-${CUDA_PATH:-/usr/local/cuda}}
wheels=$(python3 -c 'import nvidia; print(list(nvidia.__path__)[0])' 2>/dev/null)
LD_LIBRARY_PATH=$bin/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
for folder in {"${CUDNN_HOME:-$cuda}","$cuda"{,/extras/CUPTI}}/lib{64,} ${wheels:+"$wheels"/*/lib}; do
  [[ ! -d $folder ]] || LD_LIBRARY_PATH+=:$folder
done
export LD_LIBRARY_PATH

missing=$(ldd "$bin/strider" 2>&1 | awk '/=> not found/ {print $1}' | xargs)
[[ -z $missing ]] || give_up "cannot find $missing; set CUDA_HOME or LD_LIBRARY_PATH"
why=$("$bin/strider" profile conv_1x1 -d 0 2>&1 >/dev/null) || give_up "${why#strider: -d 0: }"
mkdir -p "$results" || give_up "cannot create $results"

passed=0 failed=()
# check NAME PROGRAM ARGUMENT...
check() {
  echo "=== $1"
  if "$bin/$2" "${@:3}" 2>&1 | tee "$results/$1.log"; then
    ((++passed))
  else
    failed+=("$1")
  fi
}

check tests gpu_suite --gtest_filter='-*/native:*/xnnpack'
check regnet conv --backend cuda --workload regnet --profile --profile-folder "$results"
check resnext101 conv --backend cuda --workload resnext101 --post add_relu --layout nchw
check int8 conv --backend cuda --workload common --dtype int8 --post relu
check observers observers --tag all --benchmark_filter=/cuda --benchmark_min_time=0.05
check models strider profile torchvision -d 0 -t --runs 20
check resnet18 strider profile resnet18 -d 0 --trace "$results"

echo "=== $passed passed, ${#failed[@]} failed${failed[*]:+: ${failed[*]}}. The logs are in $results"
exit $((${#failed[@]} > 0))
