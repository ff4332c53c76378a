#!/usr/bin/env bash
# usage: fuzz.sh [SECONDS] [TARGET...]
# Runs the libFuzzer targets of fuzz/ under ASan and UBSan, each for SECONDS (60). What they learn
# stays in build/fuzzing/corpus/, and an input that fails is saved in build/fuzzing/failures/.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
cd "$ROOT"

BUILD=build/fuzzing

seconds=60
if [[ ${1-} =~ ^[0-9]+$ ]]; then
  seconds=$((10#$1))
  shift
fi
((seconds > 0)) || die "SECONDS must be at least 1"

mapfile -t known < <(basename -s _fuzz.cc fuzz/*_fuzz.cc)
(($#)) || set -- "${known[@]}"
for target; do
  [[ -e fuzz/${target}_fuzz.cc ]] ||
    die "there is no fuzz target \"$target\"; the targets are: ${known[*]}"
done

# Each line of fuzz/TARGET.seeds is one input, with printf's escapes.
plant_seeds() {
  local line count=0
  mkdir -p "$BUILD/corpus/$1"
  [[ -e fuzz/$1.seeds ]] || return 0
  while IFS= read -r line; do
    count=$((count + 1))
    printf %b "$line" >"$BUILD/corpus/$1/seed-$count"
  done <"fuzz/$1.seeds"
}

run() {
  local log=$BUILD/$1.log
  plant_seeds "$1"
  if ! UBSAN_OPTIONS=print_stacktrace=1 "$BUILD/bin/$1_fuzz" -max_total_time="$seconds" \
    -timeout=20 -artifact_prefix="$BUILD/failures/$1-" "$BUILD/corpus/$1" &>"$log"; then
    grep -v '^#[0-9]' "$log" >&2
    die "$1 failed; to repeat it, run $BUILD/bin/$1_fuzz on the file named above"
  fi
  echo "$1: $(grep '^Done ' "$log")"
}

scripts/install-packages.sh build node fuzz
[[ -e $BUILD/build.ninja ]] || cmake --preset fuzz --log-level=WARNING >/dev/null
ninja -C "$BUILD" "${@/%/_fuzz}"
mkdir -p "$BUILD/failures"
ASAN_SYMBOLIZER_PATH=$(command -v llvm-symbolizer-16 || command -v addr2line)
export ASAN_SYMBOLIZER_PATH
for target; do run "$target"; done
