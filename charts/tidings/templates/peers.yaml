{{- $peers := list }}
{{- range until (int .Values.broker.replicas) }}
{{- $pod := printf "%s-broker-%d" $.Release.Name . }}
{{- $peers = append $peers (include "tidings.peerAddress" (dict "root" $ "pod" $pod)) }}
{{- end -}}
# A broker reads this when it starts. Running brokers learn of later ones from them.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tidings.metadata" (dict "root" . "component" "broker") | nindent 2 }}
data:
  peers: {{ join "," $peers | quote }}
