{{- $broker := dict "root" . "component" "broker" }}
{{- $operator := dict "root" . "component" "operator" -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "tidings.metadata" (merge (dict "name" "pubsub") $broker) | nindent 2 }}
spec:
  selector:
    {{- include "tidings.selectorLabels" $broker | nindent 4 }}
  ports:
    - {name: grpc, port: 8085, targetPort: grpc}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tidings.metadata" $broker | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true # brokers need each other to become ready
  selector:
    {{- include "tidings.selectorLabels" $broker | nindent 4 }}
  ports:
    - {name: peer, port: 8086, targetPort: peer}
    - {name: metrics, port: 9090, targetPort: metrics}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tidings.metadata" $operator | nindent 2 }}
spec:
  selector:
    {{- include "tidings.selectorLabels" $operator | nindent 4 }}
    # Only the Lease's holder exports the backlog. It puts this label on its own pod.
    pubsub.tidings.dev/leader: {{ .Release.Name }}-operator
  ports:
    - {name: metrics, port: 9090, targetPort: metrics}
    - {name: keda-scaler, port: 9091, targetPort: keda-scaler}
