apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "herdsman.metadata" (list . "controller-manager") | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}

{{- /* The namespace of each set of rules; empty for the whole cluster. */}}
{{- $places := dict "objects" (include "herdsman.watchNamespace" .) "election" (include "herdsman.electionNamespace" .) "control" "" }}
{{- if eq .Values.mcm.target "inCluster" }}
{{- $_ := set (set $places "target" "") "tokens" "kube-system" }}
{{- end }}

{{- range $place, $rules := .Files.Get (printf "generated/%s-rules.yaml" .Values.controller) | fromYaml }}
{{- if hasKey $places $place }}
{{- $namespace := get $places $place }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
{{- $name := printf "%s-%s" (include "herdsman.globalName" $) $place }}
{{- range list $kind (print $kind "Binding") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}
metadata:
  name: {{ quote $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "herdsman.labels" $ | nindent 4 }}
{{- if eq . $kind }}
rules: {{- toYaml $rules | nindent 2 }}
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "herdsman.controllerName" $ | quote }}
    namespace: {{ quote $.Release.Namespace }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
