# shellcheck shell=bash
# Sourced by the commands of ./dev.

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")

die() {
  echo "dev: $*" >&2
  exit 1
}

# Prints what the local cluster lacks on this machine, or nothing if it can run.
cluster_obstacle() {
  if ((EUID != 0)); then
    echo "root"
  elif ! command -v micromamba >/dev/null; then
    echo "micromamba on PATH, to install Kubernetes from conda-forge"
  elif ! unshare --net --mount --pid --fork true 2>/dev/null; then
    echo "the right to make namespaces, which an unprivileged container lacks"
  fi
}

# Likewise for a network of the tests' own, which keeps Google's clients on this machine.
isolation_obstacle() {
  "$ROOT/e2e/support/isolated.sh" true 2>/dev/null ||
    echo "the right to make namespaces, which an unprivileged container lacks"
}

# Likewise for gcloud, the Python client and the Node client 6.
clients_obstacle() {
  command -v micromamba >/dev/null || echo "micromamba on PATH, to install them from conda-forge"
}

# isolated CMD...: runs CMD in such a network, or says why it cannot.
isolated() {
  local obstacle
  "$ROOT/scripts/install-packages.sh" isolation
  obstacle=$(isolation_obstacle)
  [[ -z $obstacle ]] || die "this runs in a network of its own, which needs $obstacle"
  "$ROOT/e2e/support/isolated.sh" "$@"
}

install_cluster() { "$ROOT/e2e/cluster/cluster.sh" install; }

install_clients() { "$ROOT/e2e/features/clients/tools.sh" install; }

install_node_modules() {
  local installed=$ROOT/e2e/node_modules/.package-lock.json
  "$ROOT/scripts/install-packages.sh" node
  [[ $installed -nt $ROOT/e2e/package-lock.json ]] || (cd "$ROOT/e2e" && npm ci)
}

# with_images NAME CMD...: runs CMD in a new cluster that has the images of this build.
with_images() {
  "$ROOT/e2e/support/with-cluster.sh" "$1" 1 "$ROOT/e2e/support/with-images.sh" "${@:2}"
}
