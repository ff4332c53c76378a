#!/usr/bin/env bash
# usage: isolated.sh CMD...
# Runs CMD in a new network namespace that has only loopback, so it reaches only what it starts.
set -euo pipefail

if (($# == 0)); then
  echo "usage: isolated.sh CMD..." >&2
  exit 2
fi

namespaces=(--net)
((EUID == 0)) || namespaces+=(--map-root-user)
exec unshare "${namespaces[@]}" sh -c 'ip link set lo up && exec "$@"' sh \
  "$(dirname "$0")/offline.sh" "$@"
