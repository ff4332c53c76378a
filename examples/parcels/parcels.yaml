# A parcel service. Each scan has its parcel's number as its ordering key.
#
#   scans ─▶ tracking ─(5 failures)─▶ failed-scans ─▶ undeliverable
#         └▶ customs
apiVersion: v1
kind: Namespace
metadata: {name: parcels}
---
apiVersion: pubsub.tidings.dev/v1
kind: Topic
metadata: {name: scans, namespace: parcels}
spec:
  messageRetentionDuration: 1d # any subscription can seek back this far
---
# A parcel's scans arrive in order. One that keeps failing is moved aside, and the rest go on.
apiVersion: pubsub.tidings.dev/v1
kind: Subscription
metadata: {name: tracking, namespace: parcels}
spec:
  topicRef: {name: scans}
  enableMessageOrdering: true
  retryPolicy: {minimumBackoff: 0.1s, maximumBackoff: 1m}
  deadLetterPolicy:
    deadLetterTopicRef: {name: failed-scans}
    maxDeliveryAttempts: 5
---
# Only parcels from abroad, and none is declared twice.
apiVersion: pubsub.tidings.dev/v1
kind: Subscription
metadata: {name: customs, namespace: parcels}
spec:
  topicRef: {name: scans}
  filter: attributes.origin = "abroad"
  enableExactlyOnceDelivery: true
---
apiVersion: pubsub.tidings.dev/v1
kind: Topic
metadata: {name: failed-scans, namespace: parcels}
---
# A topic keeps nothing without a subscription. Once the fault is mended:
#   tidings redrive parcels/undeliverable --to scans
apiVersion: pubsub.tidings.dev/v1
kind: Subscription
metadata: {name: undeliverable, namespace: parcels}
spec:
  topicRef: {name: failed-scans}
  enableMessageOrdering: true
