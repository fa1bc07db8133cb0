# shellcheck shell=bash
# The results of builds, tests and lint that all of a user's checkouts share.
# See docs/building.md. Source tools/install.sh first.

# shellcheck disable=SC2154 # install.sh sets $cache.
results=$cache/results

# replace_file FILE TEXT: whoever reads it meanwhile sees the old text or the new.
replace_file() {
  [[ -f $1 && $(<"$1") == "$2" ]] || { echo "$2" >"$1.$$" && mv "$1.$$" "$1"; }
}

# Bazel sees neither the compiler nor the libraries that it links from the system.
# So this writes the time to $results/upgraded whenever a package has another
# version than before. A new package does not count: configs install theirs late.
note_upgrades() {
  local known=$results/versions now compiler=${CC:-gcc}
  now=$(
    echo "CC=$compiler $("$compiler" --version 2>/dev/null | head -n 1)"
    ! has dpkg-query || dpkg-query -Wf '${binary:Package} ${Version}\n'
  )
  touch "$known"
  if [[ $(sort -u "$known" - <<<"$now" | cut -d ' ' -f 1 | uniq -d) ]]; then
    say "the system was upgraded, so everything will be built again"
    replace_file "$results/upgraded" "$EPOCHREALTIME"
  else
    now=$(sort -u "$known" - <<<"$now")
  fi
  replace_file "$known" "$now"
}

# write_cache_flags FILE: a bazelrc, so that the user's own can override it.
write_cache_flags() {
  local processor flags=("--disk_cache=$results/bazel")
  mkdir -p "$results"
  note_upgrades
  if [[ -f $results/upgraded ]]; then
    flags+=(--{,host_}"action_env=STRIDER_UPGRADED=$(<"$results/upgraded")")
  fi
  # Tests run every instruction set that they find.
  processor=$(sha256sum <<<"$(awk '/^(flags|Features)/ { print; exit }' /proc/cpuinfo)")
  flags+=("--test_env=STRIDER_PROCESSOR=${processor::8}")
  replace_file "$1" "# Written by bazelw."$'\n'"build ${flags[*]@Q}" ||
    say "cannot write $1, so this build may not use the cache"
}

# Once an hour, removes the least recently used results beyond the limit, and
# the output folders of checkouts that are gone. Bazel's own collector waits for
# an idle server, which CI never has.
trim_cache() {
  local limit=${STRIDER_CACHE_MB:-20000} marker
  [[ $limit =~ ^[0-9]+$ ]] || die "STRIDER_CACHE_MB is '$limit', but must be a whole number"
  [[ ! $(find "$results" -maxdepth 1 -name trimmed -mmin -60) ]] || return 0
  touch "$results/trimmed"
  # Another build may remove a file as it is listed.
  { find "$results" -mindepth 2 -type f -printf '%T@ %k %P\n' || true; } | sort -rn |
    awk -v limit="$limit" '(used += $2) > limit * 1000 { print $3 }' |
    (cd "$results" && xargs -r rm -f)
  for marker in "$cache"/bazel-*/share/bazel/*/DO_NOT_BUILD_HERE; do
    [[ -s $marker && ! -e $(<"$marker") ]] || continue
    { chmod -R u+w "${marker%/*}" && rm -rf "${marker%/*}"; } || true
  done
}
