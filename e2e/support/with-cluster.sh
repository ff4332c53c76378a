#!/usr/bin/env bash
# usage: with-cluster.sh NAME NODES CMD...
# Runs CMD, offline, inside a new cluster of NODES nodes, and removes the cluster when CMD ends.
# Clusters with different names can run side by side. The logs stay until the name's next run.
set -euo pipefail

if (($# < 3)); then
  echo "usage: with-cluster.sh NAME NODES CMD..." >&2
  exit 2
fi

support=$(dirname "$(realpath "$0")")
cluster=$support/../cluster/cluster.sh
export CLUSTER_STATE_DIR=$HOME/.cache/tidings/clusters/$1

mkdir -p "$CLUSTER_STATE_DIR"
exec 9>"$CLUSTER_STATE_DIR/lock"
if ! flock --nonblock 9; then
  echo "the cluster \"$1\" is in use; waiting for it" >&2
  flock 9
fi

# The cluster's processes must not inherit the lock: they outlive this script if it is killed.
{
  trap '"$cluster" down' EXIT
  "$cluster" down
  "$cluster" up --nodes "$2" >&2
  "$cluster" exec "$support/offline.sh" "${@:3}" || {
    status=$?
    echo "the cluster's logs are in $CLUSTER_STATE_DIR/cluster-logs" >&2
    exit "$status"
  }
} 9>&-
