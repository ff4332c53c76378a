#!/usr/bin/env bash
# usage: build.sh [TARGET...]
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
cd "$ROOT"

scripts/install-packages.sh build node
[[ build/build.ninja -nt CMakePresets.json ]] || cmake --preset dev --log-level=WARNING
ninja -C build "$@"
