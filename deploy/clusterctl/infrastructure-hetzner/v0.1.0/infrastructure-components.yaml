# Generated from deploy/chart.
---
apiVersion: v1
kind: Namespace
metadata:
  name: caph-system
  labels:
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: policy/v1
kind: PodDisruptionBudget
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      control-plane: caph-controller-manager
metadata:
  name: caph-controller-manager
  namespace: caph-system
  labels:
    app.kubernetes.io/name: herdsman
    app.kubernetes.io/component: caph
    app.kubernetes.io/instance: caph
    app.kubernetes.io/version: "0.1.0"
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: caph-controller-manager
  namespace: caph-system
  labels:
    app.kubernetes.io/name: herdsman
    app.kubernetes.io/component: caph
    app.kubernetes.io/instance: caph
    app.kubernetes.io/version: "0.1.0"
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: HetznerCluster
    listKind: HetznerClusterList
    plural: hetznerclusters
    shortNames:
    - hccl
    singular: hetznercluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.cluster\.x-k8s\.io/cluster-name
      name: Cluster
      type: string
    - jsonPath: .status.ready
      name: Ready
      type: boolean
    - jsonPath: .spec.controlPlaneEndpoint.host
      name: Endpoint
      type: string
    - jsonPath: .spec.controlPlaneRegions
      name: Regions
      priority: 1
      type: string
    - jsonPath: .spec.hcloudNetwork.enabled
      name: Network
      priority: 1
      type: boolean
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].reason
      name: Waiting
      type: string
    - jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].message
      name: Message
      priority: 1
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: "What the machines of one cluster share at Hetzner: credentials, network, placement groups and the API's load balancer."
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What is wanted.
            properties:
              controlPlaneEndpoint:
                description: >-
                  Where the Kubernetes API is reached. An empty host or port is filled in from
                  the load balancer.
                properties:
                  host:
                    description: A name or an IP address.
                    maxLength: 512
                    type: string
                  port:
                    description: The port that clients connect to.
                    format: int32
                    type: integer
                type: object
              controlPlaneLoadBalancer:
                description: The load balancer in front of the API servers. Without this block there is none.
                properties:
                  algorithm:
                    default: round_robin
                    description: How it picks a target for a connection.
                    enum:
                    - round_robin
                    - least_connections
                    type: string
                  enableProxyProtocol:
                    description: Sends the PROXY header to the API servers. It cannot be turned off again.
                    type: boolean
                  enabled:
                    default: true
                    description: Whether there is one. It cannot be changed.
                    type: boolean
                  extraServices:
                    description: More ports to forward. Services that are not listed are removed.
                    items:
                      description: One more port of the load balancer.
                      properties:
                        destinationPort:
                          description: The port on the targets.
                          format: int64
                          maximum: 65535
                          minimum: 1
                          type: integer
                        listenPort:
                          description: The port on the balancer.
                          format: int64
                          maximum: 65535
                          minimum: 1
                          type: integer
                        protocol:
                          description: What is spoken on it.
                          enum:
                          - http
                          - https
                          - tcp
                          type: string
                      type: object
                    type: array
                  healthCheck:
                    description: >-
                      How the API servers are probed. Without it, a new balancer probes /readyz and
                      an existing one keeps its check.
                    properties:
                      domain:
                        description: The Host header to send.
                        type: string
                      intervalSeconds:
                        description: The time between probes.
                        format: int64
                        maximum: 60
                        minimum: 3
                        type: integer
                      path:
                        description: The path to request. It must answer without credentials.
                        type: string
                      port:
                        description: The port to probe, if not that of the API servers.
                        format: int64
                        maximum: 65535
                        minimum: 1
                        type: integer
                      protocol:
                        default: tcp
                        description: tcp only connects; http and https send a request.
                        enum:
                        - tcp
                        - http
                        - https
                        type: string
                      response:
                        description: Text that the answer must contain.
                        type: string
                      retries:
                        description: How many probes in a row must agree before a target's health changes.
                        format: int64
                        maximum: 5
                        minimum: 1
                        type: integer
                      statusCodes:
                        description: The statuses that pass, where ? stands for any digit.
                        items:
                          type: string
                        type: array
                      timeoutSeconds:
                        description: How long a probe may take.
                        format: int64
                        maximum: 60
                        minimum: 1
                        type: integer
                    required:
                    - protocol
                    type: object
                  name:
                    description: The name of an existing balancer to use. Such a balancer outlives the cluster.
                    type: string
                  port:
                    default: 6443
                    description: The port on which the API servers listen. It cannot be changed.
                    format: int64
                    maximum: 65535
                    minimum: 1
                    type: integer
                  region:
                    description: Its location. It cannot be changed.
                    enum:
                    - fsn1
                    - hel1
                    - nbg1
                    - ash
                    - hil
                    - sin
                    type: string
                  targetAddressFamily:
                    description: >-
                      Which addresses of bare-metal control planes become targets. Empty means
                      dualstack.
                    enum:
                    - ipv4
                    - ipv6
                    - dualstack
                    type: string
                  type:
                    default: lb11
                    description: Its size.
                    enum:
                    - lb11
                    - lb21
                    - lb31
                    type: string
                type: object
              controlPlaneRegions:
                description: >-
                  The locations that control planes are spread over. They become the failure
                  domains.
                items:
                  enum:
                  - fsn1
                  - hel1
                  - nbg1
                  - ash
                  - hil
                  - sin
                  type: string
                type: array
              hcloudNetwork:
                description: A private network for the servers and the load balancer. It cannot be changed.
                properties:
                  cidrBlock:
                    default: 10.0.0.0/16
                    description: The addresses of the whole network.
                    type: string
                  enabled:
                    description: Whether there is one.
                    type: boolean
                  networkZone:
                    default: eu-central
                    description: The zone of the subnet, which must hold all locations in use.
                    enum:
                    - eu-central
                    - us-east
                    - us-west
                    - ap-southeast
                    type: string
                  subnetCidrBlock:
                    default: 10.0.0.0/24
                    description: The addresses that servers get.
                    type: string
                required:
                - enabled
                type: object
              hcloudPlacementGroups:
                description: The placement groups that machines may name.
                items:
                  description: A group of up to ten servers that run on different hardware.
                  properties:
                    name:
                      description: The name by which machines refer to it.
                      minLength: 1
                      type: string
                    type:
                      default: spread
                      description: How its servers are placed.
                      enum:
                      - spread
                      type: string
                  required:
                  - name
                  type: object
                type: array
              hetznerSecretRef:
                description: The Secret with the Cloud token and the Robot login.
                properties:
                  key:
                    description: Where each value is in the Secret.
                    properties:
                      hcloudToken:
                        description: Holds the token of the Cloud project.
                        type: string
                      hetznerRobotPassword:
                        default: hetzner-robot-password
                        description: Holds that user's password.
                        type: string
                      hetznerRobotUser:
                        default: hetzner-robot-user
                        description: Holds the user of the Robot webservice.
                        type: string
                      sshKey:
                        default: hcloud-ssh-key-name
                        description: >-
                          Holds the name of one more SSH key of the project, which every cloud server
                          gets.
                        type: string
                    required:
                    - hcloudToken
                    type: object
                  name:
                    default: hetzner
                    description: The Secret's name, in the same namespace.
                    type: string
                required:
                - key
                - name
                type: object
              skipCreatingHetznerSecretInWorkloadCluster:
                description: >-
                  Keeps the credentials from being copied into kube-system of the workload
                  cluster.
                type: boolean
              sshKeys:
                description: The keys that may log in to servers and rescue systems.
                properties:
                  hcloud:
                    description: Keys of the Cloud project, for machines that name none of their own.
                    items:
                      description: An SSH key that is stored at Hetzner.
                      properties:
                        fingerprint:
                          description: Its fingerprint. The controller fills it in.
                          type: string
                        name:
                          description: Its name there.
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  robotRescueSecretRef:
                    description: The key pair with which the controller logs in to rescue systems.
                    properties:
                      key:
                        description: Where each value is in the Secret.
                        properties:
                          name:
                            description: Holds the name under which Robot stores the key.
                            type: string
                          privateKey:
                            description: Holds the private half.
                            type: string
                          publicKey:
                            description: Holds the public half.
                            type: string
                        required:
                        - name
                        - privateKey
                        - publicKey
                        type: object
                      name:
                        description: The Secret's name, in the same namespace.
                        type: string
                    required:
                    - key
                    - name
                    type: object
                type: object
            required:
            - controlPlaneRegions
            - hetznerSecretRef
            - sshKeys
            type: object
          status:
            description: What was last seen.
            properties:
              conditions:
                description: The cluster's state, aspect by aspect.
                items:
                  description: One aspect of an object's state, in the style of Cluster API v1beta1.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      maxLength: 10240
                      minLength: 1
                      type: string
                    reason:
                      description: The cause, as one word for programs.
                      maxLength: 256
                      minLength: 1
                      type: string
                    severity:
                      description: "How bad it is that the status is False: Error, Warning or Info."
                      maxLength: 32
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: The aspect, such as Ready.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - lastTransitionTime
                  - status
                  - type
                  type: object
                type: array
              controlPlaneLoadBalancer:
                description: The load balancer.
                properties:
                  id:
                    description: Hetzner's ID.
                    format: int64
                    type: integer
                  internalIP:
                    description: Its address in the private network.
                    type: string
                  ipv4:
                    description: Its public IPv4 address.
                    type: string
                  ipv6:
                    description: Its public IPv6 address.
                    type: string
                  protected:
                    description: Whether it is protected from deletion.
                    type: boolean
                  proxyProtocolEnabled:
                    description: Whether the API servers get the PROXY header.
                    type: boolean
                  targets:
                    description: What it forwards to.
                    items:
                      description: One target of the load balancer.
                      properties:
                        ip:
                          description: The host's address.
                          type: string
                        serverID:
                          description: The cloud server's ID.
                          format: int64
                          type: integer
                        type:
                          description: server for a cloud server, ip for a bare-metal host.
                          enum:
                          - server
                          - ip
                          type: string
                      required:
                      - type
                      type: object
                    type: array
                type: object
              failureDomains:
                additionalProperties:
                  description: One location that machines can be put in.
                  properties:
                    attributes:
                      additionalProperties:
                        type: string
                      description: Free-form facts about it.
                      type: object
                    controlPlane:
                      description: Whether control planes may run there.
                      type: boolean
                  type: object
                description: The locations that machines can be spread over.
                type: object
              hcloudPlacementGroups:
                description: The placement groups.
                items:
                  description: A placement group as it was last seen.
                  properties:
                    id:
                      description: Hetzner's ID.
                      format: int64
                      type: integer
                    name:
                      description: The name by which machines refer to it.
                      type: string
                    servers:
                      description: The IDs of the servers in it, in order.
                      items:
                        format: int64
                        type: integer
                      type: array
                    type:
                      description: How its servers are placed.
                      type: string
                  type: object
                type: array
              networkStatus:
                description: The private network.
                properties:
                  attachedServers:
                    description: The IDs of the servers in it, in order.
                    items:
                      format: int64
                      type: integer
                    type: array
                  id:
                    description: Hetzner's ID.
                    format: int64
                    type: integer
                type: object
              ready:
                default: false
                description: Whether machines can be made.
                type: boolean
              v1beta2:
                description: The same in the newer form.
                properties:
                  conditions:
                    description: The object's state, aspect by aspect.
                    items:
                      description: One aspect of an object's state, in the style of Kubernetes.
                      properties:
                        lastTransitionTime:
                          description: When the status last changed.
                          format: date-time
                          type: string
                        message:
                          description: The cause, for people.
                          maxLength: 32768
                          type: string
                        observedGeneration:
                          description: The generation of the spec that it speaks of.
                          format: int64
                          minimum: 0
                          type: integer
                        reason:
                          description: The cause, as one word for programs.
                          maxLength: 1024
                          minLength: 1
                          pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                          type: string
                        status:
                          description: True, False or Unknown.
                          enum:
                          - "True"
                          - "False"
                          - Unknown
                          type: string
                        type:
                          description: The aspect, such as Ready.
                          maxLength: 316
                          type: string
                      required:
                      - lastTransitionTime
                      - message
                      - reason
                      - status
                      - type
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - type
                    x-kubernetes-list-type: map
                type: object
            required:
            - ready
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: hetznerclusters.infrastructure.cluster.x-k8s.io
  labels:
    clusterctl.cluster.x-k8s.io: ""
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: HetznerClusterTemplate
    listKind: HetznerClusterTemplateList
    plural: hetznerclustertemplates
    shortNames:
    - hcclt
    singular: hetznerclustertemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: The pattern from which a ClusterClass makes HetznerClusters.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What is wanted. It cannot be changed.
            properties:
              template:
                description: The pattern.
                properties:
                  metadata:
                    description: The labels and annotations that the objects get.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations for the objects.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels for the objects.
                        type: object
                    type: object
                  spec:
                    description: The spec that the objects get.
                    properties:
                      controlPlaneEndpoint:
                        description: >-
                          Where the Kubernetes API is reached. An empty host or port is filled in from
                          the load balancer.
                        properties:
                          host:
                            description: A name or an IP address.
                            maxLength: 512
                            type: string
                          port:
                            description: The port that clients connect to.
                            format: int32
                            type: integer
                        type: object
                      controlPlaneLoadBalancer:
                        description: The load balancer in front of the API servers. Without this block there is none.
                        properties:
                          algorithm:
                            default: round_robin
                            description: How it picks a target for a connection.
                            enum:
                            - round_robin
                            - least_connections
                            type: string
                          enableProxyProtocol:
                            description: Sends the PROXY header to the API servers. It cannot be turned off again.
                            type: boolean
                          enabled:
                            default: true
                            description: Whether there is one. It cannot be changed.
                            type: boolean
                          extraServices:
                            description: More ports to forward. Services that are not listed are removed.
                            items:
                              description: One more port of the load balancer.
                              properties:
                                destinationPort:
                                  description: The port on the targets.
                                  format: int64
                                  maximum: 65535
                                  minimum: 1
                                  type: integer
                                listenPort:
                                  description: The port on the balancer.
                                  format: int64
                                  maximum: 65535
                                  minimum: 1
                                  type: integer
                                protocol:
                                  description: What is spoken on it.
                                  enum:
                                  - http
                                  - https
                                  - tcp
                                  type: string
                              type: object
                            type: array
                          healthCheck:
                            description: >-
                              How the API servers are probed. Without it, a new balancer probes /readyz and
                              an existing one keeps its check.
                            properties:
                              domain:
                                description: The Host header to send.
                                type: string
                              intervalSeconds:
                                description: The time between probes.
                                format: int64
                                maximum: 60
                                minimum: 3
                                type: integer
                              path:
                                description: The path to request. It must answer without credentials.
                                type: string
                              port:
                                description: The port to probe, if not that of the API servers.
                                format: int64
                                maximum: 65535
                                minimum: 1
                                type: integer
                              protocol:
                                default: tcp
                                description: tcp only connects; http and https send a request.
                                enum:
                                - tcp
                                - http
                                - https
                                type: string
                              response:
                                description: Text that the answer must contain.
                                type: string
                              retries:
                                description: How many probes in a row must agree before a target's health changes.
                                format: int64
                                maximum: 5
                                minimum: 1
                                type: integer
                              statusCodes:
                                description: The statuses that pass, where ? stands for any digit.
                                items:
                                  type: string
                                type: array
                              timeoutSeconds:
                                description: How long a probe may take.
                                format: int64
                                maximum: 60
                                minimum: 1
                                type: integer
                            required:
                            - protocol
                            type: object
                          name:
                            description: The name of an existing balancer to use. Such a balancer outlives the cluster.
                            type: string
                          port:
                            default: 6443
                            description: The port on which the API servers listen. It cannot be changed.
                            format: int64
                            maximum: 65535
                            minimum: 1
                            type: integer
                          region:
                            description: Its location. It cannot be changed.
                            enum:
                            - fsn1
                            - hel1
                            - nbg1
                            - ash
                            - hil
                            - sin
                            type: string
                          targetAddressFamily:
                            description: >-
                              Which addresses of bare-metal control planes become targets. Empty means
                              dualstack.
                            enum:
                            - ipv4
                            - ipv6
                            - dualstack
                            type: string
                          type:
                            default: lb11
                            description: Its size.
                            enum:
                            - lb11
                            - lb21
                            - lb31
                            type: string
                        type: object
                      controlPlaneRegions:
                        description: >-
                          The locations that control planes are spread over. They become the failure
                          domains.
                        items:
                          enum:
                          - fsn1
                          - hel1
                          - nbg1
                          - ash
                          - hil
                          - sin
                          type: string
                        type: array
                      hcloudNetwork:
                        description: A private network for the servers and the load balancer. It cannot be changed.
                        properties:
                          cidrBlock:
                            default: 10.0.0.0/16
                            description: The addresses of the whole network.
                            type: string
                          enabled:
                            description: Whether there is one.
                            type: boolean
                          networkZone:
                            default: eu-central
                            description: The zone of the subnet, which must hold all locations in use.
                            enum:
                            - eu-central
                            - us-east
                            - us-west
                            - ap-southeast
                            type: string
                          subnetCidrBlock:
                            default: 10.0.0.0/24
                            description: The addresses that servers get.
                            type: string
                        required:
                        - enabled
                        type: object
                      hcloudPlacementGroups:
                        description: The placement groups that machines may name.
                        items:
                          description: A group of up to ten servers that run on different hardware.
                          properties:
                            name:
                              description: The name by which machines refer to it.
                              minLength: 1
                              type: string
                            type:
                              default: spread
                              description: How its servers are placed.
                              enum:
                              - spread
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                      hetznerSecretRef:
                        description: The Secret with the Cloud token and the Robot login.
                        properties:
                          key:
                            description: Where each value is in the Secret.
                            properties:
                              hcloudToken:
                                description: Holds the token of the Cloud project.
                                type: string
                              hetznerRobotPassword:
                                default: hetzner-robot-password
                                description: Holds that user's password.
                                type: string
                              hetznerRobotUser:
                                default: hetzner-robot-user
                                description: Holds the user of the Robot webservice.
                                type: string
                              sshKey:
                                default: hcloud-ssh-key-name
                                description: >-
                                  Holds the name of one more SSH key of the project, which every cloud server
                                  gets.
                                type: string
                            required:
                            - hcloudToken
                            type: object
                          name:
                            default: hetzner
                            description: The Secret's name, in the same namespace.
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      skipCreatingHetznerSecretInWorkloadCluster:
                        description: >-
                          Keeps the credentials from being copied into kube-system of the workload
                          cluster.
                        type: boolean
                      sshKeys:
                        description: The keys that may log in to servers and rescue systems.
                        properties:
                          hcloud:
                            description: Keys of the Cloud project, for machines that name none of their own.
                            items:
                              description: An SSH key that is stored at Hetzner.
                              properties:
                                fingerprint:
                                  description: Its fingerprint. The controller fills it in.
                                  type: string
                                name:
                                  description: Its name there.
                                  minLength: 1
                                  type: string
                              required:
                              - name
                              type: object
                            type: array
                          robotRescueSecretRef:
                            description: The key pair with which the controller logs in to rescue systems.
                            properties:
                              key:
                                description: Where each value is in the Secret.
                                properties:
                                  name:
                                    description: Holds the name under which Robot stores the key.
                                    type: string
                                  privateKey:
                                    description: Holds the private half.
                                    type: string
                                  publicKey:
                                    description: Holds the public half.
                                    type: string
                                required:
                                - name
                                - privateKey
                                - publicKey
                                type: object
                              name:
                                description: The Secret's name, in the same namespace.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                        type: object
                    required:
                    - controlPlaneRegions
                    - hetznerSecretRef
                    - sshKeys
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: hetznerclustertemplates.infrastructure.cluster.x-k8s.io
  labels:
    clusterctl.cluster.x-k8s.io: ""
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: HCloudMachine
    listKind: HCloudMachineList
    plural: hcloudmachines
    shortNames:
    - hcma
    singular: hcloudmachine
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.cluster\.x-k8s\.io/cluster-name
      name: Cluster
      type: string
    - jsonPath: .metadata.ownerReferences[?(@.kind=="Machine")].name
      name: Machine
      type: string
    - jsonPath: .status.instanceState
      name: Phase
      type: string
    - jsonPath: .spec.type
      name: Type
      priority: 1
      type: string
    - jsonPath: .spec.providerID
      name: ProviderID
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].reason
      name: Waiting
      type: string
    - jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].message
      name: Message
      priority: 1
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: One server in Hetzner Cloud, which backs a Machine of Cluster API.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What is wanted.
            properties:
              imageName:
                description: >-
                  The name of a system image, or the caph-image-name label of a snapshot. Give
                  this or imageURL.
                minLength: 1
                type: string
              imageURL:
                description: An image that imageURLCommand writes to the disk from the rescue system.
                minLength: 1
                type: string
              imageURLCommand:
                description: >-
                  The file name of a program in /shared of the controller's pod that installs
                  imageURL.
                type: string
              placementGroupName:
                description: One of the cluster's placement groups.
                type: string
              providerID:
                description: hcloud:// and the server's ID. The controller sets it.
                type: string
              publicNetwork:
                description: >-
                  Which public addresses the server gets. Without a private network it always
                  gets IPv4.
                properties:
                  enableIPv4:
                    default: true
                    description: Whether it gets an IPv4 address.
                    type: boolean
                  enableIPv6:
                    default: true
                    description: Whether it gets an IPv6 network.
                    type: boolean
                type: object
              sshKeys:
                description: Keys of the Cloud project, in place of the cluster's.
                items:
                  description: An SSH key that is stored at Hetzner.
                  properties:
                    fingerprint:
                      description: Its fingerprint. The controller fills it in.
                      type: string
                    name:
                      description: Its name there.
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                type: array
              type:
                description: The server type, such as cpx32.
                type: string
            required:
            - type
            type: object
          status:
            description: What was last seen.
            properties:
              addresses:
                description: Where it is reached.
                items:
                  description: One address of a machine.
                  properties:
                    address:
                      description: The address or name.
                      maxLength: 256
                      minLength: 1
                      type: string
                    type:
                      description: Hostname, ExternalIP, InternalIP, ExternalDNS or InternalDNS.
                      enum:
                      - Hostname
                      - ExternalIP
                      - InternalIP
                      - ExternalDNS
                      - InternalDNS
                      type: string
                  required:
                  - address
                  - type
                  type: object
                type: array
              bootState:
                description: How far its first boot has come.
                type: string
              bootStateSince:
                description: When it entered that state.
                format: date-time
                type: string
              conditions:
                description: The machine's state, aspect by aspect.
                items:
                  description: One aspect of an object's state, in the style of Cluster API v1beta1.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      maxLength: 10240
                      minLength: 1
                      type: string
                    reason:
                      description: The cause, as one word for programs.
                      maxLength: 256
                      minLength: 1
                      type: string
                    severity:
                      description: "How bad it is that the status is False: Error, Warning or Info."
                      maxLength: 32
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: The aspect, such as Ready.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - lastTransitionTime
                  - status
                  - type
                  type: object
                type: array
              externalIDs:
                description: The actions at Hetzner that the boot waits for.
                properties:
                  actionIdCreateServer:
                    description: The one that creates the server.
                    format: int64
                    type: integer
                  actionIdEnableRescueSystem:
                    description: The one that arms the rescue system.
                    format: int64
                    type: integer
                type: object
              failureMessage:
                description: Not in use.
                type: string
              failureReason:
                description: Not in use.
                type: string
              instanceState:
                description: Hetzner's word for its state.
                type: string
              lastRemediatedAt:
                description: When a reboot last cured it.
                format: date-time
                type: string
              ready:
                description: Whether the server has booted its operating system.
                type: boolean
              region:
                description: Its location.
                enum:
                - fsn1
                - hel1
                - nbg1
                - ash
                - hil
                - sin
                type: string
              sshKeys:
                description: The keys that it was created with.
                items:
                  description: An SSH key that is stored at Hetzner.
                  properties:
                    fingerprint:
                      description: Its fingerprint. The controller fills it in.
                      type: string
                    name:
                      description: Its name there.
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                type: array
              v1beta2:
                description: The same in the newer form.
                properties:
                  conditions:
                    description: The object's state, aspect by aspect.
                    items:
                      description: One aspect of an object's state, in the style of Kubernetes.
                      properties:
                        lastTransitionTime:
                          description: When the status last changed.
                          format: date-time
                          type: string
                        message:
                          description: The cause, for people.
                          maxLength: 32768
                          type: string
                        observedGeneration:
                          description: The generation of the spec that it speaks of.
                          format: int64
                          minimum: 0
                          type: integer
                        reason:
                          description: The cause, as one word for programs.
                          maxLength: 1024
                          minLength: 1
                          pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                          type: string
                        status:
                          description: True, False or Unknown.
                          enum:
                          - "True"
                          - "False"
                          - Unknown
                          type: string
                        type:
                          description: The aspect, such as Ready.
                          maxLength: 316
                          type: string
                      required:
                      - lastTransitionTime
                      - message
                      - reason
                      - status
                      - type
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - type
                    x-kubernetes-list-type: map
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: hcloudmachines.infrastructure.cluster.x-k8s.io
  labels:
    clusterctl.cluster.x-k8s.io: ""
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: HCloudMachineTemplate
    listKind: HCloudMachineTemplateList
    plural: hcloudmachinetemplates
    shortNames:
    - capihcmt
    singular: hcloudmachinetemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template.spec.type
      name: Type
      type: string
    - jsonPath: .spec.template.spec.imageName
      name: Image
      type: string
    - jsonPath: .spec.template.spec.placementGroupName
      name: Placement group
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].reason
      name: Waiting
      type: string
    - jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].message
      name: Message
      priority: 1
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: The pattern from which Cluster API makes HCloudMachines.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What is wanted. It cannot be changed.
            properties:
              template:
                description: The pattern.
                properties:
                  metadata:
                    description: The labels and annotations that the objects get.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations for the objects.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels for the objects.
                        type: object
                    type: object
                  spec:
                    description: The spec that the objects get.
                    properties:
                      imageName:
                        description: >-
                          The name of a system image, or the caph-image-name label of a snapshot. Give
                          this or imageURL.
                        minLength: 1
                        type: string
                      imageURL:
                        description: An image that imageURLCommand writes to the disk from the rescue system.
                        minLength: 1
                        type: string
                      imageURLCommand:
                        description: >-
                          The file name of a program in /shared of the controller's pod that installs
                          imageURL.
                        type: string
                      placementGroupName:
                        description: One of the cluster's placement groups.
                        type: string
                      providerID:
                        description: hcloud:// and the server's ID. The controller sets it.
                        type: string
                      publicNetwork:
                        description: >-
                          Which public addresses the server gets. Without a private network it always
                          gets IPv4.
                        properties:
                          enableIPv4:
                            default: true
                            description: Whether it gets an IPv4 address.
                            type: boolean
                          enableIPv6:
                            default: true
                            description: Whether it gets an IPv6 network.
                            type: boolean
                        type: object
                      sshKeys:
                        description: Keys of the Cloud project, in place of the cluster's.
                        items:
                          description: An SSH key that is stored at Hetzner.
                          properties:
                            fingerprint:
                              description: Its fingerprint. The controller fills it in.
                              type: string
                            name:
                              description: Its name there.
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                      type:
                        description: The server type, such as cpx32.
                        type: string
                    required:
                    - type
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
          status:
            description: What its machines will offer.
            properties:
              capacity:
                additionalProperties:
                  pattern: >-
                    ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+\.?[0-9]*|\.[0-9]+))?$
                  x-kubernetes-int-or-string: true
                description: The processors and memory of one machine.
                type: object
              conditions:
                description: The template's state, aspect by aspect.
                items:
                  description: One aspect of an object's state, in the style of Cluster API v1beta1.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      maxLength: 10240
                      minLength: 1
                      type: string
                    reason:
                      description: The cause, as one word for programs.
                      maxLength: 256
                      minLength: 1
                      type: string
                    severity:
                      description: "How bad it is that the status is False: Error, Warning or Info."
                      maxLength: 32
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: The aspect, such as Ready.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - lastTransitionTime
                  - status
                  - type
                  type: object
                type: array
              nodeInfo:
                description: The platform of its Nodes.
                properties:
                  architecture:
                    description: amd64 or arm64.
                    type: string
                  operatingSystem:
                    description: Always linux.
                    type: string
                type: object
              ownerType:
                description: Cluster or ClusterClass.
                type: string
              v1beta2:
                description: The same in the newer form.
                properties:
                  conditions:
                    description: The object's state, aspect by aspect.
                    items:
                      description: One aspect of an object's state, in the style of Kubernetes.
                      properties:
                        lastTransitionTime:
                          description: When the status last changed.
                          format: date-time
                          type: string
                        message:
                          description: The cause, for people.
                          maxLength: 32768
                          type: string
                        observedGeneration:
                          description: The generation of the spec that it speaks of.
                          format: int64
                          minimum: 0
                          type: integer
                        reason:
                          description: The cause, as one word for programs.
                          maxLength: 1024
                          minLength: 1
                          pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                          type: string
                        status:
                          description: True, False or Unknown.
                          enum:
                          - "True"
                          - "False"
                          - Unknown
                          type: string
                        type:
                          description: The aspect, such as Ready.
                          maxLength: 316
                          type: string
                      required:
                      - lastTransitionTime
                      - message
                      - reason
                      - status
                      - type
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - type
                    x-kubernetes-list-type: map
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: hcloudmachinetemplates.infrastructure.cluster.x-k8s.io
  labels:
    clusterctl.cluster.x-k8s.io: ""
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: HetznerBareMetalMachine
    listKind: HetznerBareMetalMachineList
    plural: hetznerbaremetalmachines
    shortNames:
    - hbmm
    singular: hetznerbaremetalmachine
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.cluster\.x-k8s\.io/cluster-name
      name: Cluster
      type: string
    - jsonPath: .metadata.annotations.infrastructure\.cluster\.x-k8s\.io/HetznerBareMetalHost
      name: Host
      type: string
    - jsonPath: .metadata.ownerReferences[?(@.kind=="Machine")].name
      name: Machine
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].reason
      name: Waiting
      type: string
    - jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].message
      name: Message
      priority: 1
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: The use of one HetznerBareMetalHost by a Machine of Cluster API.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What is wanted.
            properties:
              hostSelector:
                description: The hosts that may be chosen. It cannot be changed.
                properties:
                  matchExpressions:
                    description: Further tests on labels.
                    items:
                      description: One test on a host's label.
                      properties:
                        key:
                          description: The label to test.
                          type: string
                        operator:
                          description: One of in, notin, exists, !, =, ==, !=, gt and lt, in any case.
                          type: string
                        values:
                          description: The values to compare with. Empty for exists and !.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      - values
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that must be present with exactly these values.
                    type: object
                type: object
              installImage:
                description: What to install, and how. It cannot be changed.
                properties:
                  btrfsDefinitions:
                    description: The btrfs subvolumes.
                    items:
                      description: A btrfs subvolume.
                      properties:
                        mount:
                          description: Where it is mounted.
                          type: string
                        subvolume:
                          description: Its name.
                          type: string
                        volume:
                          description: The volume that it is part of.
                          type: string
                      required:
                      - mount
                      - subvolume
                      - volume
                      type: object
                    type: array
                  deviceStringType:
                    description: "How that program is told the disks: short names, which is the default, or wwn."
                    enum:
                    - ""
                    - short
                    - wwn
                    type: string
                  image:
                    description: Where the system comes from.
                    properties:
                      name:
                        description: >-
                          The file name to save it under, without a suffix, such as
                          Ubuntu-2404-noble-amd64-custom.
                        type: string
                      path:
                        description: A file in the rescue system.
                        type: string
                      url:
                        description: An http, https or oci address.
                        type: string
                    type: object
                  imageURLCommand:
                    description: >-
                      The file name of a program in /shared of the controller's pod that installs
                      image.url in place of installimage.
                    type: string
                  logicalVolumeDefinitions:
                    description: The logical volumes, in order.
                    items:
                      description: A logical volume.
                      properties:
                        filesystem:
                          description: Its file system.
                          type: string
                        mount:
                          description: Where it is mounted.
                          type: string
                        name:
                          description: Its name.
                          type: string
                        size:
                          description: Such as 512M or 20G, or all for the rest.
                          type: string
                        vg:
                          description: Its volume group.
                          type: string
                      required:
                      - filesystem
                      - mount
                      - name
                      - size
                      - vg
                      type: object
                    type: array
                  partitions:
                    description: The partitions, in order.
                    items:
                      description: A partition.
                      properties:
                        fileSystem:
                          description: The file system, or for lvm the volume group.
                          type: string
                        mount:
                          description: A path, swap, lvm, or btrfs. and an ID.
                          type: string
                        size:
                          description: Such as 512M or 20G, or all for the rest.
                          type: string
                      required:
                      - fileSystem
                      - mount
                      - size
                      type: object
                    type: array
                  postInstallScript:
                    description: >-
                      A script that runs inside the new system before its first boot. It must not
                      call exit.
                    type: string
                  swraid:
                    default: 0
                    description: 1 for a software RAID over the disks in rootDeviceHints.raid, otherwise 0.
                    enum:
                    - 0
                    - 1
                    format: int64
                    type: integer
                  swraidLevel:
                    default: 1
                    description: The level of that RAID.
                    enum:
                    - 0
                    - 1
                    - 5
                    - 6
                    - 10
                    format: int64
                    type: integer
                required:
                - image
                - partitions
                type: object
              providerID:
                description: >-
                  hcloud://bm- or hrobot:// and the server's number. The controller sets it once
                  the host is provisioned.
                type: string
              skipCheckDisk:
                description: Installs even on a disk that fails the health check.
                type: boolean
              sshSpec:
                description: How to log in to the installed system. It cannot be changed.
                properties:
                  noSSHAfterInstallImage:
                    description: Forbids logging in to the installed system.
                    type: boolean
                  portAfterCloudInit:
                    description: Not in use.
                    format: int64
                    type: integer
                  portAfterInstallImage:
                    default: 22
                    description: The port on which the installed system listens.
                    format: int64
                    type: integer
                  secretRef:
                    description: >-
                      The key pair. If it is not the rescue system's, the image or its scripts must
                      authorise it.
                    properties:
                      key:
                        description: Where each value is in the Secret.
                        properties:
                          name:
                            description: Holds the name under which Robot stores the key.
                            type: string
                          privateKey:
                            description: Holds the private half.
                            type: string
                          publicKey:
                            description: Holds the public half.
                            type: string
                        required:
                        - name
                        - privateKey
                        - publicKey
                        type: object
                      name:
                        description: The Secret's name, in the same namespace.
                        type: string
                    required:
                    - key
                    - name
                    type: object
                required:
                - secretRef
                type: object
            required:
            - installImage
            type: object
          status:
            description: What was last seen.
            properties:
              addresses:
                description: Where it is reached.
                items:
                  description: One address of a machine.
                  properties:
                    address:
                      description: The address or name.
                      maxLength: 256
                      minLength: 1
                      type: string
                    type:
                      description: Hostname, ExternalIP, InternalIP, ExternalDNS or InternalDNS.
                      enum:
                      - Hostname
                      - ExternalIP
                      - InternalIP
                      - ExternalDNS
                      - InternalDNS
                      type: string
                  required:
                  - address
                  - type
                  type: object
                type: array
              conditions:
                description: The machine's state, aspect by aspect.
                items:
                  description: One aspect of an object's state, in the style of Cluster API v1beta1.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      maxLength: 10240
                      minLength: 1
                      type: string
                    reason:
                      description: The cause, as one word for programs.
                      maxLength: 256
                      minLength: 1
                      type: string
                    severity:
                      description: "How bad it is that the status is False: Error, Warning or Info."
                      maxLength: 32
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: The aspect, such as Ready.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - lastTransitionTime
                  - status
                  - type
                  type: object
                type: array
              failureMessage:
                description: Not in use.
                type: string
              failureReason:
                description: Not in use.
                type: string
              lastRemediatedAt:
                description: When a reboot last cured it.
                format: date-time
                type: string
              lastUpdated:
                description: When the phase or the addresses last changed.
                format: date-time
                type: string
              phase:
                description: Pending, Provisioning, Running or Deleting.
                type: string
              ready:
                description: Whether it has a host that has not failed.
                type: boolean
              v1beta2:
                description: The same in the newer form.
                properties:
                  conditions:
                    description: The object's state, aspect by aspect.
                    items:
                      description: One aspect of an object's state, in the style of Kubernetes.
                      properties:
                        lastTransitionTime:
                          description: When the status last changed.
                          format: date-time
                          type: string
                        message:
                          description: The cause, for people.
                          maxLength: 32768
                          type: string
                        observedGeneration:
                          description: The generation of the spec that it speaks of.
                          format: int64
                          minimum: 0
                          type: integer
                        reason:
                          description: The cause, as one word for programs.
                          maxLength: 1024
                          minLength: 1
                          pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                          type: string
                        status:
                          description: True, False or Unknown.
                          enum:
                          - "True"
                          - "False"
                          - Unknown
                          type: string
                        type:
                          description: The aspect, such as Ready.
                          maxLength: 316
                          type: string
                      required:
                      - lastTransitionTime
                      - message
                      - reason
                      - status
                      - type
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - type
                    x-kubernetes-list-type: map
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: hetznerbaremetalmachines.infrastructure.cluster.x-k8s.io
  labels:
    clusterctl.cluster.x-k8s.io: ""
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: HetznerBareMetalMachineTemplate
    listKind: HetznerBareMetalMachineTemplateList
    plural: hetznerbaremetalmachinetemplates
    shortNames:
    - hbmmt
    singular: hetznerbaremetalmachinetemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: The pattern from which Cluster API makes HetznerBareMetalMachines.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What is wanted. It cannot be changed.
            properties:
              template:
                description: The pattern.
                properties:
                  metadata:
                    description: The labels and annotations that the objects get.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations for the objects.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels for the objects.
                        type: object
                    type: object
                  spec:
                    description: The spec that the objects get.
                    properties:
                      hostSelector:
                        description: The hosts that may be chosen. It cannot be changed.
                        properties:
                          matchExpressions:
                            description: Further tests on labels.
                            items:
                              description: One test on a host's label.
                              properties:
                                key:
                                  description: The label to test.
                                  type: string
                                operator:
                                  description: One of in, notin, exists, !, =, ==, !=, gt and lt, in any case.
                                  type: string
                                values:
                                  description: The values to compare with. Empty for exists and !.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              - values
                              type: object
                            type: array
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: Labels that must be present with exactly these values.
                            type: object
                        type: object
                      installImage:
                        description: What to install, and how. It cannot be changed.
                        properties:
                          btrfsDefinitions:
                            description: The btrfs subvolumes.
                            items:
                              description: A btrfs subvolume.
                              properties:
                                mount:
                                  description: Where it is mounted.
                                  type: string
                                subvolume:
                                  description: Its name.
                                  type: string
                                volume:
                                  description: The volume that it is part of.
                                  type: string
                              required:
                              - mount
                              - subvolume
                              - volume
                              type: object
                            type: array
                          deviceStringType:
                            description: "How that program is told the disks: short names, which is the default, or wwn."
                            enum:
                            - ""
                            - short
                            - wwn
                            type: string
                          image:
                            description: Where the system comes from.
                            properties:
                              name:
                                description: >-
                                  The file name to save it under, without a suffix, such as
                                  Ubuntu-2404-noble-amd64-custom.
                                type: string
                              path:
                                description: A file in the rescue system.
                                type: string
                              url:
                                description: An http, https or oci address.
                                type: string
                            type: object
                          imageURLCommand:
                            description: >-
                              The file name of a program in /shared of the controller's pod that installs
                              image.url in place of installimage.
                            type: string
                          logicalVolumeDefinitions:
                            description: The logical volumes, in order.
                            items:
                              description: A logical volume.
                              properties:
                                filesystem:
                                  description: Its file system.
                                  type: string
                                mount:
                                  description: Where it is mounted.
                                  type: string
                                name:
                                  description: Its name.
                                  type: string
                                size:
                                  description: Such as 512M or 20G, or all for the rest.
                                  type: string
                                vg:
                                  description: Its volume group.
                                  type: string
                              required:
                              - filesystem
                              - mount
                              - name
                              - size
                              - vg
                              type: object
                            type: array
                          partitions:
                            description: The partitions, in order.
                            items:
                              description: A partition.
                              properties:
                                fileSystem:
                                  description: The file system, or for lvm the volume group.
                                  type: string
                                mount:
                                  description: A path, swap, lvm, or btrfs. and an ID.
                                  type: string
                                size:
                                  description: Such as 512M or 20G, or all for the rest.
                                  type: string
                              required:
                              - fileSystem
                              - mount
                              - size
                              type: object
                            type: array
                          postInstallScript:
                            description: >-
                              A script that runs inside the new system before its first boot. It must not
                              call exit.
                            type: string
                          swraid:
                            default: 0
                            description: 1 for a software RAID over the disks in rootDeviceHints.raid, otherwise 0.
                            enum:
                            - 0
                            - 1
                            format: int64
                            type: integer
                          swraidLevel:
                            default: 1
                            description: The level of that RAID.
                            enum:
                            - 0
                            - 1
                            - 5
                            - 6
                            - 10
                            format: int64
                            type: integer
                        required:
                        - image
                        - partitions
                        type: object
                      providerID:
                        description: >-
                          hcloud://bm- or hrobot:// and the server's number. The controller sets it once
                          the host is provisioned.
                        type: string
                      skipCheckDisk:
                        description: Installs even on a disk that fails the health check.
                        type: boolean
                      sshSpec:
                        description: How to log in to the installed system. It cannot be changed.
                        properties:
                          noSSHAfterInstallImage:
                            description: Forbids logging in to the installed system.
                            type: boolean
                          portAfterCloudInit:
                            description: Not in use.
                            format: int64
                            type: integer
                          portAfterInstallImage:
                            default: 22
                            description: The port on which the installed system listens.
                            format: int64
                            type: integer
                          secretRef:
                            description: >-
                              The key pair. If it is not the rescue system's, the image or its scripts must
                              authorise it.
                            properties:
                              key:
                                description: Where each value is in the Secret.
                                properties:
                                  name:
                                    description: Holds the name under which Robot stores the key.
                                    type: string
                                  privateKey:
                                    description: Holds the private half.
                                    type: string
                                  publicKey:
                                    description: Holds the public half.
                                    type: string
                                required:
                                - name
                                - privateKey
                                - publicKey
                                type: object
                              name:
                                description: The Secret's name, in the same namespace.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                        required:
                        - secretRef
                        type: object
                    required:
                    - installImage
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: hetznerbaremetalmachinetemplates.infrastructure.cluster.x-k8s.io
  labels:
    clusterctl.cluster.x-k8s.io: ""
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    kind: HetznerBareMetalHost
    listKind: HetznerBareMetalHostList
    plural: hetznerbaremetalhosts
    shortNames:
    - hbmh
    singular: hetznerbaremetalhost
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.serverID
      name: Server
      type: integer
    - jsonPath: .spec.status.provisioningState
      name: Phase
      type: string
    - jsonPath: .spec.status.ipv4
      name: IPv4
      type: string
    - jsonPath: .spec.maintenanceMode
      name: Maintenance
      type: boolean
    - jsonPath: .spec.consumerRef.name
      name: Machine
      type: string
    - jsonPath: .spec.status.ipv6
      name: IPv6
      priority: 1
      type: string
    - jsonPath: .spec.status.hardwareDetails.cpu.threads
      name: CPU
      priority: 1
      type: integer
    - jsonPath: .spec.status.hardwareDetails.ramGB
      name: RAM
      priority: 1
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.status.v1beta2.conditions[?(@.type=="Waiting")].reason
      name: Waiting
      type: string
    - jsonPath: .spec.status.v1beta2.conditions[?(@.type=="Waiting")].message
      name: Message
      priority: 1
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: >-
          A dedicated server in Robot, which one HetznerBareMetalMachine at a time can
          use.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The server, and under status all that is known about it.
            properties:
              consumerRef:
                description: The machine that uses it. The controller sets it.
                properties:
                  apiVersion:
                    description: Its group and version.
                    type: string
                  fieldPath:
                    description: Not in use.
                    type: string
                  kind:
                    description: Its kind.
                    type: string
                  name:
                    description: Its name.
                    type: string
                  namespace:
                    description: Its namespace.
                    type: string
                  resourceVersion:
                    description: Not in use.
                    type: string
                  uid:
                    description: Not in use.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              description:
                description: A note for people.
                type: string
              maintenanceMode:
                description: Keeps it from being chosen, and has the machine that uses it replaced.
                type: boolean
              rootDeviceHints:
                description: >-
                  The disks to install on. Without them the host waits in the rescue system, with
                  its disks listed under status.
                properties:
                  raid:
                    description: The disks of a software RAID.
                    properties:
                      wwn:
                        description: Their world wide names, at least two.
                        items:
                          type: string
                        type: array
                    type: object
                  wwn:
                    description: The world wide name of a single disk.
                    type: string
                type: object
              serverID:
                description: >-
                  The server's number in Robot. It cannot be changed, and no two hosts may share
                  it.
                format: int64
                type: integer
              status:
                description: The controller's record. It is in the spec so that it survives a move.
                properties:
                  conditions:
                    description: The host's state, aspect by aspect.
                    items:
                      description: One aspect of an object's state, in the style of Cluster API v1beta1.
                      properties:
                        lastTransitionTime:
                          description: When the status last changed.
                          format: date-time
                          type: string
                        message:
                          description: The cause, for people.
                          maxLength: 10240
                          minLength: 1
                          type: string
                        reason:
                          description: The cause, as one word for programs.
                          maxLength: 256
                          minLength: 1
                          type: string
                        severity:
                          description: "How bad it is that the status is False: Error, Warning or Info."
                          maxLength: 32
                          type: string
                        status:
                          description: True, False or Unknown.
                          type: string
                        type:
                          description: The aspect, such as Ready.
                          maxLength: 256
                          minLength: 1
                          type: string
                      required:
                      - lastTransitionTime
                      - status
                      - type
                      type: object
                    type: array
                  errorCount:
                    default: 0
                    description: How often in a row that error has occurred.
                    format: int64
                    type: integer
                  errorMessage:
                    description: The error, for people. A host that has one is not chosen.
                    type: string
                  errorType:
                    description: The kind of error, or the last reboot or reset that was sent.
                    type: string
                  hardwareDetails:
                    description: Its hardware, as the rescue system last saw it.
                    properties:
                      cpu:
                        description: Its processors.
                        properties:
                          arch:
                            description: The architecture, such as x86_64.
                            type: string
                          clockGigahertz:
                            description: The highest clock rate.
                            type: string
                          cores:
                            description: Not in use.
                            format: int64
                            type: integer
                          flags:
                            description: The feature flags.
                            items:
                              type: string
                            type: array
                          model:
                            description: The model's name.
                            type: string
                          threads:
                            description: The number of logical processors.
                            format: int64
                            type: integer
                        type: object
                      nics:
                        description: One entry for each address of each interface that is up.
                        items:
                          description: One address of a network interface.
                          properties:
                            ip:
                              description: The address, with its prefix length.
                              type: string
                            mac:
                              description: Its hardware address.
                              pattern: "[0-9a-fA-F]{2}(:[0-9a-fA-F]{2}){5}"
                              type: string
                            model:
                              description: Its PCI model.
                              type: string
                            name:
                              description: The interface's name.
                              type: string
                            speedMbps:
                              description: The link's speed, or 0 if it is unknown.
                              format: int64
                              type: integer
                          type: object
                        type: array
                      ramGB:
                        description: Its memory.
                        format: int64
                        type: integer
                      storage:
                        description: Its disks.
                        items:
                          description: A disk.
                          properties:
                            hctl:
                              description: Its SCSI address.
                              type: string
                            model:
                              description: Its model.
                              type: string
                            name:
                              description: Not in use, because device names change between boots.
                              type: string
                            rota:
                              description: Whether it spins.
                              type: boolean
                            serialNumber:
                              description: Its serial number.
                              type: string
                            sizeBytes:
                              description: Its size in bytes.
                              format: int64
                              type: integer
                            sizeGB:
                              description: Its size in units of 10^9 bytes.
                              format: int64
                              type: integer
                            vendor:
                              description: Its maker.
                              type: string
                            wwn:
                              description: Its world wide name, for rootDeviceHints.
                              type: string
                          type: object
                        type: array
                    type: object
                  hetznerClusterRef:
                    description: The HetznerCluster whose credentials are used for it.
                    type: string
                  installImage:
                    description: >-
                      A copy of the machine's. Setting it starts provisioning, and clearing it starts
                      deprovisioning.
                    properties:
                      btrfsDefinitions:
                        description: The btrfs subvolumes.
                        items:
                          description: A btrfs subvolume.
                          properties:
                            mount:
                              description: Where it is mounted.
                              type: string
                            subvolume:
                              description: Its name.
                              type: string
                            volume:
                              description: The volume that it is part of.
                              type: string
                          required:
                          - mount
                          - subvolume
                          - volume
                          type: object
                        type: array
                      deviceStringType:
                        description: "How that program is told the disks: short names, which is the default, or wwn."
                        enum:
                        - ""
                        - short
                        - wwn
                        type: string
                      image:
                        description: Where the system comes from.
                        properties:
                          name:
                            description: >-
                              The file name to save it under, without a suffix, such as
                              Ubuntu-2404-noble-amd64-custom.
                            type: string
                          path:
                            description: A file in the rescue system.
                            type: string
                          url:
                            description: An http, https or oci address.
                            type: string
                        type: object
                      imageURLCommand:
                        description: >-
                          The file name of a program in /shared of the controller's pod that installs
                          image.url in place of installimage.
                        type: string
                      logicalVolumeDefinitions:
                        description: The logical volumes, in order.
                        items:
                          description: A logical volume.
                          properties:
                            filesystem:
                              description: Its file system.
                              type: string
                            mount:
                              description: Where it is mounted.
                              type: string
                            name:
                              description: Its name.
                              type: string
                            size:
                              description: Such as 512M or 20G, or all for the rest.
                              type: string
                            vg:
                              description: Its volume group.
                              type: string
                          required:
                          - filesystem
                          - mount
                          - name
                          - size
                          - vg
                          type: object
                        type: array
                      partitions:
                        description: The partitions, in order.
                        items:
                          description: A partition.
                          properties:
                            fileSystem:
                              description: The file system, or for lvm the volume group.
                              type: string
                            mount:
                              description: A path, swap, lvm, or btrfs. and an ID.
                              type: string
                            size:
                              description: Such as 512M or 20G, or all for the rest.
                              type: string
                          required:
                          - fileSystem
                          - mount
                          - size
                          type: object
                        type: array
                      postInstallScript:
                        description: >-
                          A script that runs inside the new system before its first boot. It must not
                          call exit.
                        type: string
                      swraid:
                        default: 0
                        description: 1 for a software RAID over the disks in rootDeviceHints.raid, otherwise 0.
                        enum:
                        - 0
                        - 1
                        format: int64
                        type: integer
                      swraidLevel:
                        default: 1
                        description: The level of that RAID.
                        enum:
                        - 0
                        - 1
                        - 5
                        - 6
                        - 10
                        format: int64
                        type: integer
                    required:
                    - image
                    - partitions
                    type: object
                  ipv4:
                    description: Its main IPv4 address.
                    type: string
                  ipv6:
                    description: The first address of its IPv6 network.
                    type: string
                  lastUpdated:
                    description: When the stage or the error last changed.
                    format: date-time
                    type: string
                  nodeBootID:
                    description: The boot ID that its Node last reported.
                    type: string
                  provisioningState:
                    description: The stage that it is in. Empty means idle.
                    type: string
                  rebootTriggeredAt:
                    description: When the boot that is awaited was asked for.
                    format: date-time
                    type: string
                  rebootTypes:
                    description: The resets that Robot offers for it.
                    items:
                      type: string
                    type: array
                  rebooted:
                    description: Whether the reboot that the annotation asks for is under way.
                    type: boolean
                  sshSpec:
                    description: A copy of the machine's.
                    properties:
                      noSSHAfterInstallImage:
                        description: Forbids logging in to the installed system.
                        type: boolean
                      portAfterCloudInit:
                        description: Not in use.
                        format: int64
                        type: integer
                      portAfterInstallImage:
                        default: 22
                        description: The port on which the installed system listens.
                        format: int64
                        type: integer
                      secretRef:
                        description: >-
                          The key pair. If it is not the rescue system's, the image or its scripts must
                          authorise it.
                        properties:
                          key:
                            description: Where each value is in the Secret.
                            properties:
                              name:
                                description: Holds the name under which Robot stores the key.
                                type: string
                              privateKey:
                                description: Holds the private half.
                                type: string
                              publicKey:
                                description: Holds the public half.
                                type: string
                            required:
                            - name
                            - privateKey
                            - publicKey
                            type: object
                          name:
                            description: The Secret's name, in the same namespace.
                            type: string
                        required:
                        - key
                        - name
                        type: object
                    required:
                    - secretRef
                    type: object
                  sshStatus:
                    description: The SSH keys that it was provisioned with.
                    properties:
                      currentOS:
                        description: The Secret with the key of the installed system.
                        properties:
                          credentials:
                            description: The Secret.
                            properties:
                              name:
                                description: Its name.
                                type: string
                              namespace:
                                description: Its namespace.
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          credentialsDataHash:
                            description: The SHA-256 of its data, in base64.
                            format: byte
                            type: string
                          credentialsVersion:
                            description: Its resource version, which earlier versions recorded in place of the hash.
                            type: string
                        type: object
                      currentRescue:
                        description: The Secret with the key of the rescue system.
                        properties:
                          credentials:
                            description: The Secret.
                            properties:
                              name:
                                description: Its name.
                                type: string
                              namespace:
                                description: Its namespace.
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          credentialsDataHash:
                            description: The SHA-256 of its data, in base64.
                            format: byte
                            type: string
                          credentialsVersion:
                            description: Its resource version, which earlier versions recorded in place of the hash.
                            type: string
                        type: object
                      osKey:
                        description: The key of the installed system, as Robot stores it.
                        properties:
                          fingerprint:
                            description: Its fingerprint. The controller fills it in.
                            type: string
                          name:
                            description: Its name there.
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      rescueKey:
                        description: The key of the rescue system, as Robot stores it.
                        properties:
                          fingerprint:
                            description: Its fingerprint. The controller fills it in.
                            type: string
                          name:
                            description: Its name there.
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                    type: object
                  userData:
                    description: The Secret with the bootstrap data.
                    properties:
                      name:
                        description: Its name.
                        type: string
                      namespace:
                        description: Its namespace.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  v1beta2:
                    description: The same in the newer form.
                    properties:
                      conditions:
                        description: The object's state, aspect by aspect.
                        items:
                          description: One aspect of an object's state, in the style of Kubernetes.
                          properties:
                            lastTransitionTime:
                              description: When the status last changed.
                              format: date-time
                              type: string
                            message:
                              description: The cause, for people.
                              maxLength: 32768
                              type: string
                            observedGeneration:
                              description: The generation of the spec that it speaks of.
                              format: int64
                              minimum: 0
                              type: integer
                            reason:
                              description: The cause, as one word for programs.
                              maxLength: 1024
                              minLength: 1
                              pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                              type: string
                            status:
                              description: True, False or Unknown.
                              enum:
                              - "True"
                              - "False"
                              - Unknown
                              type: string
                            type:
                              description: The aspect, such as Ready.
                              maxLength: 316
                              type: string
                          required:
                          - lastTransitionTime
                          - message
                          - reason
                          - status
                          - type
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - type
                        x-kubernetes-list-type: map
                    type: object
                required:
                - errorCount
                - hetznerClusterRef
                type: object
            required:
            - serverID
            type: object
          status:
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: hetznerbaremetalhosts.infrastructure.cluster.x-k8s.io
  labels:
    clusterctl.cluster.x-k8s.io: ""
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: HCloudRemediation
    listKind: HCloudRemediationList
    plural: hcloudremediations
    shortNames:
    - hcr
    singular: hcloudremediation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.lastRemediated
      name: Last remediated
      type: date
    - jsonPath: .status.retryCount
      name: Retry count
      type: integer
    - jsonPath: .spec.strategy.retryLimit
      name: Retry limit
      type: integer
    - jsonPath: .spec.strategy.timeout
      name: Timeout
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].reason
      name: Waiting
      type: string
    - jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].message
      name: Message
      priority: 1
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: >-
          An attempt to cure an unhealthy cloud server by rebooting it. A
          MachineHealthCheck makes and removes it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What is wanted.
            properties:
              strategy:
                description: What to try, how often and for how long.
                properties:
                  cooldown:
                    default: 30m
                    description: >-
                      A machine that fails again this soon after a cure is replaced without a reboot.
                      0s turns that off.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of 0s or more
                      rule: duration(self) >= duration('0s')
                  retryLimit:
                    description: How many reboots to try. With 0 the machine is replaced at once.
                    format: int64
                    type: integer
                  timeout:
                    description: How long to wait after each reboot, such as 3m.
                    type: string
                  type:
                    default: Reboot
                    description: Only Reboot is known.
                    type: string
                required:
                - timeout
                type: object
            type: object
          status:
            description: How far it has come.
            properties:
              conditions:
                description: The remediation's state, aspect by aspect.
                items:
                  description: One aspect of an object's state, in the style of Cluster API v1beta1.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      maxLength: 10240
                      minLength: 1
                      type: string
                    reason:
                      description: The cause, as one word for programs.
                      maxLength: 256
                      minLength: 1
                      type: string
                    severity:
                      description: "How bad it is that the status is False: Error, Warning or Info."
                      maxLength: 32
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: The aspect, such as Ready.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - lastTransitionTime
                  - status
                  - type
                  type: object
                type: array
              lastRemediated:
                description: When the last one was sent.
                format: date-time
                type: string
              phase:
                description: Running, Waiting, Succeeded, or Deleting machine.
                type: string
              retryCount:
                description: How many reboots were sent.
                format: int64
                type: integer
              v1beta2:
                description: The same in the newer form.
                properties:
                  conditions:
                    description: The object's state, aspect by aspect.
                    items:
                      description: One aspect of an object's state, in the style of Kubernetes.
                      properties:
                        lastTransitionTime:
                          description: When the status last changed.
                          format: date-time
                          type: string
                        message:
                          description: The cause, for people.
                          maxLength: 32768
                          type: string
                        observedGeneration:
                          description: The generation of the spec that it speaks of.
                          format: int64
                          minimum: 0
                          type: integer
                        reason:
                          description: The cause, as one word for programs.
                          maxLength: 1024
                          minLength: 1
                          pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                          type: string
                        status:
                          description: True, False or Unknown.
                          enum:
                          - "True"
                          - "False"
                          - Unknown
                          type: string
                        type:
                          description: The aspect, such as Ready.
                          maxLength: 316
                          type: string
                      required:
                      - lastTransitionTime
                      - message
                      - reason
                      - status
                      - type
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - type
                    x-kubernetes-list-type: map
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: hcloudremediations.infrastructure.cluster.x-k8s.io
  labels:
    clusterctl.cluster.x-k8s.io: ""
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: HCloudRemediationTemplate
    listKind: HCloudRemediationTemplateList
    plural: hcloudremediationtemplates
    shortNames:
    - hcrt
    singular: hcloudremediationtemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template.spec.strategy.retryLimit
      name: Retry limit
      type: integer
    - jsonPath: .spec.template.spec.strategy.timeout
      name: Timeout
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: The pattern from which a MachineHealthCheck makes HCloudRemediations.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What is wanted.
            properties:
              template:
                description: The pattern.
                properties:
                  metadata:
                    description: The labels and annotations that the objects get.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations for the objects.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels for the objects.
                        type: object
                    type: object
                  spec:
                    description: The spec that the objects get.
                    properties:
                      strategy:
                        description: What to try, how often and for how long.
                        properties:
                          cooldown:
                            default: 30m
                            description: >-
                              A machine that fails again this soon after a cure is replaced without a reboot.
                              0s turns that off.
                            type: string
                            x-kubernetes-validations:
                            - message: must be a duration of 0s or more
                              rule: duration(self) >= duration('0s')
                          retryLimit:
                            description: How many reboots to try. With 0 the machine is replaced at once.
                            format: int64
                            type: integer
                          timeout:
                            description: How long to wait after each reboot, such as 3m.
                            type: string
                          type:
                            default: Reboot
                            description: Only Reboot is known.
                            type: string
                        required:
                        - timeout
                        type: object
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
          status:
            description: Not in use.
            properties:
              status:
                description: Not in use.
                properties:
                  conditions:
                    description: The remediation's state, aspect by aspect.
                    items:
                      description: One aspect of an object's state, in the style of Cluster API v1beta1.
                      properties:
                        lastTransitionTime:
                          description: When the status last changed.
                          format: date-time
                          type: string
                        message:
                          description: The cause, for people.
                          maxLength: 10240
                          minLength: 1
                          type: string
                        reason:
                          description: The cause, as one word for programs.
                          maxLength: 256
                          minLength: 1
                          type: string
                        severity:
                          description: "How bad it is that the status is False: Error, Warning or Info."
                          maxLength: 32
                          type: string
                        status:
                          description: True, False or Unknown.
                          type: string
                        type:
                          description: The aspect, such as Ready.
                          maxLength: 256
                          minLength: 1
                          type: string
                      required:
                      - lastTransitionTime
                      - status
                      - type
                      type: object
                    type: array
                  lastRemediated:
                    description: When the last one was sent.
                    format: date-time
                    type: string
                  phase:
                    description: Running, Waiting, Succeeded, or Deleting machine.
                    type: string
                  retryCount:
                    description: How many reboots were sent.
                    format: int64
                    type: integer
                  v1beta2:
                    description: The same in the newer form.
                    properties:
                      conditions:
                        description: The object's state, aspect by aspect.
                        items:
                          description: One aspect of an object's state, in the style of Kubernetes.
                          properties:
                            lastTransitionTime:
                              description: When the status last changed.
                              format: date-time
                              type: string
                            message:
                              description: The cause, for people.
                              maxLength: 32768
                              type: string
                            observedGeneration:
                              description: The generation of the spec that it speaks of.
                              format: int64
                              minimum: 0
                              type: integer
                            reason:
                              description: The cause, as one word for programs.
                              maxLength: 1024
                              minLength: 1
                              pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                              type: string
                            status:
                              description: True, False or Unknown.
                              enum:
                              - "True"
                              - "False"
                              - Unknown
                              type: string
                            type:
                              description: The aspect, such as Ready.
                              maxLength: 316
                              type: string
                          required:
                          - lastTransitionTime
                          - message
                          - reason
                          - status
                          - type
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - type
                        x-kubernetes-list-type: map
                    type: object
                type: object
            required:
            - status
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: hcloudremediationtemplates.infrastructure.cluster.x-k8s.io
  labels:
    clusterctl.cluster.x-k8s.io: ""
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: HetznerBareMetalRemediation
    listKind: HetznerBareMetalRemediationList
    plural: hetznerbaremetalremediations
    shortNames:
    - hbr
    singular: hetznerbaremetalremediation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.lastRemediated
      name: Last remediated
      type: date
    - jsonPath: .status.retryCount
      name: Retry count
      type: integer
    - jsonPath: .spec.strategy.retryLimit
      name: Retry limit
      type: integer
    - jsonPath: .spec.strategy.timeout
      name: Timeout
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].reason
      name: Waiting
      type: string
    - jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].message
      name: Message
      priority: 1
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: >-
          An attempt to cure an unhealthy bare-metal host by rebooting it. A
          MachineHealthCheck makes and removes it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What is wanted.
            properties:
              strategy:
                description: What to try, how often and for how long.
                properties:
                  cooldown:
                    default: 30m
                    description: >-
                      A machine that fails again this soon after a cure is replaced without a reboot.
                      0s turns that off.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of 0s or more
                      rule: duration(self) >= duration('0s')
                  onExhaustion:
                    description: "Bare metal only: Reuse puts a host that no reboot cured back into the pool, Retire sets it aside."
                    enum:
                    - Reuse
                    - Retire
                    type: string
                  retryLimit:
                    description: How many reboots to try. With 0 the machine is replaced at once.
                    format: int64
                    type: integer
                  timeout:
                    description: How long to wait after each reboot, such as 3m.
                    type: string
                  type:
                    default: Reboot
                    description: Only Reboot is known.
                    type: string
                required:
                - timeout
                type: object
            type: object
          status:
            description: How far it has come.
            properties:
              conditions:
                description: The remediation's state, aspect by aspect.
                items:
                  description: One aspect of an object's state, in the style of Cluster API v1beta1.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      maxLength: 10240
                      minLength: 1
                      type: string
                    reason:
                      description: The cause, as one word for programs.
                      maxLength: 256
                      minLength: 1
                      type: string
                    severity:
                      description: "How bad it is that the status is False: Error, Warning or Info."
                      maxLength: 32
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: The aspect, such as Ready.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - lastTransitionTime
                  - status
                  - type
                  type: object
                type: array
              lastRemediated:
                description: When the last one was sent.
                format: date-time
                type: string
              phase:
                description: Running, Waiting, Succeeded, or Deleting machine.
                type: string
              retryCount:
                description: How many reboots were sent.
                format: int64
                type: integer
              v1beta2:
                description: The same in the newer form.
                properties:
                  conditions:
                    description: The object's state, aspect by aspect.
                    items:
                      description: One aspect of an object's state, in the style of Kubernetes.
                      properties:
                        lastTransitionTime:
                          description: When the status last changed.
                          format: date-time
                          type: string
                        message:
                          description: The cause, for people.
                          maxLength: 32768
                          type: string
                        observedGeneration:
                          description: The generation of the spec that it speaks of.
                          format: int64
                          minimum: 0
                          type: integer
                        reason:
                          description: The cause, as one word for programs.
                          maxLength: 1024
                          minLength: 1
                          pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                          type: string
                        status:
                          description: True, False or Unknown.
                          enum:
                          - "True"
                          - "False"
                          - Unknown
                          type: string
                        type:
                          description: The aspect, such as Ready.
                          maxLength: 316
                          type: string
                      required:
                      - lastTransitionTime
                      - message
                      - reason
                      - status
                      - type
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - type
                    x-kubernetes-list-type: map
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: hetznerbaremetalremediations.infrastructure.cluster.x-k8s.io
  labels:
    clusterctl.cluster.x-k8s.io: ""
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: HetznerBareMetalRemediationTemplate
    listKind: HetznerBareMetalRemediationTemplateList
    plural: hetznerbaremetalremediationtemplates
    shortNames:
    - hbrt
    singular: hetznerbaremetalremediationtemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template.spec.strategy.retryLimit
      name: Retry limit
      type: integer
    - jsonPath: .spec.template.spec.strategy.timeout
      name: Timeout
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: The pattern from which a MachineHealthCheck makes HetznerBareMetalRemediations.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What is wanted.
            properties:
              template:
                description: The pattern.
                properties:
                  metadata:
                    description: The labels and annotations that the objects get.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations for the objects.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels for the objects.
                        type: object
                    type: object
                  spec:
                    description: The spec that the objects get.
                    properties:
                      strategy:
                        description: What to try, how often and for how long.
                        properties:
                          cooldown:
                            default: 30m
                            description: >-
                              A machine that fails again this soon after a cure is replaced without a reboot.
                              0s turns that off.
                            type: string
                            x-kubernetes-validations:
                            - message: must be a duration of 0s or more
                              rule: duration(self) >= duration('0s')
                          onExhaustion:
                            description: "Bare metal only: Reuse puts a host that no reboot cured back into the pool, Retire sets it aside."
                            enum:
                            - Reuse
                            - Retire
                            type: string
                          retryLimit:
                            description: How many reboots to try. With 0 the machine is replaced at once.
                            format: int64
                            type: integer
                          timeout:
                            description: How long to wait after each reboot, such as 3m.
                            type: string
                          type:
                            default: Reboot
                            description: Only Reboot is known.
                            type: string
                        required:
                        - timeout
                        type: object
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
          status:
            description: Not in use.
            properties:
              status:
                description: Not in use.
                properties:
                  conditions:
                    description: The remediation's state, aspect by aspect.
                    items:
                      description: One aspect of an object's state, in the style of Cluster API v1beta1.
                      properties:
                        lastTransitionTime:
                          description: When the status last changed.
                          format: date-time
                          type: string
                        message:
                          description: The cause, for people.
                          maxLength: 10240
                          minLength: 1
                          type: string
                        reason:
                          description: The cause, as one word for programs.
                          maxLength: 256
                          minLength: 1
                          type: string
                        severity:
                          description: "How bad it is that the status is False: Error, Warning or Info."
                          maxLength: 32
                          type: string
                        status:
                          description: True, False or Unknown.
                          type: string
                        type:
                          description: The aspect, such as Ready.
                          maxLength: 256
                          minLength: 1
                          type: string
                      required:
                      - lastTransitionTime
                      - status
                      - type
                      type: object
                    type: array
                  lastRemediated:
                    description: When the last one was sent.
                    format: date-time
                    type: string
                  phase:
                    description: Running, Waiting, Succeeded, or Deleting machine.
                    type: string
                  retryCount:
                    description: How many reboots were sent.
                    format: int64
                    type: integer
                  v1beta2:
                    description: The same in the newer form.
                    properties:
                      conditions:
                        description: The object's state, aspect by aspect.
                        items:
                          description: One aspect of an object's state, in the style of Kubernetes.
                          properties:
                            lastTransitionTime:
                              description: When the status last changed.
                              format: date-time
                              type: string
                            message:
                              description: The cause, for people.
                              maxLength: 32768
                              type: string
                            observedGeneration:
                              description: The generation of the spec that it speaks of.
                              format: int64
                              minimum: 0
                              type: integer
                            reason:
                              description: The cause, as one word for programs.
                              maxLength: 1024
                              minLength: 1
                              pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                              type: string
                            status:
                              description: True, False or Unknown.
                              enum:
                              - "True"
                              - "False"
                              - Unknown
                              type: string
                            type:
                              description: The aspect, such as Ready.
                              maxLength: 316
                              type: string
                          required:
                          - lastTransitionTime
                          - message
                          - reason
                          - status
                          - type
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - type
                        x-kubernetes-list-type: map
                    type: object
                type: object
            required:
            - status
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: hetznerbaremetalremediationtemplates.infrastructure.cluster.x-k8s.io
  labels:
    clusterctl.cluster.x-k8s.io: ""
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
rules:
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - list
  - watch
