apiVersion: v2
name: tidings
description: Google Cloud Pub/Sub for your own cluster, with subscribers that scale on their backlog
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
keywords: [pubsub, messaging, autoscaling]
