# A shop whose billing service runs only while there are orders to bill.
#
#   orders ─▶ billing ─▶ (0 to 5 pods) ─▶ invoices ─▶ ledger
apiVersion: v1
kind: Namespace
metadata:
  name: shop # also the Pub/Sub project
---
apiVersion: pubsub.tidings.dev/v1
kind: Topic
metadata: {name: orders, namespace: shop}
---
apiVersion: pubsub.tidings.dev/v1
kind: Subscription
metadata: {name: billing, namespace: shop}
spec:
  topicRef: {name: orders}
  ackDeadlineSeconds: 30
  autoscale:
    targetRef: {apiVersion: apps/v1, kind: Deployment, name: billing}
    minReplicas: 0
    maxReplicas: 5
    backlogPerReplica: 250
    maxOldestUnackedAge: 30s
    cooldown: 5s # short, to be watched; the default is 5m
---
apiVersion: pubsub.tidings.dev/v1
kind: Topic
metadata: {name: invoices, namespace: shop}
---
apiVersion: pubsub.tidings.dev/v1
kind: Subscription
metadata: {name: ledger, namespace: shop}
spec:
  topicRef: {name: invoices}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: billing, namespace: shop}
spec:
  # No replicas: the operator sets them, and applying this file again must not undo that.
  selector:
    matchLabels: {app: billing}
  template:
    metadata:
      labels: {app: billing}
    spec:
      containers:
        - name: billing
          image: localhost/tidings-example:dev
          args: [/app/subscriber.mjs]
          env:
            - {name: PUBSUB_EMULATOR_HOST, value: "pubsub.tidings.svc:8085"}
            - {name: GOOGLE_CLOUD_PROJECT, value: shop}
            # Keeps Google's client from looking for Google Cloud's metadata server.
            - {name: METADATA_SERVER_DETECTION, value: none}
