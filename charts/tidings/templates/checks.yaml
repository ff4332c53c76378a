{{- /* Refusals that need more words than values.schema.json can give. Renders nothing. */ -}}

{{- if not .Values.insecure }}
{{- fail "insecure is false, but Tidings has no TLS and no authentication: any pod that reaches it can read, publish and delete everything. To accept that, add --set insecure=true" }}
{{- end }}

{{- with .Values.broker.soleSurvivor }}
{{- $node := splitList "/" . | last | atoi }}
{{- if ge $node (int $.Values.broker.replicas) }}
{{- fail (printf "broker.soleSurvivor names broker %d, which has no pod while broker.replicas is %d; set that to at least %d" $node (int $.Values.broker.replicas) (add1 $node)) }}
{{- end }}
{{- end }}

{{- /* A StatefulSet's name may have 52 characters, and a Service's must be a DNS label. */ -}}
{{- if not (regexMatch "^[a-z][-a-z0-9]{0,44}$" .Release.Name) }}
{{- fail (printf "the release name is %q; it must start with a letter and have at most 45 lower-case letters, digits and dashes" .Release.Name) }}
{{- end }}
