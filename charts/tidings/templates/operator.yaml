{{- $operator := dict "root" . "component" "operator" "values" .Values.operator -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tidings.metadata" $operator | nindent 2 }}
spec:
  replicas: {{ int64 .Values.operator.replicas }}
  selector:
    matchLabels:
      {{- include "tidings.selectorLabels" $operator | nindent 6 }}
  template:
    metadata:
      {{- include "tidings.podMetadata" $operator | nindent 6 }}
    spec:
      {{- include "tidings.podSpec" $operator | nindent 6 }}
      {{- include "tidings.spread" $operator | nindent 6 }}
      serviceAccountName: {{ .Release.Name }}-operator
      containers:
        - name: operator
          {{- include "tidings.container" $operator | nindent 10 }}
          command: [/usr/local/bin/tidings-operator]
          args:
            - --broker={{ include "tidings.endpoint" . }}
            - --metrics-listen=0.0.0.0:9090
            - --scaler-listen=0.0.0.0:9091
            - --statefulset={{ .Release.Namespace }}/{{ .Release.Name }}-broker
            - --lease={{ .Release.Namespace }}/{{ .Release.Name }}-operator
            - --pod=$(POD_NAME)
            - --log-level={{ .Values.logLevel }}
            - --insecure
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          ports:
            - {name: metrics, containerPort: 9090}
            - {name: keda-scaler, containerPort: 9091}
          {{- include "tidings.probes" . | nindent 10 }}
