#!/usr/bin/env bash
# usage: install-packages.sh GROUP...
# Installs the Debian packages of each group that are missing. With none missing it needs no root.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

BACKPORTS=bookworm-backports # Debian 12's own libraft lacks raft_step

packages_of() {
  case $1 in
    build)
      echo ca-certificates ccache cmake g++ mold ninja-build pkg-config \
        protobuf-compiler protobuf-compiler-grpc \
        libabsl-dev libboost-dev libcivetweb-dev libcli11-dev libcpprest-dev libcurl4-openssl-dev \
        libgmock-dev libgrpc++-dev libgtest-dev libprotobuf-dev librapidcheck-dev libre2-dev \
        libroaring-dev librocksdb-dev libspdlog-dev libssl-dev libxxhash-dev libyaml-cpp-dev \
        libsimdjson-dev libyaml-dev nlohmann-json3-dev prometheus-cpp-dev zlib1g-dev \
        {libraft-dev,libraft0}/"$BACKPORTS"
      ;;
    runtime)
      echo libabsl20220623 libcpprest2.10 libgrpc++1.51 libgrpc29 libprometheus-cpp-core1.0 \
        libprotobuf32 libre2-9 libroaring0 librocksdb7.8 libspdlog1.10 libssl3 libxxhash0 \
        ca-certificates libcurl4 libsimdjson14 libyaml-0-2 libyaml-cpp0.7 zlib1g libraft0/"$BACKPORTS"
      ;;
    # Debian's npm would displace a Node.js from elsewhere, which brings its own.
    node) command -v npm >/dev/null || echo npm ;;
    isolation) echo iproute2 ;;
    e2e) echo curl openssl ;;
    fuzz) echo clang-16 libclang-rt-16-dev ;;
    lint) echo clang-format-16 git shellcheck ;;
    tidy) echo clang-tidy-16 ;;
    image) echo buildah ca-certificates debootstrap runc ;;
    *) die "there is no package group \"$1\"" ;;
  esac
}

is_installed() {
  local state
  state=$(dpkg-query -Wf '${db:Status-Status} ${Version}\n' "${1%/*}" 2>/dev/null) || return
  [[ $state == installed\ * && ($1 != */$BACKPORTS || $state == *~bpo*) ]]
}

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

apt_get() {
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -o DPkg::Lock::Timeout=600 -o Dpkg::Use-Pty=0 "$@"
}

# shellcheck disable=SC2016 # apt's own template syntax
mirror_of() { apt-get indextargets --format '$(REPO_URI)' "Codename: $1" | sed -n 1p; }

enable_backports() {
  local mirror
  [[ -z $(mirror_of "$BACKPORTS") ]] || return 0
  mirror=$(mirror_of bookworm)
  [[ $mirror ]] || die "apt's sources name no mirror of Debian 12 (bookworm)"
  echo "deb $mirror $BACKPORTS main" |
    as_root tee /etc/apt/sources.list.d/tidings-backports.list >/dev/null
  apt_get update
}

missing=()
for group; do
  packages=$(packages_of "$group")
  for package in $packages; do
    is_installed "$package" || missing+=("$package")
  done
done
((${#missing[@]})) || exit 0

grep -qx VERSION_CODENAME=bookworm /etc/os-release ||
  die "packages are installed only on Debian 12; elsewhere, build with CMake" \
    "(see docs/contributing.md). Missing: ${missing[*]}"
((EUID == 0)) || command -v sudo >/dev/null ||
  die "packages are missing and there is no sudo; as root, run: $0 $*"

echo "Installing ${missing[*]}" >&2
apt_get update
if [[ ${missing[*]} == */$BACKPORTS* ]]; then enable_backports; fi
apt_get install --no-install-recommends --no-remove "${missing[@]}" >/dev/null
