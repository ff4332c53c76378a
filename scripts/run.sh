#!/usr/bin/env bash
# usage: run.sh [BROKER-FLAG...]
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

"$ROOT/scripts/build.sh" tidings tidings-broker >&2
exec "$ROOT/scripts/run-with-examples.sh" "$@"
