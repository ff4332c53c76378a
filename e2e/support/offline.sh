#!/usr/bin/env bash
# usage: offline.sh CMD...
# Runs CMD with settings that keep Google's clients from probing a metadata server or calling home.
set -euo pipefail

unset {http,https,grpc,all,no}_proxy {HTTP,HTTPS,GRPC,ALL,NO}_PROXY
export METADATA_SERVER_DETECTION=none NO_GCE_CHECK=true CHECKPOINT_DISABLE=1
export CLOUDSDK_CORE_CHECK_GCE_METADATA=false CLOUDSDK_CORE_DISABLE_USAGE_REPORTING=true
export CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK=true

CLOUDSDK_CONFIG=$(mktemp -d) # hides the user's own gcloud login
export CLOUDSDK_CONFIG
trap 'rm -rf "$CLOUDSDK_CONFIG"' EXIT
"$@"
