{{- define "name" -}}
"${CLUSTER_NAME}-{{ .name }}"
{{- end }}

{{- define "prefix" -}}
{{ empty .metal | ternary "HCloud" "HetznerBareMetal" }}
{{- end }}

{{- define "sshSecret" -}}
name: robot-ssh
key: {name: sshkey-name, publicKey: ssh-publickey, privateKey: ssh-privatekey}
{{- end }}

{{- define "infrastructureRef" -}}
infrastructureRef:
  apiGroup: infrastructure.cluster.x-k8s.io
  kind: {{ include "prefix" . }}MachineTemplate
  name: {{ include "name" . }}
{{- end }}

{{/* What a pool's machines are made of, and what happens when one fails. */}}
{{- define "infrastructure" -}}
{{- $reboots := or (not .metal) .flavour.rebootsMetal -}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: {{ include "prefix" . }}MachineTemplate
metadata:
  name: {{ include "name" . }}
spec:
  template:
    spec:
      {{- if .metal }}
      hostSelector:
        matchLabels:
          baremetal-pool: "${BAREMETAL_POOL}"
      installImage:
        image:
          path: "${BAREMETAL_IMAGE:=/root/.oldroot/nfs/images/Ubuntu-2404-noble-amd64-base.tar.zst}"
        partitions:
          - {mount: /boot/efi, fileSystem: esp, size: 256M}
          - {mount: /boot, fileSystem: ext4, size: 2G}
          - {mount: /, fileSystem: ext4, size: all}
        postInstallScript: |
          #!/bin/bash
          # The stock image lacks cloud-init, which must leave the installer's network settings alone.
          set -eu
          apt-get update
          DEBIAN_FRONTEND=noninteractive apt-get install -y apparmor cloud-init
          echo 'network: {config: disabled}' > /etc/cloud/cloud.cfg.d/90-keep-network.cfg
      sshSpec:
        secretRef: {{- include "sshSecret" . | nindent 10 }}
      {{- else }}
      imageName: "${HCLOUD_IMAGE:=ubuntu-24.04}"
      {{- if .isControlPlane }}
      type: "${HCLOUD_CONTROL_PLANE_MACHINE_TYPE}"
      placementGroupName: control-plane
      {{- else }}
      type: "${HCLOUD_WORKER_MACHINE_TYPE}"
      {{- end }}
      {{- end }}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata:
  name: {{ include "name" . }}
spec:
  clusterName: "${CLUSTER_NAME}"
  selector:
    matchLabels:
      pool: {{ include "name" . }}
  checks:
    nodeStartupTimeoutSeconds: {{ empty .metal | ternary 900 3600 }}
    unhealthyNodeConditions:
      - {type: Ready, status: Unknown, timeoutSeconds: 300}
      - {type: Ready, status: "False", timeoutSeconds: 600}
  remediation:
    # When more than two fail at once, the machines are rarely at fault. Raise this for a large pool.
    triggerIf:
      unhealthyInRange: "[0-2]"
    {{- if $reboots }}
    templateRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: {{ include "prefix" . }}RemediationTemplate
      name: {{ include "name" . }}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: {{ include "prefix" . }}RemediationTemplate
metadata:
  name: {{ include "name" . }}
spec:
  template:
    spec:
      strategy: {type: Reboot, retryLimit: 1, timeout: {{ empty .metal | ternary "3m" "10m" }}}
    {{- end }}
{{- end }}