metadata:
  name: caph-control
  labels:
    app.kubernetes.io/name: herdsman
    app.kubernetes.io/component: caph
    app.kubernetes.io/instance: caph
    app.kubernetes.io/version: "0.1.0"
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
rules:
- apiGroups:
  - infrastructure.cluster.x-k8s.io
  resources:
  - hetznerclusters
  - hcloudmachines
  - hcloudmachinetemplates
  - hcloudremediations
  - hetznerbaremetalmachines
  - hetznerbaremetalremediations
  - hetznerbaremetalhosts
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - infrastructure.cluster.x-k8s.io
  resources:
  - hetznerclusters/status
  - hcloudmachines/status
  - hcloudmachinetemplates/status
  - hcloudremediations/status
  - hetznerbaremetalmachines/status
  - hetznerbaremetalremediations/status
  verbs:
  - patch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - clusters
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - machines
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - machines/status
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
  - update
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
metadata:
  name: caph-objects
  labels:
    app.kubernetes.io/name: herdsman
    app.kubernetes.io/component: caph
    app.kubernetes.io/instance: caph
    app.kubernetes.io/version: "0.1.0"
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
subjects:
- kind: ServiceAccount
  name: caph-controller-manager
  namespace: caph-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: caph-control
metadata:
  name: caph-control
  labels:
    app.kubernetes.io/name: herdsman
    app.kubernetes.io/component: caph
    app.kubernetes.io/instance: caph
    app.kubernetes.io/version: "0.1.0"
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
subjects:
- kind: ServiceAccount
  name: caph-controller-manager
  namespace: caph-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: caph-objects
