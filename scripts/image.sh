#!/usr/bin/env bash
# usage: [BASE_IMAGE=NAME] image.sh [TAG]
# Builds the Containerfile with buildah. Without BASE_IMAGE, the base is bootstrapped from the
# Debian mirror that this machine uses, so no image registry is needed.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
cd "$ROOT"

(($# <= 1)) || die "usage: ./dev image [TAG]"
version=$(sed -n 's/^appVersion: //p' charts/tidings/Chart.yaml)
tag=${1:-localhost/tidings:$version}
base=${BASE_IMAGE:-localhost/tidings-base:bookworm}

scripts/install-packages.sh image
if [[ -z ${BASE_IMAGE-} ]] && ! buildah inspect --type image "$base" &>/dev/null; then
  ((EUID == 0)) || die "making a base image needs root; or pull one, with" \
    "BASE_IMAGE=debian:bookworm-slim ./dev image"
  e2e/cluster/cluster.sh base-image "$base"
fi

ccache_dir=${CCACHE_DIR:-$HOME/.cache/ccache}
mkdir -p "$ccache_dir"
# The build shares this machine's compiler cache, and trusts the proxies that this machine trusts.
local_cas=/usr/local/share/ca-certificates
buildah build --layers --network host \
  --volume "$ccache_dir:/root/.cache/ccache" --volume "$local_cas:$local_cas:ro" \
  --build-arg BASE_IMAGE="$base" --tag "$tag" .
echo "Built $tag. Push it with: buildah push $tag REGISTRY/tidings:$version"
