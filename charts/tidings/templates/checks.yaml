{{- /* Refusals that need more words than values.schema.json can give. Renders nothing. */ -}}

{{- if not .Values.insecure }}
{{- fail "insecure is false, but Tidings has no TLS and no authentication: any pod that reaches it can read, publish and delete everything. To accept that, add --set insecure=true" }}
{{- end }}

{{- if ne (int64 .Values.broker.replicas) 1 }}
{{- fail (printf "broker.replicas is %d, but brokers do not replicate, and several would each hold a part of the messages; set it to 1" (int64 .Values.broker.replicas)) }}
{{- end }}

{{- /* A StatefulSet's name may have 52 characters, and a Service's must be a DNS label. */ -}}
{{- if not (regexMatch "^[a-z][-a-z0-9]{0,44}$" .Release.Name) }}
{{- fail (printf "the release name is %q; it must start with a letter and have at most 45 lower-case letters, digits and dashes" .Release.Name) }}
{{- end }}
