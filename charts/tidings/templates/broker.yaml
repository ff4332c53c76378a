{{- $broker := dict "root" . "component" "broker" "values" .Values.broker -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "tidings.metadata" $broker | nindent 2 }}
  annotations:
    # The operator sets spec.replicas from this, since a broker must be drained before it goes.
    pubsub.tidings.dev/replicas: {{ int64 .Values.broker.replicas | quote }}
spec:
  serviceName: {{ .Release.Name }}-broker
  podManagementPolicy: Parallel
  minReadySeconds: 3 # for Services to take a restarted broker in before the next one stops
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  selector:
    matchLabels:
      {{- include "tidings.selectorLabels" $broker | nindent 6 }}
  # Nothing here may depend on broker.replicas, or scaling would restart every broker.
  template:
    metadata:
      {{- include "tidings.podMetadata" $broker | nindent 6 }}
    spec:
      {{- include "tidings.podSpec" $broker | nindent 6 }}
      {{- include "tidings.spread" $broker | nindent 6 }}
      serviceAccountName: {{ .Release.Name }}-broker
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: {{ add .Values.broker.stopDelaySeconds .Values.broker.quorumWaitSeconds 60 }}
      initContainers:
        # The downward API does not offer a node's labels.
        - name: zone
          {{- include "tidings.container" $broker | nindent 10 }}
          command: [/usr/local/bin/tidings-operator]
          args: [write-zone, --node=$(NODE_NAME), --file=/etc/tidings/zone]
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          volumeMounts:
            - {name: zone, mountPath: /etc/tidings}
            - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
      containers:
        - name: broker
          {{- include "tidings.container" $broker | nindent 10 }}
          command: [/usr/local/bin/tidings-broker]
          args:
            # A folder of its own, since the root of a volume may hold lost+found.
            - --data-dir=/var/lib/tidings/data
            - --listen=0.0.0.0:8085
            - --metrics-listen=0.0.0.0:9090
            - --node-id=$(POD_NAME)
            - --zone-file=/etc/tidings/zone
            - --peers=$(PEERS)
            - --peer-address={{ include "tidings.peerAddress" (dict "root" . "pod" "$(POD_NAME)") }}
            - --peer-listen=0.0.0.0:8086
            {{- with .Values.broker.soleSurvivor }}
            - --sole-survivor={{ . }}
            {{- end }}
            - --region={{ .Values.region }}
            - --shards={{ int64 .Values.broker.shards }}
            - --stop-delay={{ int64 .Values.broker.stopDelaySeconds }}
            - --quorum-wait={{ int64 .Values.broker.quorumWaitSeconds }}
            - --push-max-window={{ int64 .Values.broker.push.maxWindow }}
            {{- range .Values.broker.push.deny }}
            - {{ printf "--push-deny=%s" . | quote }}
            {{- end }}
            {{- range .Values.broker.push.allow }}
            - {{ printf "--push-allow=%s" . | quote }}
            {{- end }}
            {{- if .Values.broker.push.caConfigMap }}
            - --push-ca-file=/etc/tidings-push/ca.crt
            {{- end }}
            - --log-level={{ .Values.logLevel }}
            - --insecure
            # The operator exports them, and each series must exist once for sum() to be right.
            - --no-backlog-metrics
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - name: PEERS
              valueFrom:
                configMapKeyRef: {name: {{ .Release.Name }}-broker, key: peers}
          ports:
            - {name: grpc, containerPort: 8085}
            - {name: peer, containerPort: 8086}
            - {name: metrics, containerPort: 9090}
          startupProbe: # allows 15 minutes for recovery
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 900
          {{- include "tidings.probes" . | nindent 10 }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/tidings}
            - {name: zone, mountPath: /etc/tidings, readOnly: true}
            {{- if .Values.broker.push.caConfigMap }}
            - {name: push-ca, mountPath: /etc/tidings-push, readOnly: true}
            {{- end }}
      volumes:
        {{- with .Values.broker.push.caConfigMap }}
        - {name: push-ca, configMap: {name: {{ quote . }}}}
        {{- end }}
        - {name: zone, emptyDir: {}}
        - name: token
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 600}
              - configMap: {name: kube-root-ca.crt}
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
