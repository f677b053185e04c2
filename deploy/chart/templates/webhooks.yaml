{{- if eq .Values.controller "caph" }}
{{- $name := include "herdsman.name" . }}
{{- $service := print $name "-webhook-service" }}
{{- $host := printf "%s.%s.svc" $service .Release.Namespace }}
{{- $secret := print $name "-webhook-server-cert" }}
{{- $authority := "" -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "herdsman.metadata" (list . "webhook-service") | nindent 2 }}
spec:
  selector: {{- include "herdsman.selector" . | nindent 4 }}
  ports:
    - {port: 443, targetPort: webhook-server}
---
{{- if eq .Values.caph.certificate "cert-manager" }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "herdsman.metadata" (list . "selfsigned-issuer") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "herdsman.metadata" (list . "serving-cert") | nindent 2 }}
spec:
  secretName: {{ quote $secret }}
  dnsNames: [{{ quote $host }}]
  issuerRef: {kind: Issuer, name: {{ print $name "-selfsigned-issuer" | quote }}}
{{- else }}
{{- /* An upgrade keeps the certificate, because pods learn of a new one later than the API server does. */}}
{{- $data := lookup "v1" "Secret" .Release.Namespace $secret | dig "data" dict }}
{{- if not (hasKey $data "ca.crt") }}
{{- $ca := genCA (print $name "-webhook-ca") 3650 }}
{{- $leaf := genSignedCert $host nil (list $host) 3650 $ca }}
{{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $leaf.Cert) "tls.key" (b64enc $leaf.Key) }}
{{- end }}
{{- $authority = get $data "ca.crt" }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "herdsman.metadata" (list . "webhook-server-cert") | nindent 2 }}
data: {{- toYaml $data | nindent 2 }}
{{- end }}

{{- range .Files.Get "generated/caph-webhooks.yaml" | fromYamlArray }}
{{- $_ := set .metadata "name" (print (include "herdsman.globalName" $) (trimPrefix "caph" .metadata.name)) }}
{{- $_ = set .metadata "labels" (include "herdsman.labels" $ | fromYaml) }}
{{- if not $authority }}
{{- $_ = set .metadata "annotations" (dict "cert-manager.io/inject-ca-from" (printf "%s/%s-serving-cert" $.Release.Namespace $name)) }}
{{- end }}
{{- range .webhooks }}
{{- $_ = mergeOverwrite .clientConfig.service (dict "namespace" $.Release.Namespace "name" $service) }}
{{- if $authority }}
{{- $_ = set .clientConfig "caBundle" $authority }}
{{- end }}
{{- if $.Values.watchNamespace }}
{{- $_ = set . "namespaceSelector" (dict "matchLabels" (dict "kubernetes.io/metadata.name" $.Values.watchNamespace)) }}
{{- end }}
{{- end }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
