{{- define "herdsman.name" -}}
{{ .Values.fullnameOverride | default .Release.Name }}
{{- end }}

{{/* Objects outside the release's namespace bear that namespace's name too, so that releases of one name do not clash. */}}
{{- define "herdsman.globalName" -}}
{{ .Values.fullnameOverride | default (printf "%s-%s" .Release.Namespace .Release.Name) }}
{{- end }}

{{- define "herdsman.controllerName" -}}
{{ include "herdsman.name" . }}-controller-manager
{{- end }}

{{- define "herdsman.selector" -}}
control-plane: {{ include "herdsman.controllerName" . | quote }}
{{- end }}

{{- define "herdsman.labels" -}}
app.kubernetes.io/name: herdsman
app.kubernetes.io/component: {{ .Values.controller }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* Takes the root and the end of a name. */}}
{{- define "herdsman.metadata" -}}
{{- $root := index . 0 -}}
name: {{ printf "%s-%s" (include "herdsman.name" $root) (index . 1) | quote }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "herdsman.labels" $root | nindent 2 }}
{{- end }}

{{/* Empty for all. */}}
{{- define "herdsman.watchNamespace" -}}
{{ .Values.watchNamespace | default (ternary .Release.Namespace "" (eq .Values.controller "mcm")) }}
{{- end }}

{{/* The machine controller keeps its leases beside the machines. */}}
{{- define "herdsman.electionNamespace" -}}
{{ ternary (include "herdsman.watchNamespace" .) .Release.Namespace (eq .Values.controller "mcm") }}
{{- end }}
