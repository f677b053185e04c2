{{- if .Values.crds.install }}
{{- range .Files.Get (printf "generated/%s-crds.yaml" .Values.controller) | fromYamlArray }}
{{- /* Deleting a definition would delete every machine. */}}
{{- $_ := set .metadata "annotations" (merge (dict "helm.sh/resource-policy" "keep") (.metadata.annotations | default dict)) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
