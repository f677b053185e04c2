{{- define "controlPlane" -}}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: {{ include "name" . }}
spec:
  replicas: ${CONTROL_PLANE_MACHINE_COUNT}
  version: "${KUBERNETES_VERSION}"
  machineTemplate:
    metadata:
      labels:
        pool: {{ include "name" . }}
    spec:
      {{- include "infrastructureRef" . | nindent 6 }}
  kubeadmConfigSpec:
    clusterConfiguration:
      apiServer:
        extraArgs:
          - {name: kubelet-preferred-address-types, value: "InternalIP,ExternalIP"}
    initConfiguration:
      {{- include "registration" . | nindent 6 }}
    {{- include "joining" . | nindent 4 }}
{{- end }}

{{- define "workers" -}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: {{ include "name" . }}
spec:
  clusterName: "${CLUSTER_NAME}"
  replicas: {{ .metal | ternary "${BAREMETAL_WORKER_MACHINE_COUNT:=1}" "${WORKER_MACHINE_COUNT}" }}
  selector:
    matchLabels:
      pool: {{ include "name" . }}
  template:
    metadata:
      labels:
        pool: {{ include "name" . }}
    spec:
      clusterName: "${CLUSTER_NAME}"
      version: "${KUBERNETES_VERSION}"
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfigTemplate
          name: {{ include "name" . }}
      {{- include "infrastructureRef" . | nindent 6 }}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: {{ include "name" . }}
spec:
  template:
    spec:
      {{- include "joining" . | nindent 6 }}
{{- end }}

{{- define "registration" -}}
nodeRegistration:
  kubeletExtraArgs:
    - {name: cloud-provider, value: external}
    - {name: rotate-server-certificates, value: "true"}
{{- end }}

{{- define "joining" -}}
joinConfiguration:
  {{- include "registration" . | nindent 2 }}
preKubeadmCommands:
  - sh /root/install-kubernetes.sh '${KUBERNETES_VERSION}'
files:
  - path: /root/install-kubernetes.sh
    content: |
      {{- include "installer" . | nindent 6 }}
{{- end }}

{{- define "installer" -}}
# Turns a stock Ubuntu into a node. With an image that has kubeadm, leave this out.
set -eu
version=$(echo "$1" | tr -d v)
packages=https://pkgs.k8s.io/core:/stable:/v$(echo "$version" | cut -d. -f1,2)/deb
export DEBIAN_FRONTEND=noninteractive
swapoff -a
sed -i '/\sswap\s/d' /etc/fstab
echo br_netfilter > /etc/modules-load.d/kubernetes.conf
modprobe br_netfilter
echo net.ipv4.ip_forward=1 > /etc/sysctl.d/90-kubernetes.conf
sysctl --system
apt-get update
apt-get install -y containerd curl
mkdir -p /etc/containerd /etc/apt/keyrings
containerd config default | sed 's/SystemdCgroup = false/SystemdCgroup = true/' > /etc/containerd/config.toml
systemctl restart containerd
curl -fsS -L --retry 5 -o /etc/apt/keyrings/kubernetes.asc "$packages/Release.key"
echo "deb [signed-by=/etc/apt/keyrings/kubernetes.asc] $packages/ /" > /etc/apt/sources.list.d/kubernetes.list
apt-get update
apt-get install -y "kubeadm=$version-*" "kubelet=$version-*"
apt-mark hold kubeadm kubelet
systemctl enable kubelet
{{- end }}
