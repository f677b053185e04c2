# A pool of three machines on Hetzner Cloud. Fill in your values, and the command that joins your cluster.
apiVersion: v1
kind: Secret
metadata:
  name: workers
stringData:
  token: YOUR_API_TOKEN
  # Each machine gets its own token and name in place of the two placeholders.
  userData: |
    #!/bin/sh
    kubeadm join api.example.com:6443 --token '<<BOOTSTRAP_TOKEN>>' \
      --discovery-token-ca-cert-hash sha256:YOUR_CA_HASH  # for machine <<MACHINE_NAME>>
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineClass
metadata:
  name: workers
provider: HCloud
secretRef:
  name: workers
providerSpec:
  # Marks the cluster's servers. Herdsman looks at no others.
  cluster: example
  zone: fsn1
  serverType: cpx22
  # A system image, or a snapshot with this as its label caph-image-name.
  imageName: ubuntu-24.04
  # Of a key in the project; `hcloud ssh-key list` shows it.
  sshFingerprint: YOUR_KEY_FINGERPRINT
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineDeployment
metadata:
  name: workers
spec:
  replicas: 3
  selector:
    matchLabels:
      name: workers
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        name: workers
    spec:
      class:
        kind: MachineClass
        name: workers
