{{- $monitoring := .Values.monitoring }}
{{- $job := print (include "herdsman.name" .) "-metrics" }}
{{- if $monitoring.serviceMonitor }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "herdsman.metadata" (list . "metrics") | nindent 2 }}
spec:
  clusterIP: None
  # A frozen controller is not ready, and that is when its metrics matter.
  publishNotReadyAddresses: true
  selector: {{- include "herdsman.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "herdsman.metadata" (list . "metrics") | nindent 2 }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "herdsman.labels" . | nindent 6 }}
  endpoints:
    - port: metrics
{{- end }}
{{- if $monitoring.prometheusRule }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "herdsman.metadata" (list . "alerts") | nindent 2 }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- .Files.Get "files/alerts.yaml" | replace "job=\"herdsman\"" (printf "job=%q, namespace=%q" $job .Release.Namespace) | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "herdsman.metadata" (list . "dashboard") | nindent 2 }}
    {{- merge (dict) $monitoring.labels (dict "grafana_dashboard" "1") | toYaml | nindent 4 }}
data:
  herdsman.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
