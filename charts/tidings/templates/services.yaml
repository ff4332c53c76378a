{{- $broker := dict "root" . "component" "broker" }}
{{- $operator := dict "root" . "component" "operator" -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "tidings.metadata" (merge (dict "name" "pubsub") $broker) | nindent 2 }}
spec:
  selector:
    {{- include "tidings.selectorLabels" $broker | nindent 4 }}
    # Brokers do not replicate, so a pod added by `kubectl scale` must get no messages.
    statefulset.kubernetes.io/pod-name: {{ .Release.Name }}-broker-0
  ports:
    - {name: grpc, port: 8085, targetPort: grpc}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tidings.metadata" $broker | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "tidings.selectorLabels" $broker | nindent 4 }}
  ports:
    - {name: metrics, port: 9090, targetPort: metrics}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tidings.metadata" $operator | nindent 2 }}
spec:
  selector:
    {{- include "tidings.selectorLabels" $operator | nindent 4 }}
  ports:
    - {name: metrics, port: 9090, targetPort: metrics}
    - {name: keda-scaler, port: 9091, targetPort: keda-scaler}
