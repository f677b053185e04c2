# A pool of three machines on AWS. Fill in the values from your account, and the command that joins your cluster.
apiVersion: v1
kind: Secret
metadata:
  name: workers
stringData:
  accessKeyID: YOUR_ACCESS_KEY_ID
  secretAccessKey: YOUR_SECRET_ACCESS_KEY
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
provider: AWS
secretRef:
  name: workers
providerSpec:
  region: eu-west-1
  ami: ami-0123456789abcdef0
  machineType: m7i.large
  iam:
    name: workers
  blockDevices:
    - ebs:
        volumeType: gp3
        volumeSize: 50
        encrypted: true
  networkInterfaces:
    - subnetID: subnet-0123456789abcdef0
      securityGroupIDs: [sg-0123456789abcdef0]
  instanceMetadataOptions:
    httpTokens: required
  # These two keys mark the cluster's VMs. Herdsman looks at no others.
  tags:
    kubernetes.io/cluster/example: "1"
    kubernetes.io/role/node: "1"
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
