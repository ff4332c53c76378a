{{/* Helpers that take a dict want "root", the chart's context, and "component". */}}

{{- define "tidings.endpoint" -}}
pubsub.{{ .Release.Namespace }}.svc:8085
{{- end }}

{{/* Where the other brokers reach a pod. Takes "root" and "pod", its name. */}}
{{- define "tidings.peerAddress" -}}
{{ .pod }}.{{ .root.Release.Name }}-broker.{{ .root.Release.Namespace }}.svc.{{ .root.Values.clusterDomain }}:8086
{{- end }}

{{/* Selectors and claim templates cannot change, so these hold no version. */}}
{{- define "tidings.selectorLabels" -}}
app.kubernetes.io/name: tidings
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{- define "tidings.labels" -}}
{{ include "tidings.selectorLabels" . }}
app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}

{{- define "tidings.metadata" -}}
name: {{ .name | default (printf "%s-%s" .root.Release.Name .component) }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "tidings.labels" . | nindent 2 }}
{{- end }}

{{/* Also takes "values": .Values.broker or .Values.operator. */}}
{{- define "tidings.podMetadata" -}}
labels:
  {{- merge (include "tidings.labels" . | fromYaml) (.values.podLabels | default dict) | toYaml | nindent 2 }}
{{- with .values.podAnnotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* What every pod spec has. Takes "root" and "values". */}}
{{- define "tidings.podSpec" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
  {{- range $name, $id := .root.Values.podSecurityContext }}
  {{- if not (kindIs "invalid" $id) }}
  {{ $name }}: {{ int64 $id }}
  {{- end }}
  {{- end }}
{{- with .root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $name, $value := pick .values "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- with $value }}
{{ dict $name . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{/* Also takes "values". */}}
{{- define "tidings.spread" -}}
topologySpreadConstraints:
  {{- range list "topology.kubernetes.io/zone" "kubernetes.io/hostname" }}
  - topologyKey: {{ . }}
    maxSkew: 1
    whenUnsatisfiable: {{ eq $.values.spread "required" | ternary "DoNotSchedule" "ScheduleAnyway" }}
    labelSelector:
      matchLabels:
        {{- include "tidings.selectorLabels" $ | nindent 8 }}
    {{- if eq $.component "operator" }}
    matchLabelKeys: [pod-template-hash] # so that the pods that an upgrade replaces do not count
    {{- end }}
  {{- end }}
{{- end }}

{{/* What every container has. Takes "root" and "values". */}}
{{- define "tidings.container" -}}
{{- $image := .root.Values.image -}}
{{- if $image.digest -}}
image: {{ printf "%s@%s" $image.repository $image.digest | quote }}
{{- else -}}
image: {{ printf "%s:%s" $image.repository ($image.tag | default .root.Chart.AppVersion) | quote }}
{{- end }}
imagePullPolicy: {{ $image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- with .values.resources }}
resources:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "tidings.probes" -}}
readinessProbe:
  httpGet: {path: /readyz, port: metrics}
  periodSeconds: 1
  timeoutSeconds: 2
livenessProbe:
  httpGet: {path: /healthz, port: metrics}
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
{{- end }}
