{{- range list "broker" "operator" }}
{{- $component := dict "root" $ "component" . }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "tidings.metadata" $component | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "tidings.selectorLabels" $component | nindent 6 }}
{{- end }}
