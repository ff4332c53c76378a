# values.schema.json describes each value.

# Tidings has no TLS and no authentication, so any pod that reaches it can read, publish and
# delete everything. The chart installs only once you accept that by setting this to true.
insecure: false

region: local
logLevel: info
clusterDomain: cluster.local

image:
  repository: localhost/tidings
  tag: "" # the chart's appVersion
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

crds:
  install: true

# Set the three ids to null where the platform assigns them, as OpenShift does.
podSecurityContext:
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532

broker:
  replicas: 3
  spread: preferred # or required
  shards: 4
  stopDelaySeconds: 3
  quorumWaitSeconds: 120
  soleSurvivor: "" # CLUSTER_ID/NODE_ID; read docs/install.md first
  push:
    deny: [] # CIDRs, besides link-local and cloud metadata addresses
    allow: [] # CIDRs; the narrowest range decides
    maxWindow: 3000
    caConfigMap: "" # its ca.crt is trusted besides the system's authorities
  storage:
    size: 10Gi
    className: "" # the cluster's default
  resources:
    requests: {cpu: 250m, memory: 512Mi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}

operator:
  replicas: 2
  spread: preferred # or required
  scaleTargets:
    - apiGroups: ["*"]
      resources: ["*/scale"]
  resources:
    requests: {cpu: 50m, memory: 64Mi}
  nodeSelector: {}
  # An operator has no volume, so it need not wait the usual five minutes for its node.
  tolerations:
    - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
    - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
  affinity: {}
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}
