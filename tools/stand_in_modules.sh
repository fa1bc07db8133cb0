# shellcheck shell=bash
# Stands in for the Bazel Central Registry, which a build machine may not reach.

# stand_in_module FOLDER NAME [SOURCE]: makes the module FOLDER/NAME of the files in SOURCE, or of
# none, and prints the flag that selects it.
stand_in_module() {
  local other folder=$1/$2
  mkdir -p "$folder"
  [[ -z ${3-} ]] || cp -r "$3/." "$folder"
  echo "module(name = '$2')" >"$folder/MODULE.bazel"
  for other in bazel_skylib platforms rules_cc rules_license; do
    [[ $other == "$2" ]] || echo "bazel_dep(name = '$other')" >>"$folder/MODULE.bazel"
  done
  [[ $2 != platforms ]] ||
    echo "use_repo(use_extension('//host:extension.bzl', 'host_platform'), 'host_platform')" \
      >>"$folder/MODULE.bazel"
  echo "--override_module=$2=$folder"
}
