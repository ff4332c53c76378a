# Posts each scan of ../parcels to a web server: the data as the body, the attributes as headers.
apiVersion: pubsub.tidings.dev/v1
kind: Subscription
metadata: {name: notifier, namespace: parcels}
spec:
  topicRef: {name: scans}
  pushConfig:
    pushEndpoint: http://notifier.parcels.svc:8080/scans
    noWrapper: {writeMetadata: true}
