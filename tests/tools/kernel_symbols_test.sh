#!/usr/bin/env bash
# check_kernel_symbols.sh on objects with and without the faults it looks for.
set -euo pipefail
check=$PWD/bazel/check_kernel_symbols.sh
cd "$TEST_TMPDIR"

check_source() {
  g++ -x c++ -c -o kernel.o - <<<"$1"
  "$check" avx512 kernel.o 2>complaint
}
refuses() {
  if check_source "$2" || ! grep -F "$1" complaint; then
    echo "did not find $1 in: $2"
    exit 1
  fi
}

inline='inline int Least() { return 1; }'
caller='int Kernel() { return Least(); }'
check_source "namespace strider::avx512 { $inline $caller }"
refuses 'W Least()' "$inline namespace strider::avx512 { $caller }"
refuses 'avx2::Least()' "namespace strider::avx2 { $inline $caller }"
refuses _GLOBAL__sub_I_ 'namespace strider::avx512 { int Least(); int least = Least(); }'
