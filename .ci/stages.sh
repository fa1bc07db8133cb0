# shellcheck shell=bash
# The stages of .ci/run and .ci/full, and the loop that runs and counts them.
# bazelw and tools/lint install whatever a stage needs.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
# shellcheck source=tools/install.sh
source tools/install.sh

# bazel_on COMMAND "PATTERNS" FLAG...; $TARGETS replaces the patterns.
bazel_on() {
  local patterns
  read -ra patterns <<<"${TARGETS:-$2}"
  ./bazelw "$1" --keep_going --color=no --curses=no --show_progress_rate_limit=30 \
    "${@:3}" -- "${patterns[@]}"
}

# Every folder of tests but those of the programs, so a new library needs no entry.
libraries=
for folder in tests/*/; do
  case $folder in
    tests/benchmarks/ | tests/cli/ | tests/docs/ | tests/python/ | tests/support/ | tests/tools/) ;;
    *) libraries+=" //$folder..." ;;
  esac
done
kernels="//tests/core/... //tests/ops/... //tests/quant/... //tests/observers/..."
kernels+=" //tests/benchmarks:shapes_test"

stage_lint() { tools/lint; }
stage_odr() {
  debian_install git python3 &&
    git ls-files -z --cached --others --exclude-standard '*.cc' '*.cu' '*.h' |
    xargs -0 tools/check_odr.py
}
stage_tests() { bazel_on test //...; }
stage_kernel_symbols() { bazel_on build //... --config=check_kernels; }
stage_backends() { bazel_on test //... --config=xnnpack --config=cuda --config=onednn; }
# What compiles most slowly is left to asan_files.
stage_asan() {
  bazel_on test "$libraries -//tests/report/..." --config=asan \
    --build_tests_only --test_tag_filters=-protobuf
}
# The tests that divide work among threads, or share something between them.
stage_tsan() {
  bazel_on test //tests/... --config=tsan --build_tests_only --test_tag_filters=threads
}

stage_emulate_x86() { bazel_on test "$kernels" --config=emulate_x86; }
stage_aarch64() { bazel_on test "$kernels" --config=aarch64 --config=check_kernels; }
stage_xnnpack() { bazel_on test //... --config=xnnpack; }
stage_cuda() { bazel_on test //... --config=cuda; }
# NVIDIA's installers put CUPTI in extras/, with headers that are otherwise the runtime's.
stage_cupti_in_extras() {
  local home=${CUDA_HOME:-${CUDA_PATH:-/usr/local/cuda}} copy=$cache/cuda-with-extras
  rm -rf "$copy" && mkdir -p "$copy/extras/CUPTI/include" && ln -s "$home"/{bin,lib*} "$copy" &&
    cp -rs "$home/include/." "$copy/include" || return
  [[ ! -d $home/extras/CUPTI ]] || cp -rs "$home/extras/CUPTI" "$copy/extras"
  find "$copy/include" -maxdepth 1 \( -name 'cupti*' -o -name 'generated_*' -o -name 'Open*' \
    -o -name cuda_stdint.h \) -exec mv -t "$copy/extras/CUPTI/include" {} +
  bazel_on build //profiler/cuda/... --config=cuda --repo_env=CUDA_HOME="$copy"
}
stage_onednn() { bazel_on test //... --config=onednn; }
# The default build, with an empty folder in place of each optional library.
stage_hidden() {
  local name empty=$cache/empty-repository flags=()
  mkdir -p "$empty" && touch "$empty/WORKSPACE"
  for name in strider_cuda xnnpack pthreadpool onednn; do
    flags+=("--override_repository=$name=$empty")
  done
  bazel_on test //... "${flags[@]}"
}
stage_asan_files() { bazel_on test "//tests/model/... //tests/report/..." --config=asan; }
stage_asan_backends() {
  bazel_on test "//tests/backends/... //tests/cuda/..." --config=asan --config=xnnpack \
    --config=cuda --build_tests_only --test_tag_filters=-protobuf
}
stage_large_tensors() { bazel_on test //tests/robustness:large_tensors_test; }
stage_public_api() { tools/check_public_api; }
stage_embed() { tools/check_embedding; }
stage_bazel9() { tools/check_bazel9; }
stage_traces() {
  ./bazelw build //benchmarks:conv //cli:strider && rm -rf logs/traces &&
    bazel-bin/benchmarks/conv --workload tiny --profile --profile-folder logs/traces &&
    bazel-bin/cli/strider profile resnet18 --runs 3 --patience 0 --trace logs/traces &&
    python_with tools/trace-requirements.txt tools/check_trace.py logs/traces
}
stage_no_avx() { tools/check_no_avx; }
stage_pages() { debian_install chromium && ./bazelw build //cli:strider && tools/check_html.py; }
outside=tools/outside-requirements.txt
openvino=tools/openvino-requirements.txt
stage_node_cases() {
  ./bazelw build //cli:strider && python_with $outside tools/check_node_cases.py --require-list
}
stage_random_graphs() {
  ./bazelw build //cli:strider && python_with $outside tools/check_random_graphs.py --count 3000
}
stage_quantized_graphs() {
  ./bazelw build //cli:strider && python_with "$outside $openvino" tools/check_quantized_graphs.py
}
stage_python() {
  local own=tools/networks/requirements
  tools/check_python "$(python_with "$outside $own.txt $own-no-deps.txt" \
    -c 'import sys; print(sys.executable)')"
}
# Runs only when named: it installs PyTorch, and downloads trained weights.
stage_networks() {
  local own=tools/networks/requirements
  ./bazelw build //cli:strider &&
    python_with "$outside $own.txt $own-no-deps.txt" tools/check_networks.py
}
# Likewise.
stage_cuda_networks() {
  local own=tools/networks/requirements
  ./bazelw build --config=cuda //tests/cuda:strider &&
    python_with "$outside $own.txt $own-no-deps.txt" tools/check_cuda_networks.py \
      --strider bazel-bin/tests/cuda/strider
}
# Likewise. It prints the table of docs/quantizing-models.md.
stage_accuracy() {
  local own=tools/networks/requirements
  ./bazelw build //cli:strider &&
    python_with "$outside $openvino tools/accuracy/requirements.txt $own.txt $own-no-deps.txt" \
      tools/check_quantization.py
}
# Likewise. It redraws the README's chart, and wants an idle machine.
stage_race() {
  local own=tools/networks/requirements
  python_with "$outside $openvino tools/race/requirements.txt $own.txt $own-no-deps.txt" \
    tools/race_peers.py --chart docs/speed.svg
}
stage_notrace() { bazel_on test "//tests/profiler/... //tests/ops:conv2d_test" --config=notrace; }
stage_clang() { debian_install clang && bazel_on test "$libraries" --config=clang; }
# The code that only these builds compile.
stage_lint_foreign() {
  tools/lint --config=emulate_x86 tests/core/simd_probe.cc &&
    tools/lint --config=aarch64 tests/core/simd_probe.cc core/isa.cc
}

# Runs every stage named, even after a failure. Each test target counts once for
# each stage that runs it; a stage without tests, or that breaks otherwise, as one.
run_stages() {
  local stage log start status good bad passed=0 failed=0 summary=()
  for stage; do
    declare -F "stage_$stage" >/dev/null ||
      die "no stage $stage; there are: $(compgen -A function stage_ | cut -c7- | xargs)"
  done
  mkdir -p logs
  for stage; do
    echo "=== $stage"
    log=logs/$stage.log start=$SECONDS
    "stage_$stage" 2>&1 | tee "$log"
    status=${PIPESTATUS[0]}
    good=$(grep -Ec '^//\S+ +(\(.*cached\) +)?PASSED' "$log")
    bad=$(grep -Ec '^//\S+ +(\(.*cached\) +)?(FAILED|TIMEOUT|NO STATUS)' "$log")
    ((status != 0 || good > 0)) || good=1
    ((status == 0 || bad > 0)) || bad=1
    ((passed += good, failed += bad))
    summary+=("$stage took $((SECONDS - start)) s with $bad of $((good + bad)) failing")
  done
  printf '%s\n' "===" "${summary[@]}" "$passed passed, $failed failed"
  ((failed == 0))
}
