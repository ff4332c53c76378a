#!/usr/bin/env bash
# usage: test.sh [STAGE...]
# Runs every stage even after one fails, and ends with a summary.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
cd "$ROOT"

STAGES=(lint unit broker replication operator kubernetes tidy)
NODE_TEST=(node --test --test-reporter=spec)
summary=()
failed=0

# check NAME CMD...
check() {
  local start=$SECONDS verdict=ok
  printf '\n== %s\n' "$1"
  "${@:2}" || verdict=FAILED failed=1
  summary+=("$(printf '%-8s %-14s %4d s' "$verdict" "$1" $((SECONDS - start)))")
}

# skip NAME REASON
skip() {
  [[ -z ${CI-} ]] || die "cannot run \"$1\": $2. With CI set, nothing is skipped"
  summary+=("$(printf '%-8s %-14s %s' SKIPPED "$1" "$2")")
}

# cluster_check NAME CMD...: a check that needs the local cluster or its tools.
cluster_check() {
  local obstacle
  obstacle=$(cluster_obstacle)
  if [[ -z $obstacle ]]; then
    install_cluster
    check "$@"
  else
    skip "$1" "the local cluster needs $obstacle"
  fi
}

# isolated_check NAME CMD...: a check that runs in a network of its own.
isolated_check() {
  local obstacle
  scripts/install-packages.sh isolation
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
  cluster_check "helm lint" scripts/lint.sh helm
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
  cluster_check operator e2e/support/with-cluster.sh operator 0 \
    "${NODE_TEST[@]}" --test-concurrency=1 e2e/operator/*.test.mjs
}

stage_kubernetes() {
  scripts/build.sh tidings-broker tidings-operator
  install_node_modules
  cluster_check kubernetes e2e/support/with-cluster.sh kubernetes 3 e2e/support/with-images.sh \
    "${NODE_TEST[@]}" --test-concurrency=1 e2e/kubernetes/*.test.mjs
}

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
for stage; do "stage_$stage"; done

printf '\n== summary\n'
printf '%s\n' "${summary[@]}"
((failed == 0))
