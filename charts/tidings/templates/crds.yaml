{{- /*
Helm never upgrades what is in a chart's crds/ folder, so the CRDs are templates. files/crds links
to their one source. They stay on uninstall, because deleting a CRD deletes all of its objects.
*/ -}}
{{- if .Values.crds.install }}
{{- $keep := dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
---
{{ merge ($.Files.Get $path | fromYaml) $keep | toYaml }}
{{- else }}
{{- fail "files/crds is empty: it must be a link to the project's crds/ folder, or a copy of it" }}
{{- end }}
{{- end }}
