apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineClass
metadata:
  name: web
provider: AWS
secretRef: {name: aws}
providerSpec:
  region: eu-west-1
  ami: ami-0123456789abcdef0
  machineType: m5.large
  iam: {name: nodes}
  keyName: admin
  blockDevices:
    - ebs: {volumeType: gp3, volumeSize: 50}
  networkInterfaces:
    - subnetID: subnet-a
      securityGroupIDs: [sg-a]
  tags:
    kubernetes.io/cluster/prod: "1"
    kubernetes.io/role/node: "1"
nodeTemplate:
  capacity: {cpu: 2, gpu: 0, memory: 8Gi}
  instanceType: m5.large
  region: eu-west-1
  zone: eu-west-1a
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineDeployment
metadata:
  name: web
spec:
  replicas: 3
  strategy: {type: Recreate}
  selector:
    matchLabels: &labels {pool: web}
  template:
    metadata:
      labels: *labels
    spec:
      class: {kind: MachineClass, name: web}
      healthTimeout: 10m
---
apiVersion: v1
kind: Secret
metadata: {name: hetzner}
stringData: {hcloud: hunter2}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HetznerCluster
metadata:
  name: blue
spec:
  controlPlaneRegions: [fsn1]
  controlPlaneEndpoint: {host: "", port: 443}
  controlPlaneLoadBalancer:
    region: fsn1
  hcloudNetwork:
    enabled: true
  hetznerSecretRef:
    key: {hcloudToken: hcloud}
  sshKeys: {}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HCloudMachineTemplate
metadata:
  name: blue-workers
spec:
  template:
    spec:
      type: cpx32
      imageName: ubuntu-24.04
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HetznerBareMetalHost
metadata:
  name: rack-1
spec:
  serverID: 1001
