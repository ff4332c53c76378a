{{- $hook := dict "root" . "component" "uninstall" "values" .Values.operator -}}
# Stops the operator and then takes its finalizers off, so that a manifest deleted afterwards
# neither deletes messages nor waits for an operator that is gone.
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "tidings.metadata" $hook | nindent 2 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 240
  template:
    metadata:
      {{- include "tidings.podMetadata" $hook | nindent 6 }}
    spec:
      {{- include "tidings.podSpec" $hook | nindent 6 }}
      serviceAccountName: {{ .Release.Name }}-operator
      restartPolicy: Never
      containers:
        - name: uninstall
          {{- include "tidings.container" $hook | nindent 10 }}
          command: [/usr/local/bin/tidings-operator]
          args:
            - uninstall
            - --deployment={{ .Release.Namespace }}/{{ .Release.Name }}-operator
