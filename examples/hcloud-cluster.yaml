# A kubeadm cluster on Hetzner Cloud, generated from deploy/clusterctl/flavours. It needs an SSH key named admin in the
# project, and a Secret named hcloud with the project's token under the key hcloud.
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "example"
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [10.244.0.0/16]
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: HetznerCluster
    name: "example"
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: KubeadmControlPlane
    name: "example-control-plane"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HCloudMachineTemplate
metadata:
  name: "example-control-plane"
spec:
  template:
    spec:
      imageName: "ubuntu-24.04"
      type: "cpx22"
      placementGroupName: control-plane
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HCloudMachineTemplate
metadata:
  name: "example-md-0"
spec:
  template:
    spec:
      imageName: "ubuntu-24.04"
      type: "cpx22"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HCloudRemediationTemplate
metadata:
  name: "example-control-plane"
spec:
  template:
    spec:
      strategy: {type: Reboot, retryLimit: 1, timeout: 3m}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HCloudRemediationTemplate
metadata:
  name: "example-md-0"
spec:
  template:
    spec:
      strategy: {type: Reboot, retryLimit: 1, timeout: 3m}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HetznerCluster
metadata:
  name: "example"
spec:
  controlPlaneRegions: ["fsn1"]
  controlPlaneEndpoint:
    host: ""
    port: 6443
  controlPlaneLoadBalancer:
    region: "fsn1"
  hcloudNetwork:
    enabled: false
  hcloudPlacementGroups:
    - name: control-plane
  sshKeys:
    hcloud:
      - name: "admin"
  hetznerSecretRef:
    name: hcloud
    key:
      hcloudToken: hcloud
      hetznerRobotUser: robot-user
      hetznerRobotPassword: robot-password
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: "example-md-0"
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          kubeletExtraArgs:
            - {name: cloud-provider, value: external}
            - {name: rotate-server-certificates, value: "true"}
      preKubeadmCommands:
        - sh /root/install-kubernetes.sh 'v1.34.1'
      files:
        - path: /root/install-kubernetes.sh
          content: |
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
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: "example-control-plane"
spec:
  replicas: 3
  version: "v1.34.1"
  machineTemplate:
    metadata:
      labels:
        pool: "example-control-plane"
    spec:
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: HCloudMachineTemplate
        name: "example-control-plane"
  kubeadmConfigSpec:
    clusterConfiguration:
      apiServer:
        extraArgs:
          - {name: kubelet-preferred-address-types, value: "InternalIP,ExternalIP"}
    initConfiguration:
      nodeRegistration:
        kubeletExtraArgs:
          - {name: cloud-provider, value: external}
          - {name: rotate-server-certificates, value: "true"}
    joinConfiguration:
      nodeRegistration:
        kubeletExtraArgs:
          - {name: cloud-provider, value: external}
          - {name: rotate-server-certificates, value: "true"}
    preKubeadmCommands:
      - sh /root/install-kubernetes.sh 'v1.34.1'
    files:
      - path: /root/install-kubernetes.sh
        content: |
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
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: "example-md-0"
spec:
  clusterName: "example"
  replicas: 3
  selector:
    matchLabels:
      pool: "example-md-0"
  template:
    metadata:
      labels:
        pool: "example-md-0"
    spec:
      clusterName: "example"
      version: "v1.34.1"
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfigTemplate
          name: "example-md-0"
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: HCloudMachineTemplate
        name: "example-md-0"
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata:
  name: "example-control-plane"
spec:
  clusterName: "example"
  selector:
    matchLabels:
      pool: "example-control-plane"
  checks:
    nodeStartupTimeoutSeconds: 900
    unhealthyNodeConditions:
      - {type: Ready, status: Unknown, timeoutSeconds: 300}
      - {type: Ready, status: "False", timeoutSeconds: 600}
  remediation:
    # When more than two fail at once, the machines are rarely at fault. Raise this for a large pool.
    triggerIf:
      unhealthyInRange: "[0-2]"
    templateRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: HCloudRemediationTemplate
      name: "example-control-plane"
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata:
  name: "example-md-0"
spec:
  clusterName: "example"
  selector:
    matchLabels:
      pool: "example-md-0"
  checks:
    nodeStartupTimeoutSeconds: 900
    unhealthyNodeConditions:
      - {type: Ready, status: Unknown, timeoutSeconds: 300}
      - {type: Ready, status: "False", timeoutSeconds: 600}
  remediation:
    # When more than two fail at once, the machines are rarely at fault. Raise this for a large pool.
    triggerIf:
      unhealthyInRange: "[0-2]"
    templateRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: HCloudRemediationTemplate
      name: "example-md-0"
