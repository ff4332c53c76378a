#!/usr/bin/env bash
# usage: run-with-examples.sh [BROKER-FLAG...]
# Becomes the broker, so that signals and the exit status are the broker's own. Once that serves,
# the examples are applied to it.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

BIN=$ROOT/build/bin
EXAMPLES=$(realpath --relative-base=. "$ROOT/examples")

# address_in LOG-LINE FIELD: where this machine reaches a port that the broker listens on.
address_in() {
  local address=${1#*\""$2"\":\"}
  address=${address%%\"*}
  address=${address/#0.0.0.0:/127.0.0.1:}
  echo "${address/#\[::\]:/[::1]:}"
}

# introduce API METRICS
introduce() {
  "$BIN/tidings" apply --endpoint "$1" -f "$EXAMPLES" -f "$EXAMPLES/parcels" ||
    echo "dev: the examples were not applied" >&2
  cat <<END

Tidings serves gRPC and REST on $1, until Ctrl-C. In another terminal, try:

  export PATH=$(printf %q "$BIN"):\$PATH PUBSUB_EMULATOR_HOST=$(printf %q "$1")
  tidings publish shop/orders 'one teapot'
  tidings get -n shop
  curl -s $(printf %q "http://$2/metrics") | grep num_unacked_messages
  tidings pull shop/billing
  tidings top
  tidings --help

END
}

# The addresses come from the broker's own log, so the examples never go to another broker that
# holds the port. Ctrl-C reaches this too, which must outlive the broker to pass on its last lines.
relay_log() {
  local line
  trap '' INT TERM
  while IFS= read -r line; do
    printf '%s\n' "$line" >&2
    if [[ $line == *'"message":"serving"'* ]]; then
      introduce "$(address_in "$line" listen)" "$(address_in "$line" metrics_listen)" </dev/null &
      exec cat >&2
    fi
  done
}

if [[ $* =~ --log-level[=\ ](warning|error) ]]; then
  echo "dev: at this log level the examples are not applied; use: tidings apply -f $EXAMPLES" >&2
fi
exec "${TIDINGS_BROKER:-$BIN/tidings-broker}" "$@" 2> >(relay_log)
