#!/usr/bin/env bash
# usage: demo.sh
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
cd "$ROOT"

(($# == 0)) || die "demo takes no arguments"
obstacle=$(cluster_obstacle)
[[ -z $obstacle ]] || die "the demo starts a local Kubernetes cluster, which needs $obstacle." \
  "For a broker with no cluster, use ./dev run"

scripts/build.sh tidings-broker tidings-operator
install_node_modules
install_cluster
echo
echo "Starting a throw-away Kubernetes cluster of three zones. Ctrl-C removes it at any time."
e2e/support/with-cluster.sh demo 3 e2e/support/with-images.sh node e2e/demo/demo.mjs
echo "The cluster is gone. docs/install.md shows how to do the same on yours."
