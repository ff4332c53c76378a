#!/usr/bin/env bash
# usage: faults.sh [--minutes N] [--seed S]
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
cd "$ROOT"

[[ ${TIDINGS_BROKER-} ]] || scripts/build.sh tidings-broker
install_node_modules
isolated node e2e/faults/run.mjs "$@"
