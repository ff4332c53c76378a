# Keeps all that the ledger has not yet acknowledged, and all that is published from now on.
apiVersion: pubsub.tidings.dev/v1
kind: Snapshot
metadata: {name: before-audit, namespace: shop}
spec:
  subscriptionRef: {name: ledger}
