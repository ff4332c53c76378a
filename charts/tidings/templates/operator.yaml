{{- $operator := dict "root" . "component" "operator" "values" .Values.operator -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tidings.metadata" $operator | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels:
      {{- include "tidings.selectorLabels" $operator | nindent 6 }}
  template:
    metadata:
      {{- include "tidings.podMetadata" $operator | nindent 6 }}
    spec:
      {{- include "tidings.podSpec" $operator | nindent 6 }}
      serviceAccountName: {{ .Release.Name }}-operator
      containers:
        - name: operator
          {{- include "tidings.container" $operator | nindent 10 }}
          command: [/usr/local/bin/tidings-operator]
          args:
            - --broker={{ include "tidings.endpoint" . }}
            - --metrics-listen=0.0.0.0:9090
            - --scaler-listen=0.0.0.0:9091
            # Two operators overlap in an upgrade, or when a node is cut off. Only one may act.
            - --lease={{ .Release.Namespace }}/{{ .Release.Name }}-operator
            - --log-level={{ .Values.logLevel }}
            - --insecure
          ports:
            - {name: metrics, containerPort: 9090}
            - {name: keda-scaler, containerPort: 9091}
          {{- include "tidings.probes" . | nindent 10 }}
