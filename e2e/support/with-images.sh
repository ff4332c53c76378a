#!/usr/bin/env bash
# usage: with-images.sh CMD...
# In a running cluster: packs build/bin and the example application as images, loads them into the
# nodes, and runs CMD. Packing takes seconds where building the Containerfiles takes minutes.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")

load() {
  "$root/e2e/cluster/cluster.sh" pack-image "$@"
  "$root/e2e/cluster/cluster.sh" load-image "$1"
}

broker=${TIDINGS_BROKER:-$root/build/bin/tidings-broker}
load localhost/tidings:e2e "$broker:/usr/local/bin/tidings-broker" "$root/build/bin/tidings-operator"

# Node finds its libraries relative to itself, so it keeps its path.
node=$(command -v node)
files=("$node:$node" "$root"/examples/app:/app)
modules=$(cd "$root/e2e" && npm ls --omit=dev --all --parseable)
while read -r module; do
  [[ $module != */node_modules/* ]] || files+=("$module:/${module#"$root/e2e/"}")
done <<<"$modules"
load localhost/tidings-example:dev "${files[@]}"

exec "$@"