metadata:
  name: caph-objects
  labels:
    app.kubernetes.io/name: herdsman
    app.kubernetes.io/component: caph
    app.kubernetes.io/instance: caph
    app.kubernetes.io/version: "0.1.0"
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - hetzner.cluster.x-k8s.io
  resources:
  - leases
  verbs:
  - get
  - update
metadata:
  name: caph-election
  namespace: caph-system
  labels:
    app.kubernetes.io/name: herdsman
    app.kubernetes.io/component: caph
    app.kubernetes.io/instance: caph
    app.kubernetes.io/version: "0.1.0"
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
subjects:
- kind: ServiceAccount
  name: caph-controller-manager
  namespace: caph-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: caph-election
metadata:
  name: caph-election
  namespace: caph-system
  labels:
    app.kubernetes.io/name: herdsman
    app.kubernetes.io/component: caph
    app.kubernetes.io/instance: caph
    app.kubernetes.io/version: "0.1.0"
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: v1
kind: Service
spec:
  selector:
    control-plane: caph-controller-manager
  ports:
  - port: 443
    targetPort: webhook-server
metadata:
  name: caph-webhook-service
  namespace: caph-system
  labels:
    app.kubernetes.io/name: herdsman
    app.kubernetes.io/component: caph
    app.kubernetes.io/instance: caph
    app.kubernetes.io/version: "0.1.0"
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: apps/v1
kind: Deployment
spec:
  replicas: 2
  selector:
    matchLabels:
      control-plane: caph-controller-manager
  template:
    metadata:
      labels:
        control-plane: caph-controller-manager
        app.kubernetes.io/name: herdsman
        app.kubernetes.io/component: caph
        app.kubernetes.io/instance: caph
        app.kubernetes.io/version: "0.1.0"
    spec:
      serviceAccountName: caph-controller-manager
      terminationGracePeriodSeconds: 10
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: manager
        image: ${HERDSMAN_IMAGE}:0.1.0
        imagePullPolicy: IfNotPresent
        command:
        - /herdsman
        - caph
        args:
        - --metrics-bind-address=:8080
        ports:
        - name: metrics
          containerPort: 8080
        - name: healthz
          containerPort: 9440
        - name: webhook-server
          containerPort: 9443
        livenessProbe:
          httpGet:
            path: /healthz
            port: healthz
          timeoutSeconds: 5
        readinessProbe:
          httpGet:
            path: /readyz
            port: healthz
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 20m
            memory: 64Mi
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - mountPath: /tmp/k8s-webhook-server/serving-certs
          name: credentials
          readOnly: true
      volumes:
      - name: credentials
        secret:
          secretName: caph-webhook-server-cert
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            control-plane: caph-controller-manager
      tolerations:
      - effect: NoSchedule
        key: node-role.kubernetes.io/control-plane
