#!/usr/bin/env bash
# usage: test.sh [STAGE...]
# Runs every stage even after one fails, and ends with a summary.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
cd "$ROOT"

STAGES=(lint unit features replication kubernetes operator broker cli fuzz tidy)
# These mostly wait, as the kubernetes stage does, so it goes on in the background while they run.
BESIDE_KUBERNETES=(operator broker cli)
NODE_TEST=(node --test --test-reporter=spec)
summary=()
failed=0
background_pid=

# record NAME STATUS SECONDS
record() {
  local verdict=ok
  (($2 == 0)) || verdict=FAILED failed=1
  summary+=("$(printf '%-8s %-14s %4d s' "$verdict" "$1" "$3")")
}

# check NAME CMD...
check() {
  local start=$SECONDS status=0
  printf '\n== %s\n' "$1"
  "${@:2}" || status=$?
  record "$1" "$status" $((SECONDS - start))
}

# background_check NAME CMD...: starts a check whose output waits for finish_background_check.
background_check() {
  background_name=$1
  background_dir=$(mktemp -d)
  printf '\n== %s: started in the background, writing to %s\n' "$1" "$background_dir/output"
  set -m # gives it a process group, so that all of it can be stopped
  (
    start=$SECONDS status=0
    "${@:2}" || status=$?
    echo "$status" $((SECONDS - start)) >"$background_dir/result"
  ) </dev/null &>"$background_dir/output" &
  set +m
  background_pid=$!
  trap 'kill -- "-$background_pid"; rm -r "$background_dir"' EXIT
}

finish_background_check() {
  local status seconds
  [[ $background_pid ]] || return 0
  printf '\n== %s\n' "$background_name"
  tail --lines=+1 --follow --pid="$background_pid" "$background_dir/output"
  read -r status seconds <"$background_dir/result"
  record "$background_name" "$status" "$seconds"
  trap - EXIT
  rm -r "$background_dir"
  background_pid=
}

# skip NAME REASON
skip() {
  [[ -z ${CI-} ]] || die "cannot run \"$1\": $2. With CI set, nothing is skipped"
  summary+=("$(printf '%-8s %-14s %s' SKIPPED "$1" "$2")")
}

# with_cluster CHECK NAME CMD...: a check that needs the local cluster or its tools.
with_cluster() {
  local obstacle
  obstacle=$(cluster_obstacle)
  if [[ -z $obstacle ]]; then
    install_cluster
    "$@"
  else
    skip "$2" "the local cluster needs $obstacle"
  fi
}

# with_clients CHECK NAME CMD...: a check that needs the tools of e2e/features/clients.
with_clients() {
  local obstacle
  obstacle=$(clients_obstacle)
  if [[ -z $obstacle ]]; then
    install_clients
    "$@"
  else
    skip "$2" "its tools need $obstacle"
  fi
}

# isolated_check NAME CMD...: a check that runs in a network of its own.
isolated_check() {
  local obstacle
  scripts/install-packages.sh e2e isolation
  obstacle=$(isolation_obstacle)
  if [[ -z $obstacle ]]; then
    check "$1" e2e/support/isolated.sh "${@:2}"
  else
    skip "$1" "it needs $obstacle"
  fi
}

stage_lint() {
  local linter
  scripts/install-packages.sh lint
  install_node_modules
  for linter in clang-format shellcheck prettier eslint tsc; do
    check "$linter" scripts/lint.sh "$linter"
  done
  with_clients check ruff scripts/lint.sh ruff
  with_cluster check "helm lint" scripts/lint.sh helm
}

stage_unit() {
  scripts/build.sh
  check unit ctest --test-dir build --output-on-failure --no-tests=error --parallel "$(nproc)"
}

stage_broker() {
  scripts/build.sh
  install_node_modules
  isolated_check broker "${NODE_TEST[@]}" e2e/broker/*.test.mjs
}

stage_features() {
  scripts/build.sh
  install_node_modules
  with_clients isolated_check features "${NODE_TEST[@]}" --test-concurrency=2 \
    e2e/features/*.test.mjs
}

stage_cli() {
  scripts/build.sh
  install_node_modules
  isolated_check cli "${NODE_TEST[@]}" e2e/cli/*.test.mjs
}

stage_replication() {
  scripts/build.sh tidings-broker
  install_node_modules
  isolated_check replication "${NODE_TEST[@]}" --test-concurrency=2 \
    e2e/{faults,replication,support}/*.test.mjs
  isolated_check faults node e2e/faults/run.mjs --minutes 0.3
}

stage_operator() {
  scripts/build.sh tidings-broker tidings-operator
  install_node_modules
  with_cluster check operator e2e/support/with-cluster.sh operator 0 \
    "${NODE_TEST[@]}" --test-concurrency=1 e2e/operator/*.test.mjs
}

stage_kubernetes() {
  scripts/build.sh # all of it, so that no stage beside it relinks a program that it packs
  install_node_modules
  with_cluster background_check kubernetes \
    e2e/support/with-cluster.sh kubernetes 3 e2e/support/with-images.sh \
    "${NODE_TEST[@]}" --test-concurrency=1 e2e/kubernetes/*.test.mjs
}

stage_fuzz() { check fuzz scripts/fuzz.sh 3; }

stage_tidy() {
  scripts/build.sh
  scripts/install-packages.sh tidy
  check clang-tidy node scripts/clang-tidy.mjs
}

(($#)) || set -- "${STAGES[@]}"
for stage; do
  declare -F "stage_$stage" >/dev/null ||
    die "there is no test stage \"$stage\"; choose from: ${STAGES[*]}"
done
for stage; do
  [[ " ${BESIDE_KUBERNETES[*]} " == *" $stage "* ]] || finish_background_check
  "stage_$stage"
done
finish_background_check

printf '\n== summary, after %d s\n' "$SECONDS"
printf '%s\n' "${summary[@]}"
((failed == 0))
