{{- $broker := dict "root" . "component" "broker" }}
{{- $name := printf "%s-broker" .Release.Name }}
{{- $clusterName := printf "%s:%s" .Release.Namespace $name -}}
# For the init container that reads the node's zone. The broker itself gets no token.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tidings.metadata" $broker | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $clusterName }}
  labels:
    {{- include "tidings.labels" $broker | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $clusterName }}
  labels:
    {{- include "tidings.labels" $broker | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $clusterName }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
