# A pool of three machines on the sandbox's simulated EC2.
apiVersion: v1
kind: Secret
metadata:
  name: cloud
stringData:
  # Only the simulator accepts this key.
  providerAccessKeyId: AKIASIMULATEDEXAMPLE
  providerSecretAccessKey: simulated/secret+access/key/EXAMPLE00000
  # Herdsman fills in both placeholders for each machine.
  userData: |
    #!/bin/sh
    join-cluster --token '<<BOOTSTRAP_TOKEN>>' --machine '<<MACHINE_NAME>>'
---
# What a machine is made of.
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineClass
metadata:
  name: small
provider: AWS
secretRef: {name: cloud, namespace: default}
providerSpec:
  region: eu-west-1
  ami: ami-0123456789abcdef0
  machineType: m5.large
  iam: {name: nodes}
  blockDevices:
    - ebs: {volumeType: gp3, volumeSize: 50}
  networkInterfaces:
    - subnetID: subnet-a
      securityGroupIDs: [sg-0123456789abcdef0]
  # These two tags make a VM part of the cluster.
  tags:
    kubernetes.io/cluster/sandbox: "1"
    kubernetes.io/role/node: "1"
---
# A second class, to roll the pool to.
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineClass
metadata:
  name: large
provider: AWS
secretRef: {name: cloud, namespace: default}
providerSpec:
  region: eu-west-1
  ami: ami-0123456789abcdef0
  machineType: m5.4xlarge
  iam: {name: nodes}
  blockDevices:
    - ebs: {volumeType: gp3, volumeSize: 200}
  networkInterfaces:
    - subnetID: subnet-a
      securityGroupIDs: [sg-0123456789abcdef0]
  tags:
    kubernetes.io/cluster/sandbox: "1"
    kubernetes.io/role/node: "1"
---
# How many machines there are, and how they are replaced when the template changes.
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineDeployment
metadata:
  name: workers
spec:
  replicas: 3
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {pool: workers}
  template:
    metadata:
      labels: {pool: workers}
    spec:
      class: {kind: MachineClass, name: small}