metadata:
  name: caph-controller-manager
  namespace: caph-system
  labels:
    app.kubernetes.io/name: herdsman
    app.kubernetes.io/component: caph
    app.kubernetes.io/instance: caph
    app.kubernetes.io/version: "0.1.0"
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: caph-webhook-service
      namespace: caph-system
      path: /mutate-infrastructure-cluster-x-k8s-io-v1beta1-hcloudmachine
  failurePolicy: Fail
  name: mutation.hcloudmachine.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta1
    operations:
    - CREATE
    - UPDATE
    resources:
    - hcloudmachines
  sideEffects: None
metadata:
  annotations:
    cert-manager.io/inject-ca-from: caph-system/caph-serving-cert
  name: caph-mutating-webhook-configuration
  labels:
    app.kubernetes.io/component: caph
    app.kubernetes.io/instance: caph
    app.kubernetes.io/name: herdsman
    app.kubernetes.io/version: "0.1.0"
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: caph-webhook-service
      namespace: caph-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-hetznercluster
  failurePolicy: Fail
  name: validation.hetznercluster.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta1
    operations:
    - CREATE
    - UPDATE
    resources:
    - hetznerclusters
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: caph-webhook-service
      namespace: caph-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-hetznerclustertemplate
  failurePolicy: Fail
  name: validation.hetznerclustertemplate.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta1
    operations:
    - CREATE
    - UPDATE
    resources:
    - hetznerclustertemplates
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: caph-webhook-service
      namespace: caph-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-hcloudmachine
  failurePolicy: Fail
  name: validation.hcloudmachine.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta1
    operations:
    - CREATE
    - UPDATE
    resources:
    - hcloudmachines
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: caph-webhook-service
      namespace: caph-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-hcloudmachinetemplate
  failurePolicy: Fail
  name: validation.hcloudmachinetemplate.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta1
    operations:
    - CREATE
    - UPDATE
    resources:
    - hcloudmachinetemplates
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: caph-webhook-service
      namespace: caph-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-hcloudremediation
  failurePolicy: Fail
  name: validation.hcloudremediation.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta1
    operations:
    - CREATE
    - UPDATE
    resources:
    - hcloudremediations
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: caph-webhook-service
      namespace: caph-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-hcloudremediationtemplate
  failurePolicy: Fail
  name: validation.hcloudremediationtemplate.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta1
    operations:
    - CREATE
    - UPDATE
    resources:
    - hcloudremediationtemplates
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: caph-webhook-service
      namespace: caph-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-hetznerbaremetalhost
  failurePolicy: Fail
  name: validation.hetznerbaremetalhost.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta1
    operations:
    - CREATE
    - UPDATE
    resources:
    - hetznerbaremetalhosts
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: caph-webhook-service
      namespace: caph-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-hetznerbaremetalmachine
  failurePolicy: Fail
  name: validation.hetznerbaremetalmachine.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta1
    operations:
    - CREATE
    - UPDATE
    resources:
    - hetznerbaremetalmachines
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: caph-webhook-service
      namespace: caph-system
      path: >-
        /validate-infrastructure-cluster-x-k8s-io-v1beta1-hetznerbaremetalmachinetemplate
  failurePolicy: Fail
  name: validation.hetznerbaremetalmachinetemplate.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta1
    operations:
    - CREATE
    - UPDATE
    resources:
    - hetznerbaremetalmachinetemplates
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: caph-webhook-service
      namespace: caph-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-hetznerbaremetalremediation
  failurePolicy: Fail
  name: validation.hetznerbaremetalremediation.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta1
    operations:
    - CREATE
    - UPDATE
    resources:
    - hetznerbaremetalremediations
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: caph-webhook-service
      namespace: caph-system
      path: >-
        /validate-infrastructure-cluster-x-k8s-io-v1beta1-hetznerbaremetalremediationtemplate
  failurePolicy: Fail
  name: validation.hetznerbaremetalremediationtemplate.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta1
    operations:
    - CREATE
    - UPDATE
    resources:
    - hetznerbaremetalremediationtemplates
  sideEffects: None
