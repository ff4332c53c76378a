{{- $operator := dict "root" . "component" "operator" }}
{{- $name := printf "%s-operator" .Release.Name }}
{{- /* A release name is unique only within its namespace. */}}
{{- $clusterName := printf "%s:%s" .Release.Namespace $name -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tidings.metadata" $operator | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $clusterName }}
  labels:
    {{- include "tidings.labels" $operator | nindent 4 }}
rules:
  - apiGroups: [pubsub.tidings.dev]
    resources: [topics, subscriptions, snapshots]
    verbs: [get, list, watch, patch] # patch is for the finalizer
  - apiGroups: [pubsub.tidings.dev]
    resources: [topics/status, subscriptions/status, snapshots/status]
    verbs: [patch]
  # To tell a deleted manifest from a deleted CRD, which must not delete messages.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      - topics.pubsub.tidings.dev
      - subscriptions.pubsub.tidings.dev
      - snapshots.pubsub.tidings.dev
    verbs: [get]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  {{- range .Values.operator.scaleTargets }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson .resources }}
    verbs: [get, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $clusterName }}
  labels:
    {{- include "tidings.labels" $operator | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $clusterName }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "tidings.metadata" $operator | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create] # RBAC cannot limit this by name
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}]
    verbs: [get, patch]
  - apiGroups: [apps]
    resources: [statefulsets]
    resourceNames: [{{ .Release.Name }}-broker]
    verbs: [get]
  - apiGroups: [apps]
    resources: [statefulsets/scale]
    resourceNames: [{{ .Release.Name }}-broker]
    verbs: [patch]
  # To move the label that its Service selects.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, patch]
  # To mark a broker on a dead node as not ready.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # For the uninstall hook, which stops the operator and waits for its pods to go.
  - apiGroups: [apps]
    resources: [deployments/scale]
    resourceNames: [{{ $name }}]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "tidings.metadata" $operator | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
