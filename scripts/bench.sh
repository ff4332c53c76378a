#!/usr/bin/env bash
# usage: bench.sh [speed | features] [TIDINGS-BENCH-FLAG...] | failover | scale-up
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
cd "$ROOT"

speed() {
  [[ $* == *--brokers* ]] || set -- --brokers 1,3 "$@"
  scripts/build.sh tidings-broker tidings-bench
  isolated build/bin/tidings-bench --broker build/bin/tidings-broker "$@"
}

features() {
  scripts/build.sh tidings
  speed --features --cli build/bin/tidings "$@"
}

failover() {
  scripts/build.sh tidings-broker
  install_node_modules
  isolated node e2e/bench/failover.mjs
}

scale-up() {
  local obstacle
  echo
  obstacle=$(cluster_obstacle)
  if [[ $obstacle ]]; then
    echo "Skipped the time to scale up: the local cluster needs $obstacle."
    return
  fi
  scripts/build.sh tidings-broker tidings-operator
  install_node_modules
  install_cluster
  with_images bench node e2e/kubernetes/scale-up.bench.mjs
}

case ${1-} in
  speed | features) "$@" ;;
  failover | scale-up)
    (($# == 1)) || die "\"bench $1\" takes no flags"
    "$1"
    ;;
  '' | -*)
    speed "$@"
    [[ $* == *--rate* ]] || features "$@"
    failover
    scale-up
    ;;
  *) die "there is no benchmark \"$1\"; choose from: speed features failover scale-up" ;;
esac
