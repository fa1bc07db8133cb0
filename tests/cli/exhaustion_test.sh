#!/bin/bash
# Every command with a full disk, a closed pipe, and too little memory.

root=$PWD
mkdir "$TEST_TMPDIR/work" && cd "$TEST_TMPDIR/work" || exit
PATH=$root/cli:$root/benchmarks:$PATH
cp "$root"/tests/model/quantized/{float.onnx,images.npy} "$root/tests/cli/data/profile_v1.json" .
failures=0

conv="conv --shape 1,32,24,24,32,3,3,1,1,1,1 --threads 1 --benchmark_min_time=0"
observe="strider observe images.npy --threads 1"
profile="strider profile float.onnx --threads 1"
quantize="strider quantize float.onnx --data images.npy --runs 0 --threads 1"
run="strider run std_conv_3x3 -i images.npy --threads 1"
compare="strider compare profile_v1.json profile_v1.json"
# Each of these both prints and writes the file `out`.
printing_writers=("$observe --observer histogram --save out" "$quantize -o out"
  "$quantize -o /dev/null --report out" "$conv --csv out")
writers=("${printing_writers[@]}" "$profile -o out" "$run -o out")
printers=("$observe" "$profile" "$quantize -o /dev/null" "$compare" "$conv" "strider list"
  "strider --help" "strider --version" "conv --help")

fail() {
  echo "FAILED: $*"
  ((++failures))
}

# try SETUP COMMAND: sets $code, and $said to its standard error.
try() {
  tried="$1; $2"
  said=$(bash -c "exec >/dev/null; $1; exec $2" 2>&1)
  code=$?
}

# The command that was tried has failed, with one line that matches $1.
expect_refusal() {
  local wanted=1
  [[ $tried != *"strider compare"* ]] || wanted=2
  [[ $code == "$wanted" && $said =~ $1 && $said != *$'\n'* ]] ||
    fail "$tried: exit $code, '$said'"
}

for command in "${printers[@]}"; do
  try "exec >/dev/full" "$command"
  expect_refusal "cannot write to standard output"
done

for command in "${writers[@]}"; do
  echo old >out
  before=$(ls -A)
  try "ulimit -f 0" "$command"
  expect_refusal "cannot write out: File too large"
  [[ $(<out) == old && $(ls -A) == "$before" ]] || fail "$tried: changed the folder"
  try : "${command/% out/ /dev/full}"
  expect_refusal "cannot write /dev/full: No space left"
done

trace_refusal="cannot write traces/.*too large"
[[ $1 != --no-tracing ]] || trace_refusal="compiled out"
for command in "$profile --runs 1 --trace traces" "$conv --profile --profile-folder traces"; do
  try "ulimit -f 1" "$command"
  expect_refusal "$trace_refusal"
  [[ -z $(ls -A traces) ]] || fail "$tried: left a file"
done

# Descriptor 9 is a pipe whose reader has gone.
exec 9> >(:)
wait $!
for command in "${printers[@]}"; do
  try "exec >&9" "$command"
  [[ $code == 141 && -z $said ]] || fail "$tried: exit $code, '$said'"
done
# The last only has a note for standard error.
for command in "${printing_writers[@]}" "$profile --runs 1 -o out"; do
  rm -f out
  try "exec >&9 2>&9" "$command"
  [[ -s out ]] || fail "$tried: lost its file"
done

# The least address space, in KiB, in which program $1 starts at all.
least_memory() {
  local low=0 high=$((1 << 24)) middle
  while ((high - low > 64)); do
    ((middle = (low + high) / 2))
    try "ulimit -c 0 -v $middle" "$1 --help" 2>/dev/null
    if ((code == 0)); then high=$middle; else low=$middle; fi
  done
  echo "$high"
}
declare -A least=([strider]=$(least_memory strider) [conv]=$(least_memory conv))

# Each command gets more and more memory, until it has enough.
refusals=
strider profile densenet121 -i 1x3x32x32 -t --runs 1 --warmup 0 --patience 0 -o dense.json
big="-i 1x3x256x256 -t --runs 1 --warmup 0 --patience 0"
for command in "strider profile densenet121 --view all --format json --threads 1 -o out" \
  "strider profile std_conv_3x3 $big --threads 1 -o out" \
  "strider compare dense.json dense.json" "$observe --bins 65536" "$quantize -o out" \
  "$conv --batch 8 --csv out"; do
  echo old >out
  before=$(ls -A)
  for ((extra = 64; extra < 1 << 20; extra += extra / 4)); do
    try "ulimit -v $((least[${command%% *}] + extra))" "$command"
    ((code != 0)) || break
    expect_refusal "out of memory"
    refusals+=$said$'\n'
    [[ $(<out) == old && $(ls -A) == "$before" ]] || fail "$tried: changed the folder"
  done
  ((code == 0)) || fail "$command: never had enough memory"
done
for kind in "strider: out of memory" "strider: .*cannot allocate" "conv: .*cannot allocate"; do
  grep -q "$kind" <<<"$refusals" || fail "no limit led to '$kind'"
done

# Each thread's stack takes address space.
for command in "$observe" "$profile" "$quantize -o out" "$run -o out" "$conv"; do
  try "ulimit -v $((least[${command%% *}] + 20000))" "${command/--threads 1/--threads 1000}"
  expect_refusal "cannot start thread"
done

((failures == 0))
