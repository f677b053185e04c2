{{- $flavour := get .Values.flavours .Values.flavour -}}
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME}"
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [10.244.0.0/16]
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: HetznerCluster
    name: "${CLUSTER_NAME}"
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: KubeadmControlPlane
    name: "${CLUSTER_NAME}-control-plane"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HetznerCluster
metadata:
  name: "${CLUSTER_NAME}"
  {{- if $flavour.metal }}
  annotations:
    capi.syself.com/use-hrobot-provider-id-for-baremetal: "true"
  {{- end }}
spec:
  controlPlaneRegions: ["${HCLOUD_REGION}"]
  controlPlaneEndpoint:
    host: ""
    port: 6443
  controlPlaneLoadBalancer:
    region: "${HCLOUD_REGION}"
  hcloudNetwork:
    enabled: {{ $flavour.network | default false }}
  hcloudPlacementGroups:
    {{- if not $flavour.metalControlPlane }}
    - name: control-plane
    {{- else }} []
    {{- end }}
  sshKeys:
    hcloud:
      - name: "${SSH_KEY_NAME}"
    {{- if $flavour.metal }}
    robotRescueSecretRef: {{- include "sshSecret" . | nindent 6 }}
    {{- end }}
  hetznerSecretRef:
    name: hcloud
    key:
      hcloudToken: hcloud
      hetznerRobotUser: robot-user
      hetznerRobotPassword: robot-password

{{- $pool := dict "name" "control-plane" "isControlPlane" true "metal" $flavour.metalControlPlane "flavour" $flavour }}
{{ include "controlPlane" $pool }}
{{ include "infrastructure" $pool }}
{{- range $name := ternary (list "md-0" "md-1") (list "md-0") (hasKey $flavour "metal") }}
{{- $pool = dict "name" $name "metal" (eq $name "md-1") "flavour" $flavour }}
{{ include "workers" $pool }}
{{ include "infrastructure" $pool }}
{{- end }}
