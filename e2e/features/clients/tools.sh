#!/usr/bin/env bash
# usage: tools.sh install | TOOL [ARG...]
# Installs, or runs one of, the programs that Google's other clients need: gcloud, whose libraries
# include the Python client; python; node, in the version that the Node client 6 asks for; ruff.
set -euo pipefail

TOOLS=$HOME/.cache/tidings/client-tools
PACKAGES=(google-cloud-sdk=588.0.0 grpcio=1.80.0 nodejs=22.22.3 python=3.12.15 ruff=0.16.9)
NODE6=$(dirname "$(realpath "$0")")/node6
export PATH=$TOOLS/env/bin:$PATH CLOUDSDK_PYTHON=$TOOLS/env/bin/python

die() {
  echo "tools.sh: $*" >&2
  exit 1
}

installed() { [[ $(cat "$TOOLS/installed" 2>/dev/null) == "${PACKAGES[*]}" ]]; }

install_programs() {
  command -v micromamba >/dev/null || die "micromamba is needed: install it and put it on PATH"
  echo "Installing ${PACKAGES[*]}" >&2
  mkdir -p "$TOOLS"
  rm -rf "$TOOLS"/{env,installed}
  micromamba create -qy -p "$TOOLS/env" --override-channels -c conda-forge "${PACKAGES[@]}"
  echo "${PACKAGES[*]}" >"$TOOLS/installed"
}

case ${1-} in
  '') die "usage: tools.sh install | TOOL [ARG...]" ;;
  install)
    installed || install_programs
    cd "$NODE6"
    [[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci
    ;;
  *)
    installed || die "run '$0 install' first"
    exec "$TOOLS/env/bin/$1" "${@:2}"
    ;;
esac
