# The ledger of ../shop.yaml, returned to the snapshot. The seek happens once for each id, however
# often this is applied: to replay again, change the id.
apiVersion: pubsub.tidings.dev/v1
kind: Subscription
metadata: {name: ledger, namespace: shop}
spec:
  topicRef: {name: invoices}
  seek:
    id: audit-1
    snapshotRef: {name: before-audit}
