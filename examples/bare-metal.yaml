# Two dedicated servers, and the template from which Cluster API makes machines on them.
# Name the template as the infrastructureRef of a MachineDeployment or a KubeadmControlPlane.
# docs/bare-metal.md shows the two Secrets, and what the HetznerCluster needs.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HetznerBareMetalHost
metadata:
  name: ax42-1
  labels:
    pool: workers
spec:
  serverID: 1001 # the server's number in Robot
  rootDeviceHints: # these disks are erased, and no other is written
    raid:
      wwn:
        - eui.002538b411b2cee8
        - eui.002538b411b2cee9
---
# Without hints, a claimed host waits in the rescue system and lists its disks under spec.status.hardwareDetails.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HetznerBareMetalHost
metadata:
  name: ax42-2
  labels:
    pool: workers
spec:
  serverID: 1002
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HetznerBareMetalMachineTemplate
metadata:
  name: workers
spec:
  template:
    spec:
      hostSelector:
        matchLabels:
          pool: workers
      installImage:
        image:
          path: /root/.oldroot/nfs/images/Ubuntu-2404-noble-amd64-base.tar.zst
        swraid: 1
        swraidLevel: 1
        partitions:
          - { mount: /boot/efi, fileSystem: esp, size: 512M }
          - { mount: /boot, fileSystem: ext4, size: 1024M }
          - { mount: /, fileSystem: ext4, size: all }
        # The bootstrap data is cloud-init's, which Hetzner's images lack.
        postInstallScript: |
          #!/bin/bash
          command -v cloud-init || { apt-get update && apt-get install -y cloud-init; }
      sshSpec:
        secretRef:
          name: robot-ssh
          key: { name: sshkey-name, publicKey: ssh-publickey, privateKey: ssh-privatekey }