metadata:
  annotations:
    cert-manager.io/inject-ca-from: caph-system/caph-serving-cert
  name: caph-validating-webhook-configuration
  labels:
    app.kubernetes.io/component: caph
    app.kubernetes.io/instance: caph
    app.kubernetes.io/name: herdsman
    app.kubernetes.io/version: "0.1.0"
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: cert-manager.io/v1
kind: Certificate
spec:
  secretName: caph-webhook-server-cert
  dnsNames:
  - caph-webhook-service.caph-system.svc
  issuerRef:
    kind: Issuer
    name: caph-selfsigned-issuer
metadata:
  name: caph-serving-cert
  namespace: caph-system
  labels:
    app.kubernetes.io/name: herdsman
    app.kubernetes.io/component: caph
    app.kubernetes.io/instance: caph
    app.kubernetes.io/version: "0.1.0"
    cluster.x-k8s.io/provider: infrastructure-hetzner
---
apiVersion: cert-manager.io/v1
kind: Issuer
spec:
  selfSigned: {}
metadata:
  name: caph-selfsigned-issuer
  namespace: caph-system
  labels:
    app.kubernetes.io/name: herdsman
    app.kubernetes.io/component: caph
    app.kubernetes.io/instance: caph
    app.kubernetes.io/version: "0.1.0"
    cluster.x-k8s.io/provider: infrastructure-hetzner
