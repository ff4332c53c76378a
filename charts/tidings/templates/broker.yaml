{{- $broker := dict "root" . "component" "broker" "values" .Values.broker -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "tidings.metadata" $broker | nindent 2 }}
spec:
  replicas: {{ int64 .Values.broker.replicas }}
  serviceName: {{ .Release.Name }}-broker
  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  selector:
    matchLabels:
      {{- include "tidings.selectorLabels" $broker | nindent 6 }}
  template:
    metadata:
      {{- include "tidings.podMetadata" $broker | nindent 6 }}
    spec:
      {{- include "tidings.podSpec" $broker | nindent 6 }}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: {{ add .Values.broker.stopDelaySeconds 60 }}
      containers:
        - name: broker
          {{- include "tidings.container" $broker | nindent 10 }}
          command: [/usr/local/bin/tidings-broker]
          args:
            # A folder of its own, since the root of a volume may hold lost+found.
            - --data-dir=/var/lib/tidings/data
            - --listen=0.0.0.0:8085
            - --metrics-listen=0.0.0.0:9090
            - --region={{ .Values.region }}
            - --shards={{ int64 .Values.broker.shards }}
            - --stop-delay={{ int64 .Values.broker.stopDelaySeconds }}
            - --log-level={{ .Values.logLevel }}
            - --insecure
            # The operator exports them, and each series must exist once for sum() to be right.
            - --no-backlog-metrics
          ports:
            - {name: grpc, containerPort: 8085}
            - {name: metrics, containerPort: 9090}
          startupProbe: # allows 15 minutes for recovery
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 900
          {{- include "tidings.probes" . | nindent 10 }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/tidings}
  volumeClaimTemplates:
    - metadata:
        name: data
        labels:
          {{- include "tidings.selectorLabels" $broker | nindent 10 }}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.broker.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.broker.storage.size }}
