#!/usr/bin/env bash
# The observers' benchmark runs, and says what any warning of a debug build means.
set -euo pipefail
output=$(benchmarks/observers --benchmark_filter='^MinMax' --benchmark_min_time=0.001 2>&1)
grep -q '^MinMax' <<<"$output"
grep -q "'built as DEBUG' is about the system's Google Benchmark" <<<"$output"
