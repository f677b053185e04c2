# Generated from the code.
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: hetznerclusters.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/v1beta1: v1beta1
      cluster.x-k8s.io/provider: infrastructure-hetzner
      clusterctl.cluster.x-k8s.io: ""
  spec:
    group: infrastructure.cluster.x-k8s.io
    scope: Namespaced
    names:
      kind: HetznerCluster
      listKind: HetznerClusterList
      plural: hetznerclusters
      singular: hetznercluster
      shortNames:
      - hccl
      categories:
      - cluster-api
    versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - name: Cluster
        type: string
        jsonPath: .metadata.labels.cluster\.x-k8s\.io/cluster-name
      - name: Ready
        type: boolean
        jsonPath: .status.ready
      - name: Endpoint
        type: string
        jsonPath: .spec.controlPlaneEndpoint.host
      - name: Regions
        type: string
        jsonPath: .spec.controlPlaneRegions
        priority: 1
      - name: Network
        type: boolean
        jsonPath: .spec.hcloudNetwork.enabled
        priority: 1
      - name: Age
        type: date
        jsonPath: .metadata.creationTimestamp
      - name: Waiting
        type: string
        jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].reason
      - name: Message
        type: string
        jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].message
        priority: 1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                controlPlaneEndpoint:
                  type: object
                  properties:
                    host:
                      type: string
                      description: A name or an IP address.
                      maxLength: 512
                    port:
                      type: integer
                      format: int32
                      description: The port that clients connect to.
                  description: >-
                    Where the Kubernetes API is reached. An empty host or port is filled in from
                    the load balancer.
                controlPlaneLoadBalancer:
                  type: object
                  properties:
                    enabled:
                      type: boolean
                      description: Whether there is one. It cannot be changed.
                      default: true
                    name:
                      type: string
                      description: The name of an existing balancer to use. Such a balancer outlives the cluster.
                    region:
                      type: string
                      description: Its location. It cannot be changed.
                      enum:
                      - fsn1
                      - hel1
                      - nbg1
                      - ash
                      - hil
                      - sin
                    type:
                      type: string
                      description: Its size.
                      default: lb11
                      enum:
                      - lb11
                      - lb21
                      - lb31
                    algorithm:
                      type: string
                      description: How it picks a target for a connection.
                      default: round_robin
                      enum:
                      - round_robin
                      - least_connections
                    port:
                      type: integer
                      format: int64
                      description: The port on which the API servers listen. It cannot be changed.
                      default: 6443
                      minimum: 1
                      maximum: 65535
                    extraServices:
                      type: array
                      items:
                        description: One more port of the load balancer.
                        type: object
                        properties:
                          protocol:
                            description: What is spoken on it.
                            type: string
                            enum:
                            - http
                            - https
                            - tcp
                          listenPort:
                            description: The port on the balancer.
                            type: integer
                            format: int64
                            minimum: 1
                            maximum: 65535
                          destinationPort:
                            description: The port on the targets.
                            type: integer
                            format: int64
                            minimum: 1
                            maximum: 65535
                      description: More ports to forward. Services that are not listed are removed.
                    enableProxyProtocol:
                      type: boolean
                      description: Sends the PROXY header to the API servers. It cannot be turned off again.
                    targetAddressFamily:
                      type: string
                      description: >-
                        Which addresses of bare-metal control planes become targets. Empty means
                        dualstack.
                      enum:
                      - ipv4
                      - ipv6
                      - dualstack
                    healthCheck:
                      type: object
                      properties:
                        protocol:
                          type: string
                          description: tcp only connects; http and https send a request.
                          default: tcp
                          enum:
                          - tcp
                          - http
                          - https
                        port:
                          type: integer
                          format: int64
                          description: The port to probe, if not that of the API servers.
                          minimum: 1
                          maximum: 65535
                        intervalSeconds:
                          type: integer
                          format: int64
                          description: The time between probes.
                          minimum: 3
                          maximum: 60
                        timeoutSeconds:
                          type: integer
                          format: int64
                          description: How long a probe may take.
                          minimum: 1
                          maximum: 60
                        retries:
                          type: integer
                          format: int64
                          description: How many probes in a row must agree before a target's health changes.
                          minimum: 1
                          maximum: 5
                        path:
                          type: string
                          description: The path to request. It must answer without credentials.
                        domain:
                          type: string
                          description: The Host header to send.
                        response:
                          type: string
                          description: Text that the answer must contain.
                        statusCodes:
                          type: array
                          items:
                            type: string
                          description: The statuses that pass, where ? stands for any digit.
                      description: >-
                        How the API servers are probed. Without it, a new balancer probes /readyz and
                        an existing one keeps its check.
                      required:
                      - protocol
                  description: The load balancer in front of the API servers. Without this block there is none.
                controlPlaneRegions:
                  type: array
                  items:
                    type: string
                    enum:
                    - fsn1
                    - hel1
                    - nbg1
                    - ash
                    - hil
                    - sin
                  description: >-
                    The locations that control planes are spread over. They become the failure
                    domains.
                hcloudNetwork:
                  type: object
                  properties:
                    enabled:
                      type: boolean
                      description: Whether there is one.
                    cidrBlock:
                      type: string
                      description: The addresses of the whole network.
                      default: 10.0.0.0/16
                    subnetCidrBlock:
                      type: string
                      description: The addresses that servers get.
                      default: 10.0.0.0/24
                    networkZone:
                      type: string
                      description: The zone of the subnet, which must hold all locations in use.
                      default: eu-central
                      enum:
                      - eu-central
                      - us-east
                      - us-west
                      - ap-southeast
                  description: A private network for the servers and the load balancer. It cannot be changed.
                  required:
                  - enabled
                hcloudPlacementGroups:
                  type: array
                  items:
                    description: A group of up to ten servers that run on different hardware.
                    type: object
                    properties:
                      name:
                        description: The name by which machines refer to it.
                        type: string
                        minLength: 1
                      type:
                        description: How its servers are placed.
                        type: string
                        default: spread
                        enum:
                        - spread
                    required:
                    - name
                  description: The placement groups that machines may name.
                hetznerSecretRef:
                  type: object
                  properties:
                    name:
                      type: string
                      description: The Secret's name, in the same namespace.
                      default: hetzner
                    key:
                      type: object
                      properties:
                        hcloudToken:
                          type: string
                          description: Holds the token of the Cloud project.
                        hetznerRobotUser:
                          type: string
                          description: Holds the user of the Robot webservice.
                          default: hetzner-robot-user
                        hetznerRobotPassword:
                          type: string
                          description: Holds that user's password.
                          default: hetzner-robot-password
                        sshKey:
                          type: string
                          description: >-
                            Holds the name of one more SSH key of the project, which every cloud server
                            gets.
                          default: hcloud-ssh-key-name
                      description: Where each value is in the Secret.
                      required:
                      - hcloudToken
                  description: The Secret with the Cloud token and the Robot login.
                  required:
                  - key
                  - name
                skipCreatingHetznerSecretInWorkloadCluster:
                  type: boolean
                  description: >-
                    Keeps the credentials from being copied into kube-system of the workload
                    cluster.
                sshKeys:
                  type: object
                  properties:
                    hcloud:
                      type: array
                      items:
                        description: An SSH key that is stored at Hetzner.
                        type: object
                        properties:
                          name:
                            description: Its name there.
                            type: string
                            minLength: 1
                          fingerprint:
                            description: Its fingerprint. The controller fills it in.
                            type: string
                        required:
                        - name
                      description: Keys of the Cloud project, for machines that name none of their own.
                    robotRescueSecretRef:
                      type: object
                      properties:
                        name:
                          type: string
                          description: The Secret's name, in the same namespace.
                        key:
                          type: object
                          properties:
                            name:
                              type: string
                              description: Holds the name under which Robot stores the key.
                            publicKey:
                              type: string
                              description: Holds the public half.
                            privateKey:
                              type: string
                              description: Holds the private half.
                          description: Where each value is in the Secret.
                          required:
                          - name
                          - privateKey
                          - publicKey
                      description: The key pair with which the controller logs in to rescue systems.
                      required:
                      - key
                      - name
                  description: The keys that may log in to servers and rescue systems.
              description: What is wanted.
              required:
              - controlPlaneRegions
              - hetznerSecretRef
              - sshKeys
            status:
              type: object
              properties:
                ready:
                  type: boolean
                  description: Whether machines can be made.
                  default: false
                controlPlaneLoadBalancer:
                  type: object
                  properties:
                    id:
                      type: integer
                      format: int64
                      description: Hetzner's ID.
                    ipv4:
                      type: string
                      description: Its public IPv4 address.
                    ipv6:
                      type: string
                      description: Its public IPv6 address.
                    internalIP:
                      type: string
                      description: Its address in the private network.
                    targets:
                      type: array
                      items:
                        description: One target of the load balancer.
                        type: object
                        properties:
                          type:
                            description: server for a cloud server, ip for a bare-metal host.
                            type: string
                            enum:
                            - server
                            - ip
                          serverID:
                            description: The cloud server's ID.
                            type: integer
                            format: int64
                          ip:
                            description: The host's address.
                            type: string
                        required:
                        - type
                      description: What it forwards to.
                    protected:
                      type: boolean
                      description: Whether it is protected from deletion.
                    proxyProtocolEnabled:
                      type: boolean
                      description: Whether the API servers get the PROXY header.
                  description: The load balancer.
                networkStatus:
                  type: object
                  properties:
                    id:
                      type: integer
                      format: int64
                      description: Hetzner's ID.
                    attachedServers:
                      type: array
                      items:
                        type: integer
                        format: int64
                      description: The IDs of the servers in it, in order.
                  description: The private network.
                hcloudPlacementGroups:
                  type: array
                  items:
                    description: A placement group as it was last seen.
                    type: object
                    properties:
                      id:
                        description: Hetzner's ID.
                        type: integer
                        format: int64
                      name:
                        description: The name by which machines refer to it.
                        type: string
                      type:
                        description: How its servers are placed.
                        type: string
                      servers:
                        description: The IDs of the servers in it, in order.
                        type: array
                        items:
                          type: integer
                          format: int64
                  description: The placement groups.
                failureDomains:
                  type: object
                  description: The locations that machines can be spread over.
                  additionalProperties:
                    type: object
                    properties:
                      controlPlane:
                        type: boolean
                        description: Whether control planes may run there.
                      attributes:
                        type: object
                        additionalProperties:
                          type: string
                        description: Free-form facts about it.
                    description: One location that machines can be put in.
                conditions:
                  type: array
                  items:
                    description: One aspect of an object's state, in the style of Cluster API v1beta1.
                    type: object
                    properties:
                      type:
                        description: The aspect, such as Ready.
                        type: string
                        minLength: 1
                        maxLength: 256
                      status:
                        description: True, False or Unknown.
                        type: string
                      severity:
                        description: "How bad it is that the status is False: Error, Warning or Info."
                        type: string
                        maxLength: 32
                      reason:
                        description: The cause, as one word for programs.
                        type: string
                        minLength: 1
                        maxLength: 256
                      message:
                        description: The cause, for people.
                        type: string
                        minLength: 1
                        maxLength: 10240
                      lastTransitionTime:
                        description: When the status last changed.
                        type: string
                        format: date-time
                    required:
                    - lastTransitionTime
                    - status
                    - type
                  description: The cluster's state, aspect by aspect.
                v1beta2:
                  type: object
                  properties:
                    conditions:
                      type: array
                      items:
                        description: One aspect of an object's state, in the style of Kubernetes.
                        type: object
                        properties:
                          type:
                            description: The aspect, such as Ready.
                            type: string
                            maxLength: 316
                          status:
                            description: True, False or Unknown.
                            type: string
                            enum:
                            - "True"
                            - "False"
                            - Unknown
                          reason:
                            description: The cause, as one word for programs.
                            type: string
                            minLength: 1
                            maxLength: 1024
                            pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                          message:
                            description: The cause, for people.
                            type: string
                            maxLength: 32768
                          lastTransitionTime:
                            description: When the status last changed.
                            type: string
                            format: date-time
                          observedGeneration:
                            description: The generation of the spec that it speaks of.
                            type: integer
                            format: int64
                            minimum: 0
                        required:
                        - lastTransitionTime
                        - message
                        - reason
                        - status
                        - type
                      description: The object's state, aspect by aspect.
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                      - type
                      maxItems: 32
                  description: The same in the newer form.
              description: What was last seen.
              required:
              - ready
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
          description: "What the machines of one cluster share at Hetzner: credentials, network, placement groups and the API's load balancer."
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: hetznerclustertemplates.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/v1beta1: v1beta1
      cluster.x-k8s.io/provider: infrastructure-hetzner
      clusterctl.cluster.x-k8s.io: ""
  spec:
    group: infrastructure.cluster.x-k8s.io
    scope: Namespaced
    names:
      kind: HetznerClusterTemplate
      listKind: HetznerClusterTemplateList
      plural: hetznerclustertemplates
      singular: hetznerclustertemplate
      shortNames:
      - hcclt
      categories:
      - cluster-api
    versions:
    - name: v1beta1
      served: true
      storage: true
      subresources: {}
      additionalPrinterColumns:
      - name: Age
        type: date
        jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                template:
                  type: object
                  properties:
                    metadata:
                      type: object
                      properties:
                        labels:
                          type: object
                          description: Labels for the objects.
                          additionalProperties:
                            type: string
                        annotations:
                          type: object
                          description: Annotations for the objects.
                          additionalProperties:
                            type: string
                      description: The labels and annotations that the objects get.
                    spec:
                      type: object
                      properties:
                        controlPlaneEndpoint:
                          type: object
                          properties:
                            host:
                              type: string
                              description: A name or an IP address.
                              maxLength: 512
                            port:
                              type: integer
                              format: int32
                              description: The port that clients connect to.
                          description: >-
                            Where the Kubernetes API is reached. An empty host or port is filled in from
                            the load balancer.
                        controlPlaneLoadBalancer:
                          type: object
                          properties:
                            enabled:
                              type: boolean
                              description: Whether there is one. It cannot be changed.
                              default: true
                            name:
                              type: string
                              description: The name of an existing balancer to use. Such a balancer outlives the cluster.
                            region:
                              type: string
                              description: Its location. It cannot be changed.
                              enum:
                              - fsn1
                              - hel1
                              - nbg1
                              - ash
                              - hil
                              - sin
                            type:
                              type: string
                              description: Its size.
                              default: lb11
                              enum:
                              - lb11
                              - lb21
                              - lb31
                            algorithm:
                              type: string
                              description: How it picks a target for a connection.
                              default: round_robin
                              enum:
                              - round_robin
                              - least_connections
                            port:
                              type: integer
                              format: int64
                              description: The port on which the API servers listen. It cannot be changed.
                              default: 6443
                              minimum: 1
                              maximum: 65535
                            extraServices:
                              type: array
                              items:
                                description: One more port of the load balancer.
                                type: object
                                properties:
                                  protocol:
                                    description: What is spoken on it.
                                    type: string
                                    enum:
                                    - http
                                    - https
                                    - tcp
                                  listenPort:
                                    description: The port on the balancer.
                                    type: integer
                                    format: int64
                                    minimum: 1
                                    maximum: 65535
                                  destinationPort:
                                    description: The port on the targets.
                                    type: integer
                                    format: int64
                                    minimum: 1
                                    maximum: 65535
                              description: More ports to forward. Services that are not listed are removed.
                            enableProxyProtocol:
                              type: boolean
                              description: Sends the PROXY header to the API servers. It cannot be turned off again.
                            targetAddressFamily:
                              type: string
                              description: >-
                                Which addresses of bare-metal control planes become targets. Empty means
                                dualstack.
                              enum:
                              - ipv4
                              - ipv6
                              - dualstack
                            healthCheck:
                              type: object
                              properties:
                                protocol:
                                  type: string
                                  description: tcp only connects; http and https send a request.
                                  default: tcp
                                  enum:
                                  - tcp
                                  - http
                                  - https
                                port:
                                  type: integer
                                  format: int64
                                  description: The port to probe, if not that of the API servers.
                                  minimum: 1
                                  maximum: 65535
                                intervalSeconds:
                                  type: integer
                                  format: int64
                                  description: The time between probes.
                                  minimum: 3
                                  maximum: 60
                                timeoutSeconds:
                                  type: integer
                                  format: int64
                                  description: How long a probe may take.
                                  minimum: 1
                                  maximum: 60
                                retries:
                                  type: integer
                                  format: int64
                                  description: How many probes in a row must agree before a target's health changes.
                                  minimum: 1
                                  maximum: 5
                                path:
                                  type: string
                                  description: The path to request. It must answer without credentials.
                                domain:
                                  type: string
                                  description: The Host header to send.
                                response:
                                  type: string
                                  description: Text that the answer must contain.
                                statusCodes:
                                  type: array
                                  items:
                                    type: string
                                  description: The statuses that pass, where ? stands for any digit.
                              description: >-
                                How the API servers are probed. Without it, a new balancer probes /readyz and
                                an existing one keeps its check.
                              required:
                              - protocol
                          description: The load balancer in front of the API servers. Without this block there is none.
                        controlPlaneRegions:
                          type: array
                          items:
                            type: string
                            enum:
                            - fsn1
                            - hel1
                            - nbg1
                            - ash
                            - hil
                            - sin
                          description: >-
                            The locations that control planes are spread over. They become the failure
                            domains.
                        hcloudNetwork:
                          type: object
                          properties:
                            enabled:
                              type: boolean
                              description: Whether there is one.
                            cidrBlock:
                              type: string
                              description: The addresses of the whole network.
                              default: 10.0.0.0/16
                            subnetCidrBlock:
                              type: string
                              description: The addresses that servers get.
                              default: 10.0.0.0/24
                            networkZone:
                              type: string
                              description: The zone of the subnet, which must hold all locations in use.
                              default: eu-central
                              enum:
                              - eu-central
                              - us-east
                              - us-west
                              - ap-southeast
                          description: A private network for the servers and the load balancer. It cannot be changed.
                          required:
                          - enabled
                        hcloudPlacementGroups:
                          type: array
                          items:
                            description: A group of up to ten servers that run on different hardware.
                            type: object
                            properties:
                              name:
                                description: The name by which machines refer to it.
                                type: string
                                minLength: 1
                              type:
                                description: How its servers are placed.
                                type: string
                                default: spread
                                enum:
                                - spread
                            required:
                            - name
                          description: The placement groups that machines may name.
                        hetznerSecretRef:
                          type: object
                          properties:
                            name:
                              type: string
                              description: The Secret's name, in the same namespace.
                              default: hetzner
                            key:
                              type: object
                              properties:
                                hcloudToken:
                                  type: string
                                  description: Holds the token of the Cloud project.
                                hetznerRobotUser:
                                  type: string
                                  description: Holds the user of the Robot webservice.
                                  default: hetzner-robot-user
                                hetznerRobotPassword:
                                  type: string
                                  description: Holds that user's password.
                                  default: hetzner-robot-password
                                sshKey:
                                  type: string
                                  description: >-
                                    Holds the name of one more SSH key of the project, which every cloud server
                                    gets.
                                  default: hcloud-ssh-key-name
                              description: Where each value is in the Secret.
                              required:
                              - hcloudToken
                          description: The Secret with the Cloud token and the Robot login.
                          required:
                          - key
                          - name
                        skipCreatingHetznerSecretInWorkloadCluster:
                          type: boolean
                          description: >-
                            Keeps the credentials from being copied into kube-system of the workload
                            cluster.
                        sshKeys:
                          type: object
                          properties:
                            hcloud:
                              type: array
                              items:
                                description: An SSH key that is stored at Hetzner.
                                type: object
                                properties:
                                  name:
                                    description: Its name there.
                                    type: string
                                    minLength: 1
                                  fingerprint:
                                    description: Its fingerprint. The controller fills it in.
                                    type: string
                                required:
                                - name
                              description: Keys of the Cloud project, for machines that name none of their own.
                            robotRescueSecretRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  description: The Secret's name, in the same namespace.
                                key:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      description: Holds the name under which Robot stores the key.
                                    publicKey:
                                      type: string
                                      description: Holds the public half.
                                    privateKey:
                                      type: string
                                      description: Holds the private half.
                                  description: Where each value is in the Secret.
                                  required:
                                  - name
                                  - privateKey
                                  - publicKey
                              description: The key pair with which the controller logs in to rescue systems.
                              required:
                              - key
                              - name
                          description: The keys that may log in to servers and rescue systems.
                      description: The spec that the objects get.
                      required:
                      - controlPlaneRegions
                      - hetznerSecretRef
                      - sshKeys
                  description: The pattern.
                  required:
                  - spec
              description: What is wanted. It cannot be changed.
              required:
              - template
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
          description: The pattern from which a ClusterClass makes HetznerClusters.
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: hcloudmachines.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/v1beta1: v1beta1
      cluster.x-k8s.io/provider: infrastructure-hetzner
      clusterctl.cluster.x-k8s.io: ""
  spec:
    group: infrastructure.cluster.x-k8s.io
    scope: Namespaced
    names:
      kind: HCloudMachine
      listKind: HCloudMachineList
      plural: hcloudmachines
      singular: hcloudmachine
      shortNames:
      - hcma
      categories:
      - cluster-api
    versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - name: Cluster
        type: string
        jsonPath: .metadata.labels.cluster\.x-k8s\.io/cluster-name
      - name: Machine
        type: string
        jsonPath: .metadata.ownerReferences[?(@.kind=="Machine")].name
      - name: Phase
        type: string
        jsonPath: .status.instanceState
      - name: Type
        type: string
        jsonPath: .spec.type
        priority: 1
      - name: ProviderID
        type: string
        jsonPath: .spec.providerID
        priority: 1
      - name: Age
        type: date
        jsonPath: .metadata.creationTimestamp
      - name: Waiting
        type: string
        jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].reason
      - name: Message
        type: string
        jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].message
        priority: 1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                providerID:
                  type: string
                  description: hcloud:// and the server's ID. The controller sets it.
                type:
                  type: string
                  description: The server type, such as cpx32.
                imageName:
                  type: string
                  description: >-
                    The name of a system image, or the caph-image-name label of a snapshot. Give
                    this or imageURL.
                  minLength: 1
                imageURL:
                  type: string
                  description: An image that imageURLCommand writes to the disk from the rescue system.
                  minLength: 1
                imageURLCommand:
                  type: string
                  description: >-
                    The file name of a program in /shared of the controller's pod that installs
                    imageURL.
                sshKeys:
                  type: array
                  items:
                    description: An SSH key that is stored at Hetzner.
                    type: object
                    properties:
                      name:
                        description: Its name there.
                        type: string
                        minLength: 1
                      fingerprint:
                        description: Its fingerprint. The controller fills it in.
                        type: string
                    required:
                    - name
                  description: Keys of the Cloud project, in place of the cluster's.
                placementGroupName:
                  type: string
                  description: One of the cluster's placement groups.
                publicNetwork:
                  type: object
                  properties:
                    enableIPv4:
                      type: boolean
                      description: Whether it gets an IPv4 address.
                      default: true
                    enableIPv6:
                      type: boolean
                      description: Whether it gets an IPv6 network.
                      default: true
                  description: >-
                    Which public addresses the server gets. Without a private network it always
                    gets IPv4.
              description: What is wanted.
              required:
              - type
            status:
              type: object
              properties:
                ready:
                  type: boolean
                  description: Whether the server has booted its operating system.
                addresses:
                  type: array
                  items:
                    description: One address of a machine.
                    type: object
                    properties:
                      type:
                        description: Hostname, ExternalIP, InternalIP, ExternalDNS or InternalDNS.
                        type: string
                        enum:
                        - Hostname
                        - ExternalIP
                        - InternalIP
                        - ExternalDNS
                        - InternalDNS
                      address:
                        description: The address or name.
                        type: string
                        minLength: 1
                        maxLength: 256
                    required:
                    - address
                    - type
                  description: Where it is reached.
                region:
                  type: string
                  description: Its location.
                  enum:
                  - fsn1
                  - hel1
                  - nbg1
                  - ash
                  - hil
                  - sin
                sshKeys:
                  type: array
                  items:
                    description: An SSH key that is stored at Hetzner.
                    type: object
                    properties:
                      name:
                        description: Its name there.
                        type: string
                        minLength: 1
                      fingerprint:
                        description: Its fingerprint. The controller fills it in.
                        type: string
                    required:
                    - name
                  description: The keys that it was created with.
                instanceState:
                  type: string
                  description: Hetzner's word for its state.
                bootState:
                  type: string
                  description: How far its first boot has come.
                bootStateSince:
                  type: string
                  format: date-time
                  description: When it entered that state.
                externalIDs:
                  type: object
                  properties:
                    actionIdCreateServer:
                      type: integer
                      format: int64
                      description: The one that creates the server.
                    actionIdEnableRescueSystem:
                      type: integer
                      format: int64
                      description: The one that arms the rescue system.
                  description: The actions at Hetzner that the boot waits for.
                lastRemediatedAt:
                  type: string
                  format: date-time
                  description: When a reboot last cured it.
                failureReason:
                  type: string
                  description: Not in use.
                failureMessage:
                  type: string
                  description: Not in use.
                conditions:
                  type: array
                  items:
                    description: One aspect of an object's state, in the style of Cluster API v1beta1.
                    type: object
                    properties:
                      type:
                        description: The aspect, such as Ready.
                        type: string
                        minLength: 1
                        maxLength: 256
                      status:
                        description: True, False or Unknown.
                        type: string
                      severity:
                        description: "How bad it is that the status is False: Error, Warning or Info."
                        type: string
                        maxLength: 32
                      reason:
                        description: The cause, as one word for programs.
                        type: string
                        minLength: 1
                        maxLength: 256
                      message:
                        description: The cause, for people.
                        type: string
                        minLength: 1
                        maxLength: 10240
                      lastTransitionTime:
                        description: When the status last changed.
                        type: string
                        format: date-time
                    required:
                    - lastTransitionTime
                    - status
                    - type
                  description: The machine's state, aspect by aspect.
                v1beta2:
                  type: object
                  properties:
                    conditions:
                      type: array
                      items:
                        description: One aspect of an object's state, in the style of Kubernetes.
                        type: object
                        properties:
                          type:
                            description: The aspect, such as Ready.
                            type: string
                            maxLength: 316
                          status:
                            description: True, False or Unknown.
                            type: string
                            enum:
                            - "True"
                            - "False"
                            - Unknown
                          reason:
                            description: The cause, as one word for programs.
                            type: string
                            minLength: 1
                            maxLength: 1024
                            pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                          message:
                            description: The cause, for people.
                            type: string
                            maxLength: 32768
                          lastTransitionTime:
                            description: When the status last changed.
                            type: string
                            format: date-time
                          observedGeneration:
                            description: The generation of the spec that it speaks of.
                            type: integer
                            format: int64
                            minimum: 0
                        required:
                        - lastTransitionTime
                        - message
                        - reason
                        - status
                        - type
                      description: The object's state, aspect by aspect.
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                      - type
                      maxItems: 32
                  description: The same in the newer form.
              description: What was last seen.
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
          description: One server in Hetzner Cloud, which backs a Machine of Cluster API.
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: hcloudmachinetemplates.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/v1beta1: v1beta1
      cluster.x-k8s.io/provider: infrastructure-hetzner
      clusterctl.cluster.x-k8s.io: ""
  spec:
    group: infrastructure.cluster.x-k8s.io
    scope: Namespaced
    names:
      kind: HCloudMachineTemplate
      listKind: HCloudMachineTemplateList
      plural: hcloudmachinetemplates
      singular: hcloudmachinetemplate
      shortNames:
      - capihcmt
      categories:
      - cluster-api
    versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - name: Type
        type: string
        jsonPath: .spec.template.spec.type
      - name: Image
        type: string
        jsonPath: .spec.template.spec.imageName
      - name: Placement group
        type: string
        jsonPath: .spec.template.spec.placementGroupName
      - name: Age
        type: date
        jsonPath: .metadata.creationTimestamp
      - name: Waiting
        type: string
        jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].reason
      - name: Message
        type: string
        jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].message
        priority: 1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                template:
                  type: object
                  properties:
                    metadata:
                      type: object
                      properties:
                        labels:
                          type: object
                          description: Labels for the objects.
                          additionalProperties:
                            type: string
                        annotations:
                          type: object
                          description: Annotations for the objects.
                          additionalProperties:
                            type: string
                      description: The labels and annotations that the objects get.
                    spec:
                      type: object
                      properties:
                        providerID:
                          type: string
                          description: hcloud:// and the server's ID. The controller sets it.
                        type:
                          type: string
                          description: The server type, such as cpx32.
                        imageName:
                          type: string
                          description: >-
                            The name of a system image, or the caph-image-name label of a snapshot. Give
                            this or imageURL.
                          minLength: 1
                        imageURL:
                          type: string
                          description: An image that imageURLCommand writes to the disk from the rescue system.
                          minLength: 1
                        imageURLCommand:
                          type: string
                          description: >-
                            The file name of a program in /shared of the controller's pod that installs
                            imageURL.
                        sshKeys:
                          type: array
                          items:
                            description: An SSH key that is stored at Hetzner.
                            type: object
                            properties:
                              name:
                                description: Its name there.
                                type: string
                                minLength: 1
                              fingerprint:
                                description: Its fingerprint. The controller fills it in.
                                type: string
                            required:
                            - name
                          description: Keys of the Cloud project, in place of the cluster's.
                        placementGroupName:
                          type: string
                          description: One of the cluster's placement groups.
                        publicNetwork:
                          type: object
                          properties:
                            enableIPv4:
                              type: boolean
                              description: Whether it gets an IPv4 address.
                              default: true
                            enableIPv6:
                              type: boolean
                              description: Whether it gets an IPv6 network.
                              default: true
                          description: >-
                            Which public addresses the server gets. Without a private network it always
                            gets IPv4.
                      description: The spec that the objects get.
                      required:
                      - type
                  description: The pattern.
                  required:
                  - spec
              description: What is wanted. It cannot be changed.
              required:
              - template
            status:
              type: object
              properties:
                capacity:
                  type: object
                  description: The processors and memory of one machine.
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    pattern: >-
                      ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+\.?[0-9]*|\.[0-9]+))?$
                nodeInfo:
                  type: object
                  properties:
                    architecture:
                      type: string
                      description: amd64 or arm64.
                    operatingSystem:
                      type: string
                      description: Always linux.
                  description: The platform of its Nodes.
                ownerType:
                  type: string
                  description: Cluster or ClusterClass.
                conditions:
                  type: array
                  items:
                    description: One aspect of an object's state, in the style of Cluster API v1beta1.
                    type: object
                    properties:
                      type:
                        description: The aspect, such as Ready.
                        type: string
                        minLength: 1
                        maxLength: 256
                      status:
                        description: True, False or Unknown.
                        type: string
                      severity:
                        description: "How bad it is that the status is False: Error, Warning or Info."
                        type: string
                        maxLength: 32
                      reason:
                        description: The cause, as one word for programs.
                        type: string
                        minLength: 1
                        maxLength: 256
                      message:
                        description: The cause, for people.
                        type: string
                        minLength: 1
                        maxLength: 10240
                      lastTransitionTime:
                        description: When the status last changed.
                        type: string
                        format: date-time
                    required:
                    - lastTransitionTime
                    - status
                    - type
                  description: The template's state, aspect by aspect.
                v1beta2:
                  type: object
                  properties:
                    conditions:
                      type: array
                      items:
                        description: One aspect of an object's state, in the style of Kubernetes.
                        type: object
                        properties:
                          type:
                            description: The aspect, such as Ready.
                            type: string
                            maxLength: 316
                          status:
                            description: True, False or Unknown.
                            type: string
                            enum:
                            - "True"
                            - "False"
                            - Unknown
                          reason:
                            description: The cause, as one word for programs.
                            type: string
                            minLength: 1
                            maxLength: 1024
                            pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                          message:
                            description: The cause, for people.
                            type: string
                            maxLength: 32768
                          lastTransitionTime:
                            description: When the status last changed.
                            type: string
                            format: date-time
                          observedGeneration:
                            description: The generation of the spec that it speaks of.
                            type: integer
                            format: int64
                            minimum: 0
                        required:
                        - lastTransitionTime
                        - message
                        - reason
                        - status
                        - type
                      description: The object's state, aspect by aspect.
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                      - type
                      maxItems: 32
                  description: The same in the newer form.
              description: What its machines will offer.
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
          description: The pattern from which Cluster API makes HCloudMachines.
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: hetznerbaremetalmachines.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/v1beta1: v1beta1
      cluster.x-k8s.io/provider: infrastructure-hetzner
      clusterctl.cluster.x-k8s.io: ""
  spec:
    group: infrastructure.cluster.x-k8s.io
    scope: Namespaced
    names:
      kind: HetznerBareMetalMachine
      listKind: HetznerBareMetalMachineList
      plural: hetznerbaremetalmachines
      singular: hetznerbaremetalmachine
      shortNames:
      - hbmm
      categories:
      - cluster-api
    versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - name: Cluster
        type: string
        jsonPath: .metadata.labels.cluster\.x-k8s\.io/cluster-name
      - name: Host
        type: string
        jsonPath: .metadata.annotations.infrastructure\.cluster\.x-k8s\.io/HetznerBareMetalHost
      - name: Machine
        type: string
        jsonPath: .metadata.ownerReferences[?(@.kind=="Machine")].name
      - name: Phase
        type: string
        jsonPath: .status.phase
      - name: Age
        type: date
        jsonPath: .metadata.creationTimestamp
      - name: Waiting
        type: string
        jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].reason
      - name: Message
        type: string
        jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].message
        priority: 1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                providerID:
                  type: string
                  description: >-
                    hcloud://bm- or hrobot:// and the server's number. The controller sets it once
                    the host is provisioned.
                hostSelector:
                  type: object
                  properties:
                    matchLabels:
                      type: object
                      description: Labels that must be present with exactly these values.
                      additionalProperties:
                        type: string
                    matchExpressions:
                      type: array
                      items:
                        description: One test on a host's label.
                        type: object
                        properties:
                          key:
                            description: The label to test.
                            type: string
                          operator:
                            description: One of in, notin, exists, !, =, ==, !=, gt and lt, in any case.
                            type: string
                          values:
                            description: The values to compare with. Empty for exists and !.
                            type: array
                            items:
                              type: string
                        required:
                        - key
                        - operator
                        - values
                      description: Further tests on labels.
                  description: The hosts that may be chosen. It cannot be changed.
                installImage:
                  type: object
                  properties:
                    image:
                      type: object
                      properties:
                        name:
                          type: string
                          description: >-
                            The file name to save it under, without a suffix, such as
                            Ubuntu-2404-noble-amd64-custom.
                        url:
                          type: string
                          description: An http, https or oci address.
                        path:
                          type: string
                          description: A file in the rescue system.
                      description: Where the system comes from.
                    imageURLCommand:
                      type: string
                      description: >-
                        The file name of a program in /shared of the controller's pod that installs
                        image.url in place of installimage.
                    deviceStringType:
                      type: string
                      description: "How that program is told the disks: short names, which is the default, or wwn."
                      enum:
                      - ""
                      - short
                      - wwn
                    postInstallScript:
                      type: string
                      description: >-
                        A script that runs inside the new system before its first boot. It must not
                        call exit.
                    partitions:
                      type: array
                      items:
                        description: A partition.
                        type: object
                        properties:
                          mount:
                            description: A path, swap, lvm, or btrfs. and an ID.
                            type: string
                          fileSystem:
                            description: The file system, or for lvm the volume group.
                            type: string
                          size:
                            description: Such as 512M or 20G, or all for the rest.
                            type: string
                        required:
                        - fileSystem
                        - mount
                        - size
                      description: The partitions, in order.
                    logicalVolumeDefinitions:
                      type: array
                      items:
                        description: A logical volume.
                        type: object
                        properties:
                          vg:
                            description: Its volume group.
                            type: string
                          name:
                            description: Its name.
                            type: string
                          mount:
                            description: Where it is mounted.
                            type: string
                          filesystem:
                            description: Its file system.
                            type: string
                          size:
                            description: Such as 512M or 20G, or all for the rest.
                            type: string
                        required:
                        - filesystem
                        - mount
                        - name
                        - size
                        - vg
                      description: The logical volumes, in order.
                    btrfsDefinitions:
                      type: array
                      items:
                        description: A btrfs subvolume.
                        type: object
                        properties:
                          volume:
                            description: The volume that it is part of.
                            type: string
                          subvolume:
                            description: Its name.
                            type: string
                          mount:
                            description: Where it is mounted.
                            type: string
                        required:
                        - mount
                        - subvolume
                        - volume
                      description: The btrfs subvolumes.
                    swraid:
                      type: integer
                      format: int64
                      description: 1 for a software RAID over the disks in rootDeviceHints.raid, otherwise 0.
                      default: 0
                      enum:
                      - 0
                      - 1
                    swraidLevel:
                      type: integer
                      format: int64
                      description: The level of that RAID.
                      default: 1
                      enum:
                      - 0
                      - 1
                      - 5
                      - 6
                      - 10
                  description: What to install, and how. It cannot be changed.
                  required:
                  - image
                  - partitions
                sshSpec:
                  type: object
                  properties:
                    secretRef:
                      type: object
                      properties:
                        name:
                          type: string
                          description: The Secret's name, in the same namespace.
                        key:
                          type: object
                          properties:
                            name:
                              type: string
                              description: Holds the name under which Robot stores the key.
                            publicKey:
                              type: string
                              description: Holds the public half.
                            privateKey:
                              type: string
                              description: Holds the private half.
                          description: Where each value is in the Secret.
                          required:
                          - name
                          - privateKey
                          - publicKey
                      description: >-
                        The key pair. If it is not the rescue system's, the image or its scripts must
                        authorise it.
                      required:
                      - key
                      - name
                    portAfterInstallImage:
                      type: integer
                      format: int64
                      description: The port on which the installed system listens.
                      default: 22
                    portAfterCloudInit:
                      type: integer
                      format: int64
                      description: Not in use.
                    noSSHAfterInstallImage:
                      type: boolean
                      description: Forbids logging in to the installed system.
                  description: How to log in to the installed system. It cannot be changed.
                  required:
                  - secretRef
                skipCheckDisk:
                  type: boolean
                  description: Installs even on a disk that fails the health check.
              description: What is wanted.
              required:
              - installImage
            status:
              type: object
              properties:
                ready:
                  type: boolean
                  description: Whether it has a host that has not failed.
                phase:
                  type: string
                  description: Pending, Provisioning, Running or Deleting.
                addresses:
                  type: array
                  items:
                    description: One address of a machine.
                    type: object
                    properties:
                      type:
                        description: Hostname, ExternalIP, InternalIP, ExternalDNS or InternalDNS.
                        type: string
                        enum:
                        - Hostname
                        - ExternalIP
                        - InternalIP
                        - ExternalDNS
                        - InternalDNS
                      address:
                        description: The address or name.
                        type: string
                        minLength: 1
                        maxLength: 256
                    required:
                    - address
                    - type
                  description: Where it is reached.
                lastUpdated:
                  type: string
                  format: date-time
                  description: When the phase or the addresses last changed.
                lastRemediatedAt:
                  type: string
                  format: date-time
                  description: When a reboot last cured it.
                failureReason:
                  type: string
                  description: Not in use.
                failureMessage:
                  type: string
                  description: Not in use.
                conditions:
                  type: array
                  items:
                    description: One aspect of an object's state, in the style of Cluster API v1beta1.
                    type: object
                    properties:
                      type:
                        description: The aspect, such as Ready.
                        type: string
                        minLength: 1
                        maxLength: 256
                      status:
                        description: True, False or Unknown.
                        type: string
                      severity:
                        description: "How bad it is that the status is False: Error, Warning or Info."
                        type: string
                        maxLength: 32
                      reason:
                        description: The cause, as one word for programs.
                        type: string
                        minLength: 1
                        maxLength: 256
                      message:
                        description: The cause, for people.
                        type: string
                        minLength: 1
                        maxLength: 10240
                      lastTransitionTime:
                        description: When the status last changed.
                        type: string
                        format: date-time
                    required:
                    - lastTransitionTime
                    - status
                    - type
                  description: The machine's state, aspect by aspect.
                v1beta2:
                  type: object
                  properties:
                    conditions:
                      type: array
                      items:
                        description: One aspect of an object's state, in the style of Kubernetes.
                        type: object
                        properties:
                          type:
                            description: The aspect, such as Ready.
                            type: string
                            maxLength: 316
                          status:
                            description: True, False or Unknown.
                            type: string
                            enum:
                            - "True"
                            - "False"
                            - Unknown
                          reason:
                            description: The cause, as one word for programs.
                            type: string
                            minLength: 1
                            maxLength: 1024
                            pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                          message:
                            description: The cause, for people.
                            type: string
                            maxLength: 32768
                          lastTransitionTime:
                            description: When the status last changed.
                            type: string
                            format: date-time
                          observedGeneration:
                            description: The generation of the spec that it speaks of.
                            type: integer
                            format: int64
                            minimum: 0
                        required:
                        - lastTransitionTime
                        - message
                        - reason
                        - status
                        - type
                      description: The object's state, aspect by aspect.
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                      - type
                      maxItems: 32
                  description: The same in the newer form.
              description: What was last seen.
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
          description: The use of one HetznerBareMetalHost by a Machine of Cluster API.
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: hetznerbaremetalmachinetemplates.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/v1beta1: v1beta1
      cluster.x-k8s.io/provider: infrastructure-hetzner
      clusterctl.cluster.x-k8s.io: ""
  spec:
    group: infrastructure.cluster.x-k8s.io
    scope: Namespaced
    names:
      kind: HetznerBareMetalMachineTemplate
      listKind: HetznerBareMetalMachineTemplateList
      plural: hetznerbaremetalmachinetemplates
      singular: hetznerbaremetalmachinetemplate
      shortNames:
      - hbmmt
      categories:
      - cluster-api
    versions:
    - name: v1beta1
      served: true
      storage: true
      subresources: {}
      additionalPrinterColumns:
      - name: Age
        type: date
        jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                template:
                  type: object
                  properties:
                    metadata:
                      type: object
                      properties:
                        labels:
                          type: object
                          description: Labels for the objects.
                          additionalProperties:
                            type: string
                        annotations:
                          type: object
                          description: Annotations for the objects.
                          additionalProperties:
                            type: string
                      description: The labels and annotations that the objects get.
                    spec:
                      type: object
                      properties:
                        providerID:
                          type: string
                          description: >-
                            hcloud://bm- or hrobot:// and the server's number. The controller sets it once
                            the host is provisioned.
                        hostSelector:
                          type: object
                          properties:
                            matchLabels:
                              type: object
                              description: Labels that must be present with exactly these values.
                              additionalProperties:
                                type: string
                            matchExpressions:
                              type: array
                              items:
                                description: One test on a host's label.
                                type: object
                                properties:
                                  key:
                                    description: The label to test.
                                    type: string
                                  operator:
                                    description: One of in, notin, exists, !, =, ==, !=, gt and lt, in any case.
                                    type: string
                                  values:
                                    description: The values to compare with. Empty for exists and !.
                                    type: array
                                    items:
                                      type: string
                                required:
                                - key
                                - operator
                                - values
                              description: Further tests on labels.
                          description: The hosts that may be chosen. It cannot be changed.
                        installImage:
                          type: object
                          properties:
                            image:
                              type: object
                              properties:
                                name:
                                  type: string
                                  description: >-
                                    The file name to save it under, without a suffix, such as
                                    Ubuntu-2404-noble-amd64-custom.
                                url:
                                  type: string
                                  description: An http, https or oci address.
                                path:
                                  type: string
                                  description: A file in the rescue system.
                              description: Where the system comes from.
                            imageURLCommand:
                              type: string
                              description: >-
                                The file name of a program in /shared of the controller's pod that installs
                                image.url in place of installimage.
                            deviceStringType:
                              type: string
                              description: "How that program is told the disks: short names, which is the default, or wwn."
                              enum:
                              - ""
                              - short
                              - wwn
                            postInstallScript:
                              type: string
                              description: >-
                                A script that runs inside the new system before its first boot. It must not
                                call exit.
                            partitions:
                              type: array
                              items:
                                description: A partition.
                                type: object
                                properties:
                                  mount:
                                    description: A path, swap, lvm, or btrfs. and an ID.
                                    type: string
                                  fileSystem:
                                    description: The file system, or for lvm the volume group.
                                    type: string
                                  size:
                                    description: Such as 512M or 20G, or all for the rest.
                                    type: string
                                required:
                                - fileSystem
                                - mount
                                - size
                              description: The partitions, in order.
                            logicalVolumeDefinitions:
                              type: array
                              items:
                                description: A logical volume.
                                type: object
                                properties:
                                  vg:
                                    description: Its volume group.
                                    type: string
                                  name:
                                    description: Its name.
                                    type: string
                                  mount:
                                    description: Where it is mounted.
                                    type: string
                                  filesystem:
                                    description: Its file system.
                                    type: string
                                  size:
                                    description: Such as 512M or 20G, or all for the rest.
                                    type: string
                                required:
                                - filesystem
                                - mount
                                - name
                                - size
                                - vg
                              description: The logical volumes, in order.
                            btrfsDefinitions:
                              type: array
                              items:
                                description: A btrfs subvolume.
                                type: object
                                properties:
                                  volume:
                                    description: The volume that it is part of.
                                    type: string
                                  subvolume:
                                    description: Its name.
                                    type: string
                                  mount:
                                    description: Where it is mounted.
                                    type: string
                                required:
                                - mount
                                - subvolume
                                - volume
                              description: The btrfs subvolumes.
                            swraid:
                              type: integer
                              format: int64
                              description: 1 for a software RAID over the disks in rootDeviceHints.raid, otherwise 0.
                              default: 0
                              enum:
                              - 0
                              - 1
                            swraidLevel:
                              type: integer
                              format: int64
                              description: The level of that RAID.
                              default: 1
                              enum:
                              - 0
                              - 1
                              - 5
                              - 6
                              - 10
                          description: What to install, and how. It cannot be changed.
                          required:
                          - image
                          - partitions
                        sshSpec:
                          type: object
                          properties:
                            secretRef:
                              type: object
                              properties:
                                name:
                                  type: string
                                  description: The Secret's name, in the same namespace.
                                key:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      description: Holds the name under which Robot stores the key.
                                    publicKey:
                                      type: string
                                      description: Holds the public half.
                                    privateKey:
                                      type: string
                                      description: Holds the private half.
                                  description: Where each value is in the Secret.
                                  required:
                                  - name
                                  - privateKey
                                  - publicKey
                              description: >-
                                The key pair. If it is not the rescue system's, the image or its scripts must
                                authorise it.
                              required:
                              - key
                              - name
                            portAfterInstallImage:
                              type: integer
                              format: int64
                              description: The port on which the installed system listens.
                              default: 22
                            portAfterCloudInit:
                              type: integer
                              format: int64
                              description: Not in use.
                            noSSHAfterInstallImage:
                              type: boolean
                              description: Forbids logging in to the installed system.
                          description: How to log in to the installed system. It cannot be changed.
                          required:
                          - secretRef
                        skipCheckDisk:
                          type: boolean
                          description: Installs even on a disk that fails the health check.
                      description: The spec that the objects get.
                      required:
                      - installImage
                  description: The pattern.
                  required:
                  - spec
              description: What is wanted. It cannot be changed.
              required:
              - template
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
          description: The pattern from which Cluster API makes HetznerBareMetalMachines.
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: hetznerbaremetalhosts.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/v1beta1: v1beta1
      cluster.x-k8s.io/provider: infrastructure-hetzner
      clusterctl.cluster.x-k8s.io: ""
  spec:
    group: infrastructure.cluster.x-k8s.io
    scope: Namespaced
    names:
      kind: HetznerBareMetalHost
      listKind: HetznerBareMetalHostList
      plural: hetznerbaremetalhosts
      singular: hetznerbaremetalhost
      shortNames:
      - hbmh
    versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - name: Server
        type: integer
        jsonPath: .spec.serverID
      - name: Phase
        type: string
        jsonPath: .spec.status.provisioningState
      - name: IPv4
        type: string
        jsonPath: .spec.status.ipv4
      - name: Maintenance
        type: boolean
        jsonPath: .spec.maintenanceMode
      - name: Machine
        type: string
        jsonPath: .spec.consumerRef.name
      - name: IPv6
        type: string
        jsonPath: .spec.status.ipv6
        priority: 1
      - name: CPU
        type: integer
        jsonPath: .spec.status.hardwareDetails.cpu.threads
        priority: 1
      - name: RAM
        type: integer
        jsonPath: .spec.status.hardwareDetails.ramGB
        priority: 1
      - name: Age
        type: date
        jsonPath: .metadata.creationTimestamp
      - name: Waiting
        type: string
        jsonPath: .spec.status.v1beta2.conditions[?(@.type=="Waiting")].reason
      - name: Message
        type: string
        jsonPath: .spec.status.v1beta2.conditions[?(@.type=="Waiting")].message
        priority: 1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                serverID:
                  type: integer
                  format: int64
                  description: >-
                    The server's number in Robot. It cannot be changed, and no two hosts may share
                    it.
                rootDeviceHints:
                  type: object
                  properties:
                    wwn:
                      type: string
                      description: The world wide name of a single disk.
                    raid:
                      type: object
                      properties:
                        wwn:
                          type: array
                          items:
                            type: string
                          description: Their world wide names, at least two.
                      description: The disks of a software RAID.
                  description: >-
                    The disks to install on. Without them the host waits in the rescue system, with
                    its disks listed under status.
                consumerRef:
                  type: object
                  properties:
                    apiVersion:
                      type: string
                      description: Its group and version.
                    kind:
                      type: string
                      description: Its kind.
                    namespace:
                      type: string
                      description: Its namespace.
                    name:
                      type: string
                      description: Its name.
                    uid:
                      type: string
                      description: Not in use.
                    resourceVersion:
                      type: string
                      description: Not in use.
                    fieldPath:
                      type: string
                      description: Not in use.
                  description: The machine that uses it. The controller sets it.
                  x-kubernetes-map-type: atomic
                maintenanceMode:
                  type: boolean
                  description: Keeps it from being chosen, and has the machine that uses it replaced.
                description:
                  type: string
                  description: A note for people.
                status:
                  type: object
                  properties:
                    provisioningState:
                      type: string
                      description: The stage that it is in. Empty means idle.
                    hetznerClusterRef:
                      type: string
                      description: The HetznerCluster whose credentials are used for it.
                    installImage:
                      type: object
                      properties:
                        image:
                          type: object
                          properties:
                            name:
                              type: string
                              description: >-
                                The file name to save it under, without a suffix, such as
                                Ubuntu-2404-noble-amd64-custom.
                            url:
                              type: string
                              description: An http, https or oci address.
                            path:
                              type: string
                              description: A file in the rescue system.
                          description: Where the system comes from.
                        imageURLCommand:
                          type: string
                          description: >-
                            The file name of a program in /shared of the controller's pod that installs
                            image.url in place of installimage.
                        deviceStringType:
                          type: string
                          description: "How that program is told the disks: short names, which is the default, or wwn."
                          enum:
                          - ""
                          - short
                          - wwn
                        postInstallScript:
                          type: string
                          description: >-
                            A script that runs inside the new system before its first boot. It must not
                            call exit.
                        partitions:
                          type: array
                          items:
                            description: A partition.
                            type: object
                            properties:
                              mount:
                                description: A path, swap, lvm, or btrfs. and an ID.
                                type: string
                              fileSystem:
                                description: The file system, or for lvm the volume group.
                                type: string
                              size:
                                description: Such as 512M or 20G, or all for the rest.
                                type: string
                            required:
                            - fileSystem
                            - mount
                            - size
                          description: The partitions, in order.
                        logicalVolumeDefinitions:
                          type: array
                          items:
                            description: A logical volume.
                            type: object
                            properties:
                              vg:
                                description: Its volume group.
                                type: string
                              name:
                                description: Its name.
                                type: string
                              mount:
                                description: Where it is mounted.
                                type: string
                              filesystem:
                                description: Its file system.
                                type: string
                              size:
                                description: Such as 512M or 20G, or all for the rest.
                                type: string
                            required:
                            - filesystem
                            - mount
                            - name
                            - size
                            - vg
                          description: The logical volumes, in order.
                        btrfsDefinitions:
                          type: array
                          items:
                            description: A btrfs subvolume.
                            type: object
                            properties:
                              volume:
                                description: The volume that it is part of.
                                type: string
                              subvolume:
                                description: Its name.
                                type: string
                              mount:
                                description: Where it is mounted.
                                type: string
                            required:
                            - mount
                            - subvolume
                            - volume
                          description: The btrfs subvolumes.
                        swraid:
                          type: integer
                          format: int64
                          description: 1 for a software RAID over the disks in rootDeviceHints.raid, otherwise 0.
                          default: 0
                          enum:
                          - 0
                          - 1
                        swraidLevel:
                          type: integer
                          format: int64
                          description: The level of that RAID.
                          default: 1
                          enum:
                          - 0
                          - 1
                          - 5
                          - 6
                          - 10
                      description: >-
                        A copy of the machine's. Setting it starts provisioning, and clearing it starts
                        deprovisioning.
                      required:
                      - image
                      - partitions
                    sshSpec:
                      type: object
                      properties:
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                              description: The Secret's name, in the same namespace.
                            key:
                              type: object
                              properties:
                                name:
                                  type: string
                                  description: Holds the name under which Robot stores the key.
                                publicKey:
                                  type: string
                                  description: Holds the public half.
                                privateKey:
                                  type: string
                                  description: Holds the private half.
                              description: Where each value is in the Secret.
                              required:
                              - name
                              - privateKey
                              - publicKey
                          description: >-
                            The key pair. If it is not the rescue system's, the image or its scripts must
                            authorise it.
                          required:
                          - key
                          - name
                        portAfterInstallImage:
                          type: integer
                          format: int64
                          description: The port on which the installed system listens.
                          default: 22
                        portAfterCloudInit:
                          type: integer
                          format: int64
                          description: Not in use.
                        noSSHAfterInstallImage:
                          type: boolean
                          description: Forbids logging in to the installed system.
                      description: A copy of the machine's.
                      required:
                      - secretRef
                    userData:
                      type: object
                      properties:
                        name:
                          type: string
                          description: Its name.
                        namespace:
                          type: string
                          description: Its namespace.
                      description: The Secret with the bootstrap data.
                      x-kubernetes-map-type: atomic
                    sshStatus:
                      type: object
                      properties:
                        currentRescue:
                          type: object
                          properties:
                            credentials:
                              type: object
                              properties:
                                name:
                                  type: string
                                  description: Its name.
                                namespace:
                                  type: string
                                  description: Its namespace.
                              description: The Secret.
                              x-kubernetes-map-type: atomic
                            credentialsDataHash:
                              type: string
                              description: The SHA-256 of its data, in base64.
                              format: byte
                            credentialsVersion:
                              type: string
                              description: Its resource version, which earlier versions recorded in place of the hash.
                          description: The Secret with the key of the rescue system.
                        currentOS:
                          type: object
                          properties:
                            credentials:
                              type: object
                              properties:
                                name:
                                  type: string
                                  description: Its name.
                                namespace:
                                  type: string
                                  description: Its namespace.
                              description: The Secret.
                              x-kubernetes-map-type: atomic
                            credentialsDataHash:
                              type: string
                              description: The SHA-256 of its data, in base64.
                              format: byte
                            credentialsVersion:
                              type: string
                              description: Its resource version, which earlier versions recorded in place of the hash.
                          description: The Secret with the key of the installed system.
                        rescueKey:
                          type: object
                          properties:
                            name:
                              type: string
                              description: Its name there.
                              minLength: 1
                            fingerprint:
                              type: string
                              description: Its fingerprint. The controller fills it in.
                          description: The key of the rescue system, as Robot stores it.
                          required:
                          - name
                        osKey:
                          type: object
                          properties:
                            name:
                              type: string
                              description: Its name there.
                              minLength: 1
                            fingerprint:
                              type: string
                              description: Its fingerprint. The controller fills it in.
                          description: The key of the installed system, as Robot stores it.
                          required:
                          - name
                      description: The SSH keys that it was provisioned with.
                    ipv4:
                      type: string
                      description: Its main IPv4 address.
                    ipv6:
                      type: string
                      description: The first address of its IPv6 network.
                    rebootTypes:
                      type: array
                      items:
                        type: string
                      description: The resets that Robot offers for it.
                    hardwareDetails:
                      type: object
                      properties:
                        ramGB:
                          type: integer
                          format: int64
                          description: Its memory.
                        cpu:
                          type: object
                          properties:
                            arch:
                              type: string
                              description: The architecture, such as x86_64.
                            model:
                              type: string
                              description: The model's name.
                            clockGigahertz:
                              type: string
                              description: The highest clock rate.
                            threads:
                              type: integer
                              format: int64
                              description: The number of logical processors.
                            cores:
                              type: integer
                              format: int64
                              description: Not in use.
                            flags:
                              type: array
                              items:
                                type: string
                              description: The feature flags.
                          description: Its processors.
                        nics:
                          type: array
                          items:
                            description: One address of a network interface.
                            type: object
                            properties:
                              name:
                                description: The interface's name.
                                type: string
                              model:
                                description: Its PCI model.
                                type: string
                              mac:
                                description: Its hardware address.
                                type: string
                                pattern: "[0-9a-fA-F]{2}(:[0-9a-fA-F]{2}){5}"
                              ip:
                                description: The address, with its prefix length.
                                type: string
                              speedMbps:
                                description: The link's speed, or 0 if it is unknown.
                                type: integer
                                format: int64
                          description: One entry for each address of each interface that is up.
                        storage:
                          type: array
                          items:
                            description: A disk.
                            type: object
                            properties:
                              wwn:
                                description: Its world wide name, for rootDeviceHints.
                                type: string
                              name:
                                description: Not in use, because device names change between boots.
                                type: string
                              sizeBytes:
                                description: Its size in bytes.
                                type: integer
                                format: int64
                              sizeGB:
                                description: Its size in units of 10^9 bytes.
                                type: integer
                                format: int64
                              vendor:
                                description: Its maker.
                                type: string
                              model:
                                description: Its model.
                                type: string
                              serialNumber:
                                description: Its serial number.
                                type: string
                              hctl:
                                description: Its SCSI address.
                                type: string
                              rota:
                                description: Whether it spins.
                                type: boolean
                          description: Its disks.
                      description: Its hardware, as the rescue system last saw it.
                    errorType:
                      type: string
                      description: The kind of error, or the last reboot or reset that was sent.
                    errorMessage:
                      type: string
                      description: The error, for people. A host that has one is not chosen.
                    errorCount:
                      type: integer
                      format: int64
                      description: How often in a row that error has occurred.
                      default: 0
                    rebootTriggeredAt:
                      type: string
                      format: date-time
                      description: When the boot that is awaited was asked for.
                    rebooted:
                      type: boolean
                      description: Whether the reboot that the annotation asks for is under way.
                    nodeBootID:
                      type: string
                      description: The boot ID that its Node last reported.
                    lastUpdated:
                      type: string
                      format: date-time
                      description: When the stage or the error last changed.
                    conditions:
                      type: array
                      items:
                        description: One aspect of an object's state, in the style of Cluster API v1beta1.
                        type: object
                        properties:
                          type:
                            description: The aspect, such as Ready.
                            type: string
                            minLength: 1
                            maxLength: 256
                          status:
                            description: True, False or Unknown.
                            type: string
                          severity:
                            description: "How bad it is that the status is False: Error, Warning or Info."
                            type: string
                            maxLength: 32
                          reason:
                            description: The cause, as one word for programs.
                            type: string
                            minLength: 1
                            maxLength: 256
                          message:
                            description: The cause, for people.
                            type: string
                            minLength: 1
                            maxLength: 10240
                          lastTransitionTime:
                            description: When the status last changed.
                            type: string
                            format: date-time
                        required:
                        - lastTransitionTime
                        - status
                        - type
                      description: The host's state, aspect by aspect.
                    v1beta2:
                      type: object
                      properties:
                        conditions:
                          type: array
                          items:
                            description: One aspect of an object's state, in the style of Kubernetes.
                            type: object
                            properties:
                              type:
                                description: The aspect, such as Ready.
                                type: string
                                maxLength: 316
                              status:
                                description: True, False or Unknown.
                                type: string
                                enum:
                                - "True"
                                - "False"
                                - Unknown
                              reason:
                                description: The cause, as one word for programs.
                                type: string
                                minLength: 1
                                maxLength: 1024
                                pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                              message:
                                description: The cause, for people.
                                type: string
                                maxLength: 32768
                              lastTransitionTime:
                                description: When the status last changed.
                                type: string
                                format: date-time
                              observedGeneration:
                                description: The generation of the spec that it speaks of.
                                type: integer
                                format: int64
                                minimum: 0
                            required:
                            - lastTransitionTime
                            - message
                            - reason
                            - status
                            - type
                          description: The object's state, aspect by aspect.
                          x-kubernetes-list-type: map
                          x-kubernetes-list-map-keys:
                          - type
                          maxItems: 32
                      description: The same in the newer form.
                  description: The controller's record. It is in the spec so that it survives a move.
                  required:
                  - errorCount
                  - hetznerClusterRef
              description: The server, and under status all that is known about it.
              required:
              - serverID
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            status:
              type: object
          description: >-
            A dedicated server in Robot, which one HetznerBareMetalMachine at a time can
            use.
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: hcloudremediations.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/v1beta1: v1beta1
      cluster.x-k8s.io/provider: infrastructure-hetzner
      clusterctl.cluster.x-k8s.io: ""
  spec:
    group: infrastructure.cluster.x-k8s.io
    scope: Namespaced
    names:
      kind: HCloudRemediation
      listKind: HCloudRemediationList
      plural: hcloudremediations
      singular: hcloudremediation
      shortNames:
      - hcr
      categories:
      - cluster-api
    versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - name: Phase
        type: string
        jsonPath: .status.phase
      - name: Last remediated
        type: date
        jsonPath: .status.lastRemediated
      - name: Retry count
        type: integer
        jsonPath: .status.retryCount
      - name: Retry limit
        type: integer
        jsonPath: .spec.strategy.retryLimit
      - name: Timeout
        type: string
        jsonPath: .spec.strategy.timeout
      - name: Age
        type: date
        jsonPath: .metadata.creationTimestamp
      - name: Waiting
        type: string
        jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].reason
      - name: Message
        type: string
        jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].message
        priority: 1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                strategy:
                  type: object
                  properties:
                    type:
                      type: string
                      description: Only Reboot is known.
                      default: Reboot
                    retryLimit:
                      type: integer
                      format: int64
                      description: How many reboots to try. With 0 the machine is replaced at once.
                    timeout:
                      type: string
                      description: How long to wait after each reboot, such as 3m.
                    cooldown:
                      type: string
                      description: >-
                        A machine that fails again this soon after a cure is replaced without a reboot.
                        0s turns that off.
                      default: 30m
                      x-kubernetes-validations:
                      - rule: duration(self) >= duration('0s')
                        message: must be a duration of 0s or more
                  description: What to try, how often and for how long.
                  required:
                  - timeout
              description: What is wanted.
            status:
              type: object
              properties:
                phase:
                  type: string
                  description: Running, Waiting, Succeeded, or Deleting machine.
                retryCount:
                  type: integer
                  format: int64
                  description: How many reboots were sent.
                lastRemediated:
                  type: string
                  format: date-time
                  description: When the last one was sent.
                conditions:
                  type: array
                  items:
                    description: One aspect of an object's state, in the style of Cluster API v1beta1.
                    type: object
                    properties:
                      type:
                        description: The aspect, such as Ready.
                        type: string
                        minLength: 1
                        maxLength: 256
                      status:
                        description: True, False or Unknown.
                        type: string
                      severity:
                        description: "How bad it is that the status is False: Error, Warning or Info."
                        type: string
                        maxLength: 32
                      reason:
                        description: The cause, as one word for programs.
                        type: string
                        minLength: 1
                        maxLength: 256
                      message:
                        description: The cause, for people.
                        type: string
                        minLength: 1
                        maxLength: 10240
                      lastTransitionTime:
                        description: When the status last changed.
                        type: string
                        format: date-time
                    required:
                    - lastTransitionTime
                    - status
                    - type
                  description: The remediation's state, aspect by aspect.
                v1beta2:
                  type: object
                  properties:
                    conditions:
                      type: array
                      items:
                        description: One aspect of an object's state, in the style of Kubernetes.
                        type: object
                        properties:
                          type:
                            description: The aspect, such as Ready.
                            type: string
                            maxLength: 316
                          status:
                            description: True, False or Unknown.
                            type: string
                            enum:
                            - "True"
                            - "False"
                            - Unknown
                          reason:
                            description: The cause, as one word for programs.
                            type: string
                            minLength: 1
                            maxLength: 1024
                            pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                          message:
                            description: The cause, for people.
                            type: string
                            maxLength: 32768
                          lastTransitionTime:
                            description: When the status last changed.
                            type: string
                            format: date-time
                          observedGeneration:
                            description: The generation of the spec that it speaks of.
                            type: integer
                            format: int64
                            minimum: 0
                        required:
                        - lastTransitionTime
                        - message
                        - reason
                        - status
                        - type
                      description: The object's state, aspect by aspect.
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                      - type
                      maxItems: 32
                  description: The same in the newer form.
              description: How far it has come.
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
          description: >-
            An attempt to cure an unhealthy cloud server by rebooting it. A
            MachineHealthCheck makes and removes it.
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: hcloudremediationtemplates.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/v1beta1: v1beta1
      cluster.x-k8s.io/provider: infrastructure-hetzner
      clusterctl.cluster.x-k8s.io: ""
  spec:
    group: infrastructure.cluster.x-k8s.io
    scope: Namespaced
    names:
      kind: HCloudRemediationTemplate
      listKind: HCloudRemediationTemplateList
      plural: hcloudremediationtemplates
      singular: hcloudremediationtemplate
      shortNames:
      - hcrt
      categories:
      - cluster-api
    versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - name: Retry limit
        type: integer
        jsonPath: .spec.template.spec.strategy.retryLimit
      - name: Timeout
        type: string
        jsonPath: .spec.template.spec.strategy.timeout
      - name: Age
        type: date
        jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                template:
                  type: object
                  properties:
                    metadata:
                      type: object
                      properties:
                        labels:
                          type: object
                          description: Labels for the objects.
                          additionalProperties:
                            type: string
                        annotations:
                          type: object
                          description: Annotations for the objects.
                          additionalProperties:
                            type: string
                      description: The labels and annotations that the objects get.
                    spec:
                      type: object
                      properties:
                        strategy:
                          type: object
                          properties:
                            type:
                              type: string
                              description: Only Reboot is known.
                              default: Reboot
                            retryLimit:
                              type: integer
                              format: int64
                              description: How many reboots to try. With 0 the machine is replaced at once.
                            timeout:
                              type: string
                              description: How long to wait after each reboot, such as 3m.
                            cooldown:
                              type: string
                              description: >-
                                A machine that fails again this soon after a cure is replaced without a reboot.
                                0s turns that off.
                              default: 30m
                              x-kubernetes-validations:
                              - rule: duration(self) >= duration('0s')
                                message: must be a duration of 0s or more
                          description: What to try, how often and for how long.
                          required:
                          - timeout
                      description: The spec that the objects get.
                  description: The pattern.
                  required:
                  - spec
              description: What is wanted.
              required:
              - template
            status:
              type: object
              properties:
                status:
                  type: object
                  properties:
                    phase:
                      type: string
                      description: Running, Waiting, Succeeded, or Deleting machine.
                    retryCount:
                      type: integer
                      format: int64
                      description: How many reboots were sent.
                    lastRemediated:
                      type: string
                      format: date-time
                      description: When the last one was sent.
                    conditions:
                      type: array
                      items:
                        description: One aspect of an object's state, in the style of Cluster API v1beta1.
                        type: object
                        properties:
                          type:
                            description: The aspect, such as Ready.
                            type: string
                            minLength: 1
                            maxLength: 256
                          status:
                            description: True, False or Unknown.
                            type: string
                          severity:
                            description: "How bad it is that the status is False: Error, Warning or Info."
                            type: string
                            maxLength: 32
                          reason:
                            description: The cause, as one word for programs.
                            type: string
                            minLength: 1
                            maxLength: 256
                          message:
                            description: The cause, for people.
                            type: string
                            minLength: 1
                            maxLength: 10240
                          lastTransitionTime:
                            description: When the status last changed.
                            type: string
                            format: date-time
                        required:
                        - lastTransitionTime
                        - status
                        - type
                      description: The remediation's state, aspect by aspect.
                    v1beta2:
                      type: object
                      properties:
                        conditions:
                          type: array
                          items:
                            description: One aspect of an object's state, in the style of Kubernetes.
                            type: object
                            properties:
                              type:
                                description: The aspect, such as Ready.
                                type: string
                                maxLength: 316
                              status:
                                description: True, False or Unknown.
                                type: string
                                enum:
                                - "True"
                                - "False"
                                - Unknown
                              reason:
                                description: The cause, as one word for programs.
                                type: string
                                minLength: 1
                                maxLength: 1024
                                pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                              message:
                                description: The cause, for people.
                                type: string
                                maxLength: 32768
                              lastTransitionTime:
                                description: When the status last changed.
                                type: string
                                format: date-time
                              observedGeneration:
                                description: The generation of the spec that it speaks of.
                                type: integer
                                format: int64
                                minimum: 0
                            required:
                            - lastTransitionTime
                            - message
                            - reason
                            - status
                            - type
                          description: The object's state, aspect by aspect.
                          x-kubernetes-list-type: map
                          x-kubernetes-list-map-keys:
                          - type
                          maxItems: 32
                      description: The same in the newer form.
                  description: Not in use.
              description: Not in use.
              required:
              - status
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
          description: The pattern from which a MachineHealthCheck makes HCloudRemediations.
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: hetznerbaremetalremediations.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/v1beta1: v1beta1
      cluster.x-k8s.io/provider: infrastructure-hetzner
      clusterctl.cluster.x-k8s.io: ""
  spec:
    group: infrastructure.cluster.x-k8s.io
    scope: Namespaced
    names:
      kind: HetznerBareMetalRemediation
      listKind: HetznerBareMetalRemediationList
      plural: hetznerbaremetalremediations
      singular: hetznerbaremetalremediation
      shortNames:
      - hbr
      categories:
      - cluster-api
    versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - name: Phase
        type: string
        jsonPath: .status.phase
      - name: Last remediated
        type: date
        jsonPath: .status.lastRemediated
      - name: Retry count
        type: integer
        jsonPath: .status.retryCount
      - name: Retry limit
        type: integer
        jsonPath: .spec.strategy.retryLimit
      - name: Timeout
        type: string
        jsonPath: .spec.strategy.timeout
      - name: Age
        type: date
        jsonPath: .metadata.creationTimestamp
      - name: Waiting
        type: string
        jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].reason
      - name: Message
        type: string
        jsonPath: .status.v1beta2.conditions[?(@.type=="Waiting")].message
        priority: 1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                strategy:
                  type: object
                  properties:
                    type:
                      type: string
                      description: Only Reboot is known.
                      default: Reboot
                    retryLimit:
                      type: integer
                      format: int64
                      description: How many reboots to try. With 0 the machine is replaced at once.
                    timeout:
                      type: string
                      description: How long to wait after each reboot, such as 3m.
                    cooldown:
                      type: string
                      description: >-
                        A machine that fails again this soon after a cure is replaced without a reboot.
                        0s turns that off.
                      default: 30m
                      x-kubernetes-validations:
                      - rule: duration(self) >= duration('0s')
                        message: must be a duration of 0s or more
                    onExhaustion:
                      type: string
                      description: "Bare metal only: Reuse puts a host that no reboot cured back into the pool, Retire sets it aside."
                      enum:
                      - Reuse
                      - Retire
                  description: What to try, how often and for how long.
                  required:
                  - timeout
              description: What is wanted.
            status:
              type: object
              properties:
                phase:
                  type: string
                  description: Running, Waiting, Succeeded, or Deleting machine.
                retryCount:
                  type: integer
                  format: int64
                  description: How many reboots were sent.
                lastRemediated:
                  type: string
                  format: date-time
                  description: When the last one was sent.
                conditions:
                  type: array
                  items:
                    description: One aspect of an object's state, in the style of Cluster API v1beta1.
                    type: object
                    properties:
                      type:
                        description: The aspect, such as Ready.
                        type: string
                        minLength: 1
                        maxLength: 256
                      status:
                        description: True, False or Unknown.
                        type: string
                      severity:
                        description: "How bad it is that the status is False: Error, Warning or Info."
                        type: string
                        maxLength: 32
                      reason:
                        description: The cause, as one word for programs.
                        type: string
                        minLength: 1
                        maxLength: 256
                      message:
                        description: The cause, for people.
                        type: string
                        minLength: 1
                        maxLength: 10240
                      lastTransitionTime:
                        description: When the status last changed.
                        type: string
                        format: date-time
                    required:
                    - lastTransitionTime
                    - status
                    - type
                  description: The remediation's state, aspect by aspect.
                v1beta2:
                  type: object
                  properties:
                    conditions:
                      type: array
                      items:
                        description: One aspect of an object's state, in the style of Kubernetes.
                        type: object
                        properties:
                          type:
                            description: The aspect, such as Ready.
                            type: string
                            maxLength: 316
                          status:
                            description: True, False or Unknown.
                            type: string
                            enum:
                            - "True"
                            - "False"
                            - Unknown
                          reason:
                            description: The cause, as one word for programs.
                            type: string
                            minLength: 1
                            maxLength: 1024
                            pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                          message:
                            description: The cause, for people.
                            type: string
                            maxLength: 32768
                          lastTransitionTime:
                            description: When the status last changed.
                            type: string
                            format: date-time
                          observedGeneration:
                            description: The generation of the spec that it speaks of.
                            type: integer
                            format: int64
                            minimum: 0
                        required:
                        - lastTransitionTime
                        - message
                        - reason
                        - status
                        - type
                      description: The object's state, aspect by aspect.
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                      - type
                      maxItems: 32
                  description: The same in the newer form.
              description: How far it has come.
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
          description: >-
            An attempt to cure an unhealthy bare-metal host by rebooting it. A
            MachineHealthCheck makes and removes it.
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: hetznerbaremetalremediationtemplates.infrastructure.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/v1beta1: v1beta1
      cluster.x-k8s.io/provider: infrastructure-hetzner
      clusterctl.cluster.x-k8s.io: ""
  spec:
    group: infrastructure.cluster.x-k8s.io
    scope: Namespaced
    names:
      kind: HetznerBareMetalRemediationTemplate
      listKind: HetznerBareMetalRemediationTemplateList
      plural: hetznerbaremetalremediationtemplates
      singular: hetznerbaremetalremediationtemplate
      shortNames:
      - hbrt
      categories:
      - cluster-api
    versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - name: Retry limit
        type: integer
        jsonPath: .spec.template.spec.strategy.retryLimit
      - name: Timeout
        type: string
        jsonPath: .spec.template.spec.strategy.timeout
      - name: Age
        type: date
        jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                template:
                  type: object
                  properties:
                    metadata:
                      type: object
                      properties:
                        labels:
                          type: object
                          description: Labels for the objects.
                          additionalProperties:
                            type: string
                        annotations:
                          type: object
                          description: Annotations for the objects.
                          additionalProperties:
                            type: string
                      description: The labels and annotations that the objects get.
                    spec:
                      type: object
                      properties:
                        strategy:
                          type: object
                          properties:
                            type:
                              type: string
                              description: Only Reboot is known.
                              default: Reboot
                            retryLimit:
                              type: integer
                              format: int64
                              description: How many reboots to try. With 0 the machine is replaced at once.
                            timeout:
                              type: string
                              description: How long to wait after each reboot, such as 3m.
                            cooldown:
                              type: string
                              description: >-
                                A machine that fails again this soon after a cure is replaced without a reboot.
                                0s turns that off.
                              default: 30m
                              x-kubernetes-validations:
                              - rule: duration(self) >= duration('0s')
                                message: must be a duration of 0s or more
                            onExhaustion:
                              type: string
                              description: "Bare metal only: Reuse puts a host that no reboot cured back into the pool, Retire sets it aside."
                              enum:
                              - Reuse
                              - Retire
                          description: What to try, how often and for how long.
                          required:
                          - timeout
                      description: The spec that the objects get.
                  description: The pattern.
                  required:
                  - spec
              description: What is wanted.
              required:
              - template
            status:
              type: object
              properties:
                status:
                  type: object
                  properties:
                    phase:
                      type: string
                      description: Running, Waiting, Succeeded, or Deleting machine.
                    retryCount:
                      type: integer
                      format: int64
                      description: How many reboots were sent.
                    lastRemediated:
                      type: string
                      format: date-time
                      description: When the last one was sent.
                    conditions:
                      type: array
                      items:
                        description: One aspect of an object's state, in the style of Cluster API v1beta1.
                        type: object
                        properties:
                          type:
                            description: The aspect, such as Ready.
                            type: string
                            minLength: 1
                            maxLength: 256
                          status:
                            description: True, False or Unknown.
                            type: string
                          severity:
                            description: "How bad it is that the status is False: Error, Warning or Info."
                            type: string
                            maxLength: 32
                          reason:
                            description: The cause, as one word for programs.
                            type: string
                            minLength: 1
                            maxLength: 256
                          message:
                            description: The cause, for people.
                            type: string
                            minLength: 1
                            maxLength: 10240
                          lastTransitionTime:
                            description: When the status last changed.
                            type: string
                            format: date-time
                        required:
                        - lastTransitionTime
                        - status
                        - type
                      description: The remediation's state, aspect by aspect.
                    v1beta2:
                      type: object
                      properties:
                        conditions:
                          type: array
                          items:
                            description: One aspect of an object's state, in the style of Kubernetes.
                            type: object
                            properties:
                              type:
                                description: The aspect, such as Ready.
                                type: string
                                maxLength: 316
                              status:
                                description: True, False or Unknown.
                                type: string
                                enum:
                                - "True"
                                - "False"
                                - Unknown
                              reason:
                                description: The cause, as one word for programs.
                                type: string
                                minLength: 1
                                maxLength: 1024
                                pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                              message:
                                description: The cause, for people.
                                type: string
                                maxLength: 32768
                              lastTransitionTime:
                                description: When the status last changed.
                                type: string
                                format: date-time
                              observedGeneration:
                                description: The generation of the spec that it speaks of.
                                type: integer
                                format: int64
                                minimum: 0
                            required:
                            - lastTransitionTime
                            - message
                            - reason
                            - status
                            - type
                          description: The object's state, aspect by aspect.
                          x-kubernetes-list-type: map
                          x-kubernetes-list-map-keys:
                          - type
                          maxItems: 32
                      description: The same in the newer form.
                  description: Not in use.
              description: Not in use.
              required:
              - status
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
          description: The pattern from which a MachineHealthCheck makes HetznerBareMetalRemediations.
