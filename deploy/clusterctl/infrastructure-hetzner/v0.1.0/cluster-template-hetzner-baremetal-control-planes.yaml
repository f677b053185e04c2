# Generated from deploy/clusterctl/flavours.
---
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
kind: HCloudMachineTemplate
metadata:
  name: "${CLUSTER_NAME}-md-0"
spec:
  template:
    spec:
      imageName: "${HCLOUD_IMAGE:=ubuntu-24.04}"
      type: "${HCLOUD_WORKER_MACHINE_TYPE}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HCloudRemediationTemplate
metadata:
  name: "${CLUSTER_NAME}-md-0"
spec:
  template:
    spec:
      strategy: {type: Reboot, retryLimit: 1, timeout: 3m}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HetznerBareMetalMachineTemplate
metadata:
  name: "${CLUSTER_NAME}-control-plane"
spec:
  template:
    spec:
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
        secretRef:
          name: robot-ssh
          key: {name: sshkey-name, publicKey: ssh-publickey, privateKey: ssh-privatekey}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HetznerBareMetalMachineTemplate
metadata:
  name: "${CLUSTER_NAME}-md-1"
spec:
  template:
    spec:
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
        secretRef:
          name: robot-ssh
          key: {name: sshkey-name, publicKey: ssh-publickey, privateKey: ssh-privatekey}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HetznerCluster
metadata:
  name: "${CLUSTER_NAME}"
  annotations:
    capi.syself.com/use-hrobot-provider-id-for-baremetal: "true"
spec:
  controlPlaneRegions: ["${HCLOUD_REGION}"]
  controlPlaneEndpoint:
    host: ""
    port: 6443
  controlPlaneLoadBalancer:
    region: "${HCLOUD_REGION}"
  hcloudNetwork:
    enabled: false
  hcloudPlacementGroups: []
  sshKeys:
    hcloud:
      - name: "${SSH_KEY_NAME}"
    robotRescueSecretRef:
      name: robot-ssh
      key: {name: sshkey-name, publicKey: ssh-publickey, privateKey: ssh-privatekey}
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
  name: "${CLUSTER_NAME}-md-0"
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          kubeletExtraArgs:
            - {name: cloud-provider, value: external}
            - {name: rotate-server-certificates, value: "true"}
      preKubeadmCommands:
        - sh /root/install-kubernetes.sh '${KUBERNETES_VERSION}'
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
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: "${CLUSTER_NAME}-md-1"
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          kubeletExtraArgs:
            - {name: cloud-provider, value: external}
            - {name: rotate-server-certificates, value: "true"}
      preKubeadmCommands:
        - sh /root/install-kubernetes.sh '${KUBERNETES_VERSION}'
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
  name: "${CLUSTER_NAME}-control-plane"
spec:
  replicas: ${CONTROL_PLANE_MACHINE_COUNT}
  version: "${KUBERNETES_VERSION}"
  machineTemplate:
    metadata:
      labels:
        pool: "${CLUSTER_NAME}-control-plane"
    spec:
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: HetznerBareMetalMachineTemplate
        name: "${CLUSTER_NAME}-control-plane"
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
      - sh /root/install-kubernetes.sh '${KUBERNETES_VERSION}'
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
  name: "${CLUSTER_NAME}-md-0"
spec:
  clusterName: "${CLUSTER_NAME}"
  replicas: ${WORKER_MACHINE_COUNT}
  selector:
    matchLabels:
      pool: "${CLUSTER_NAME}-md-0"
  template:
    metadata:
      labels:
        pool: "${CLUSTER_NAME}-md-0"
    spec:
      clusterName: "${CLUSTER_NAME}"
      version: "${KUBERNETES_VERSION}"
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfigTemplate
          name: "${CLUSTER_NAME}-md-0"
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: HCloudMachineTemplate
        name: "${CLUSTER_NAME}-md-0"
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: "${CLUSTER_NAME}-md-1"
spec:
  clusterName: "${CLUSTER_NAME}"
  replicas: ${BAREMETAL_WORKER_MACHINE_COUNT:=1}
  selector:
    matchLabels:
      pool: "${CLUSTER_NAME}-md-1"
  template:
    metadata:
      labels:
        pool: "${CLUSTER_NAME}-md-1"
    spec:
      clusterName: "${CLUSTER_NAME}"
      version: "${KUBERNETES_VERSION}"
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfigTemplate
          name: "${CLUSTER_NAME}-md-1"
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: HetznerBareMetalMachineTemplate
        name: "${CLUSTER_NAME}-md-1"
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata:
  name: "${CLUSTER_NAME}-control-plane"
spec:
  clusterName: "${CLUSTER_NAME}"
  selector:
    matchLabels:
      pool: "${CLUSTER_NAME}-control-plane"
  checks:
    nodeStartupTimeoutSeconds: 3600
    unhealthyNodeConditions:
      - {type: Ready, status: Unknown, timeoutSeconds: 300}
      - {type: Ready, status: "False", timeoutSeconds: 600}
  remediation:
    # When more than two fail at once, the machines are rarely at fault. Raise this for a large pool.
    triggerIf:
      unhealthyInRange: "[0-2]"
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata:
  name: "${CLUSTER_NAME}-md-0"
spec:
  clusterName: "${CLUSTER_NAME}"
  selector:
    matchLabels:
      pool: "${CLUSTER_NAME}-md-0"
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
      name: "${CLUSTER_NAME}-md-0"
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata:
  name: "${CLUSTER_NAME}-md-1"
spec:
  clusterName: "${CLUSTER_NAME}"
  selector:
    matchLabels:
      pool: "${CLUSTER_NAME}-md-1"
  checks:
    nodeStartupTimeoutSeconds: 3600
    unhealthyNodeConditions:
      - {type: Ready, status: Unknown, timeoutSeconds: 300}
      - {type: Ready, status: "False", timeoutSeconds: 600}
  remediation:
    # When more than two fail at once, the machines are rarely at fault. Raise this for a large pool.
    triggerIf:
      unhealthyInRange: "[0-2]"
