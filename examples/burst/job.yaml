# Publishes 1,000 orders each time it is created: kubectl create -f examples/burst/
apiVersion: batch/v1
kind: Job
metadata: {generateName: burst-, namespace: shop}
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: 600
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: publisher
          image: localhost/tidings-example:dev
          args: [/app/publisher.mjs, "1000"]
          env:
            - {name: PUBSUB_EMULATOR_HOST, value: "pubsub.tidings.svc:8085"}
            - {name: GOOGLE_CLOUD_PROJECT, value: shop}
            - {name: METADATA_SERVER_DETECTION, value: none}
