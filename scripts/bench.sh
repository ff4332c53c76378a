#!/usr/bin/env bash
# usage: bench.sh [TIDINGS-BENCH-FLAG...]
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
cd "$ROOT"

scripts/build.sh tidings-broker tidings-operator tidings-bench
scripts/install-packages.sh isolation
obstacle=$(isolation_obstacle)
[[ -z $obstacle ]] || die "the benchmark runs in a network of its own, which needs $obstacle"
e2e/support/isolated.sh build/bin/tidings-bench --broker build/bin/tidings-broker "$@"

echo
obstacle=$(cluster_obstacle)
if [[ $obstacle ]]; then
  echo "Skipped the time to scale up: the local cluster needs $obstacle."
  exit
fi
install_node_modules
install_cluster
with_images bench node e2e/kubernetes/scale-up.bench.mjs
