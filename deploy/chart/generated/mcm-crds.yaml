# Generated from the code.
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: machineclasses.machine.sapcloud.io
  spec:
    group: machine.sapcloud.io
    scope: Namespaced
    names:
      kind: MachineClass
      listKind: MachineClassList
      plural: machineclasses
      singular: machineclass
      shortNames:
      - mcc
    versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {}
      additionalPrinterColumns:
      - name: Provider
        type: string
        jsonPath: .provider
      - name: Age
        type: date
        jsonPath: .metadata.creationTimestamp
      - name: Problem
        type: string
        jsonPath: .metadata.annotations.herdsman/problem
      schema:
        openAPIV3Schema:
          type: object
          properties:
            provider:
              type: string
              description: The cloud that runs the VMs, such as AWS.
            providerSpec:
              description: The launch settings, in the provider's own format.
              type: object
              x-kubernetes-preserve-unknown-fields: true
            secretRef:
              type: object
              properties:
                name:
                  type: string
                  description: The Secret's name.
                namespace:
                  type: string
                  description: The Secret's namespace, which must be the class's own.
              description: The Secret that holds userData, and may hold the cloud credentials.
              x-kubernetes-map-type: atomic
            credentialsSecretRef:
              type: object
              properties:
                name:
                  type: string
                  description: The Secret's name.
                namespace:
                  type: string
                  description: The Secret's namespace, which must be the class's own.
              description: A Secret with the cloud credentials. Its keys outrank those of secretRef.
              x-kubernetes-map-type: atomic
            nodeTemplate:
              type: object
              properties:
                capacity:
                  type: object
                  description: "The resources of one Node: at least cpu, gpu and memory."
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    pattern: >-
                      ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+\.?[0-9]*|\.[0-9]+))?$
                virtualCapacity:
                  type: object
                  description: Extra resources that are written into the capacity of every Node of the class.
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    pattern: >-
                      ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+\.?[0-9]*|\.[0-9]+))?$
                instanceType:
                  type: string
                  description: The cloud's name for the machine size.
                region:
                  type: string
                  description: The region that the Nodes run in.
                zone:
                  type: string
                  description: The zone that the Nodes run in.
                architecture:
                  type: string
                  description: The processor architecture, such as amd64 or arm64.
              description: >-
                What a Node of this class looks like, so that the autoscaler can scale up from
                zero.
              required:
              - capacity
              - instanceType
              - region
              - zone
              x-kubernetes-preserve-unknown-fields: true
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
          description: "A recipe for VMs: the cloud, its settings and the credentials. Edits apply to later launches only."
          required:
          - providerSpec
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: machines.machine.sapcloud.io
  spec:
    group: machine.sapcloud.io
    scope: Namespaced
    names:
      kind: Machine
      listKind: MachineList
      plural: machines
      singular: machine
      shortNames:
      - mc
    versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - name: Status
        type: string
        jsonPath: .status.currentStatus.phase
      - name: Age
        type: date
        jsonPath: .metadata.creationTimestamp
      - name: Node
        type: string
        jsonPath: .metadata.labels.node
      - name: ProviderID
        type: string
        jsonPath: .spec.providerID
        priority: 1
      - name: Message
        type: string
        jsonPath: .status.lastOperation.description
        priority: 1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                class:
                  type: object
                  properties:
                    apiGroup:
                      type: string
                      description: The class's API group. It plays no part in finding the class.
                    kind:
                      type: string
                      description: MachineClass.
                    name:
                      type: string
                      description: The class's name.
                  description: The MachineClass to launch the VM from.
                providerID:
                  type: string
                  description: >-
                    The VM that belongs to this machine. The controller writes it once, and never
                    launches another.
                nodeTemplate:
                  type: object
                  properties:
                    metadata:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      description: The labels and annotations to keep on the Node.
                    spec:
                      type: object
                      properties:
                        taints:
                          type: array
                          items:
                            description: Keeps pods that do not tolerate it away from a Node.
                            type: object
                            properties:
                              key:
                                description: The taint's name.
                                type: string
                              value:
                                description: The value that a toleration may ask for.
                                type: string
                              effect:
                                description: NoSchedule, PreferNoSchedule or NoExecute.
                                type: string
                              timeAdded:
                                description: When the taint was added.
                                type: string
                                format: date-time
                            required:
                            - effect
                            - key
                          description: The taints to keep on the Node.
                        configSource:
                          type: object
                          properties:
                            configMap:
                              type: object
                              properties:
                                kubeletConfigKey:
                                  type: string
                                  description: The key that holds the configuration.
                                name:
                                  type: string
                                  description: The ConfigMap's name.
                                namespace:
                                  type: string
                                  description: The ConfigMap's namespace.
                                resourceVersion:
                                  type: string
                                  description: The ConfigMap's resource version.
                                uid:
                                  type: string
                                  description: The ConfigMap's UID.
                              description: Has no effect.
                              required:
                              - kubeletConfigKey
                              - name
                              - namespace
                          description: Has no effect.
                        externalID:
                          type: string
                          description: Has no effect.
                        podCIDR:
                          type: string
                          description: Has no effect.
                        podCIDRs:
                          type: array
                          items:
                            type: string
                          description: Has no effect.
                        providerID:
                          type: string
                          description: Has no effect.
                        unschedulable:
                          type: boolean
                          description: Has no effect.
                      description: Only its taints have an effect.
                  description: Labels, annotations and taints to keep on the Node.
                creationTimeout:
                  type: string
                  description: How long a new machine may take to become a healthy Node before it is replaced.
                healthTimeout:
                  type: string
                  description: How long the Node may be unhealthy before the machine is replaced.
                drainTimeout:
                  type: string
                  description: How long deletion waits for pods to leave before it removes them by force.
                inPlaceUpdateTimeout:
                  type: string
                  description: How long an in-place update may take before it counts as failed.
                machinePreserveTimeout:
                  type: string
                  description: How long a preserved machine is kept.
                disableHealthTimeout:
                  type: boolean
                  description: >-
                    Never replace the machine for being unhealthy. The creation timeout still
                    applies.
                maxEvictRetries:
                  type: integer
                  format: int32
                  description: >-
                    For how many periods of 20 seconds a pod's eviction may be refused before the
                    pod is deleted.
                nodeConditions:
                  type: string
                  description: >-
                    The Node conditions that make the machine unhealthy unless they are False,
                    separated by commas.
              description: What the machine should be.
            status:
              type: object
              properties:
                currentStatus:
                  type: object
                  properties:
                    phase:
                      type: string
                      description: >-
                        Where the machine is in its life, such as Pending, Running, Unknown, Failed or
                        Terminating.
                    lastUpdateTime:
                      type: string
                      format: date-time
                      description: When the machine entered the phase.
                    timeoutActive:
                      type: boolean
                      description: Whether the creation timeout is running.
                    preserveExpiryTime:
                      type: string
                      format: date-time
                      description: When preservation ends. It may be edited.
                  description: The machine's phase.
                lastOperation:
                  type: object
                  properties:
                    type:
                      type: string
                      description: The kind of work, such as Create, HealthCheck or Delete.
                    state:
                      type: string
                      description: Processing, Successful or Failed.
                    description:
                      type: string
                      description: What is happening and why, for people.
                    errorCode:
                      type: string
                      description: The class of a creation failure, such as ResourceExhausted.
                    lastUpdateTime:
                      type: string
                      format: date-time
                      description: When this last changed.
                  description: What the controller is doing with the machine, or did last.
                conditions:
                  type: array
                  items:
                    description: One aspect of a Node's health.
                    type: object
                    properties:
                      type:
                        description: The aspect, such as Ready or DiskPressure.
                        type: string
                      status:
                        description: True, False or Unknown.
                        type: string
                      reason:
                        description: The cause, as one word for programs.
                        type: string
                      message:
                        description: The cause, for people.
                        type: string
                      lastHeartbeatTime:
                        description: When it was last reported.
                        type: string
                        format: date-time
                      lastTransitionTime:
                        description: When the status last changed.
                        type: string
                        format: date-time
                    required:
                    - status
                    - type
                  description: A copy of the Node's conditions. Heartbeats do not refresh it.
                addresses:
                  type: array
                  items:
                    description: One way to reach a machine.
                    type: object
                    properties:
                      type:
                        description: The kind of address, such as Hostname or InternalIP.
                        type: string
                      address:
                        description: The name or IP address.
                        type: string
                    required:
                    - address
                    - type
                  description: How to reach the machine. Filled only when there is no target cluster.
                lastKnownState:
                  type: string
                  description: "The controller's notes on the machine, as JSON: what it waits for, and when it passed each stage."
              description: How the machine is doing.
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
          description: One VM and the Node that it becomes.
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: machinesets.machine.sapcloud.io
  spec:
    group: machine.sapcloud.io
    scope: Namespaced
    names:
      kind: MachineSet
      listKind: MachineSetList
      plural: machinesets
      singular: machineset
      shortNames:
      - mcs
    versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
      additionalPrinterColumns:
      - name: Desired
        type: integer
        jsonPath: .spec.replicas
      - name: Current
        type: integer
        jsonPath: .status.replicas
      - name: Ready
        type: integer
        jsonPath: .status.readyReplicas
      - name: Age
        type: date
        jsonPath: .metadata.creationTimestamp
      - name: Problem
        type: string
        jsonPath: .status.machineSetCondition[?(@.type=="Problem")].reason
      - name: Class
        type: string
        jsonPath: .spec.template.spec.class.name
        priority: 1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                replicas:
                  type: integer
                  format: int32
                  description: How many Machines to keep. None if absent.
                selector:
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
                        description: One test on a label.
                        type: object
                        properties:
                          key:
                            description: The label to test.
                            type: string
                          operator:
                            description: In, NotIn, Exists or DoesNotExist.
                            type: string
                          values:
                            description: The values for In and NotIn.
                            type: array
                            items:
                              type: string
                        required:
                        - key
                        - operator
                      description: Further tests on labels.
                  description: Which Machines belong to the set. It must match the template's labels.
                  x-kubernetes-map-type: atomic
                template:
                  type: object
                  properties:
                    metadata:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      description: The labels, annotations and finalizers of each Machine.
                    spec:
                      type: object
                      properties:
                        class:
                          type: object
                          properties:
                            apiGroup:
                              type: string
                              description: The class's API group. It plays no part in finding the class.
                            kind:
                              type: string
                              description: MachineClass.
                            name:
                              type: string
                              description: The class's name.
                          description: The MachineClass to launch the VM from.
                        providerID:
                          type: string
                          description: >-
                            The VM that belongs to this machine. The controller writes it once, and never
                            launches another.
                        nodeTemplate:
                          type: object
                          properties:
                            metadata:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              description: The labels and annotations to keep on the Node.
                            spec:
                              type: object
                              properties:
                                taints:
                                  type: array
                                  items:
                                    description: Keeps pods that do not tolerate it away from a Node.
                                    type: object
                                    properties:
                                      key:
                                        description: The taint's name.
                                        type: string
                                      value:
                                        description: The value that a toleration may ask for.
                                        type: string
                                      effect:
                                        description: NoSchedule, PreferNoSchedule or NoExecute.
                                        type: string
                                      timeAdded:
                                        description: When the taint was added.
                                        type: string
                                        format: date-time
                                    required:
                                    - effect
                                    - key
                                  description: The taints to keep on the Node.
                                configSource:
                                  type: object
                                  properties:
                                    configMap:
                                      type: object
                                      properties:
                                        kubeletConfigKey:
                                          type: string
                                          description: The key that holds the configuration.
                                        name:
                                          type: string
                                          description: The ConfigMap's name.
                                        namespace:
                                          type: string
                                          description: The ConfigMap's namespace.
                                        resourceVersion:
                                          type: string
                                          description: The ConfigMap's resource version.
                                        uid:
                                          type: string
                                          description: The ConfigMap's UID.
                                      description: Has no effect.
                                      required:
                                      - kubeletConfigKey
                                      - name
                                      - namespace
                                  description: Has no effect.
                                externalID:
                                  type: string
                                  description: Has no effect.
                                podCIDR:
                                  type: string
                                  description: Has no effect.
                                podCIDRs:
                                  type: array
                                  items:
                                    type: string
                                  description: Has no effect.
                                providerID:
                                  type: string
                                  description: Has no effect.
                                unschedulable:
                                  type: boolean
                                  description: Has no effect.
                              description: Only its taints have an effect.
                          description: Labels, annotations and taints to keep on the Node.
                        creationTimeout:
                          type: string
                          description: How long a new machine may take to become a healthy Node before it is replaced.
                        healthTimeout:
                          type: string
                          description: How long the Node may be unhealthy before the machine is replaced.
                        drainTimeout:
                          type: string
                          description: How long deletion waits for pods to leave before it removes them by force.
                        inPlaceUpdateTimeout:
                          type: string
                          description: How long an in-place update may take before it counts as failed.
                        machinePreserveTimeout:
                          type: string
                          description: How long a preserved machine is kept.
                        disableHealthTimeout:
                          type: boolean
                          description: >-
                            Never replace the machine for being unhealthy. The creation timeout still
                            applies.
                        maxEvictRetries:
                          type: integer
                          format: int32
                          description: >-
                            For how many periods of 20 seconds a pod's eviction may be refused before the
                            pod is deleted.
                        nodeConditions:
                          type: string
                          description: >-
                            The Node conditions that make the machine unhealthy unless they are False,
                            separated by commas.
                      description: The settings of each Machine.
                  description: What each new Machine is made from.
                machineClass:
                  type: object
                  properties:
                    apiGroup:
                      type: string
                      description: The class's API group. It plays no part in finding the class.
                    kind:
                      type: string
                      description: MachineClass.
                    name:
                      type: string
                      description: The class's name.
                  description: Appears in metrics only; Machines use the template's class.
                minReadySeconds:
                  type: integer
                  format: int32
                  description: "Has no effect: a Machine is available as soon as it is Running."
                autoPreserveFailedMachineMax:
                  type: integer
                  format: int32
                  description: How many failed Machines to keep for diagnosis instead of replacing them.
              description: How many Machines to keep, and of what kind.
            status:
              type: object
              properties:
                replicas:
                  type: integer
                  format: int32
                  description: All Machines of the set, failed and terminating ones included.
                fullyLabeledReplicas:
                  type: integer
                  format: int32
                  description: The Machines that carry every label of the template.
                readyReplicas:
                  type: integer
                  format: int32
                  description: The Machines that are Running.
                availableReplicas:
                  type: integer
                  format: int32
                  description: The Machines that are Running or Available.
                preservedFailedReplicas:
                  type: integer
                  format: int32
                  description: The Machines that have failed and are kept for diagnosis.
                autoPreserveFailedMachineCount:
                  type: integer
                  format: int32
                  description: The Machines that the set itself chose to keep for diagnosis.
                observedGeneration:
                  type: integer
                  format: int64
                  description: The generation of the spec that this status reflects.
                machineSetCondition:
                  type: array
                  items:
                    description: One aspect of the state of a set or deployment.
                    type: object
                    properties:
                      type:
                        description: The aspect.
                        type: string
                      status:
                        description: True, False or Unknown.
                        type: string
                      reason:
                        description: The cause, as one word for programs.
                        type: string
                      message:
                        description: The cause, for people.
                        type: string
                      lastTransitionTime:
                        description: When the status last changed.
                        type: string
                        format: date-time
                      lastUpdateTime:
                        description: >-
                          When the condition last changed in any way. The original's schema keeps it on
                          deployments only.
                        type: string
                        format: date-time
                    required:
                    - status
                    - type
                  description: What stands in the set's way.
                lastOperation:
                  type: object
                  properties:
                    type:
                      type: string
                      description: The kind of work, such as Create, HealthCheck or Delete.
                    state:
                      type: string
                      description: Processing, Successful or Failed.
                    description:
                      type: string
                      description: What is happening and why, for people.
                    errorCode:
                      type: string
                      description: The class of a creation failure, such as ResourceExhausted.
                    lastUpdateTime:
                      type: string
                      format: date-time
                      description: When this last changed.
                  description: The last piece of work on the set.
                failedMachines:
                  type: array
                  items:
                    description: A Machine whose last operation failed.
                    type: object
                    properties:
                      name:
                        description: The Machine's name.
                        type: string
                      providerID:
                        description: The Machine's VM, if it has one.
                        type: string
                      lastOperation:
                        description: What failed.
                        type: object
                        properties:
                          type:
                            description: The kind of work, such as Create, HealthCheck or Delete.
                            type: string
                          state:
                            description: Processing, Successful or Failed.
                            type: string
                          description:
                            description: What is happening and why, for people.
                            type: string
                          errorCode:
                            description: The class of a creation failure, such as ResourceExhausted.
                            type: string
                          lastUpdateTime:
                            description: When this last changed.
                            type: string
                            format: date-time
                      ownerRef:
                        description: The name of the Machine's set.
                        type: string
                  description: The Machines whose last operation failed.
              description: How the Machines are doing.
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
          description: Keeps a number of like Machines, and replaces those that fail.
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: machinedeployments.machine.sapcloud.io
  spec:
    group: machine.sapcloud.io
    scope: Namespaced
    names:
      kind: MachineDeployment
      listKind: MachineDeploymentList
      plural: machinedeployments
      singular: machinedeployment
      shortNames:
      - mcd
    versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
      additionalPrinterColumns:
      - name: Ready
        type: integer
        jsonPath: .status.readyReplicas
      - name: Desired
        type: integer
        jsonPath: .spec.replicas
      - name: Up-to-date
        type: integer
        jsonPath: .status.updatedReplicas
      - name: Available
        type: integer
        jsonPath: .status.availableReplicas
      - name: Age
        type: date
        jsonPath: .metadata.creationTimestamp
      - name: Problem
        type: string
        jsonPath: .status.conditions[?(@.type=="Problem")].reason
      - name: Class
        type: string
        jsonPath: .spec.template.spec.class.name
        priority: 1
      - name: Message
        type: string
        jsonPath: .status.conditions[?(@.type=="Problem")].message
        priority: 1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                replicas:
                  type: integer
                  format: int32
                  description: How many Machines to keep. None if absent.
                selector:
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
                        description: One test on a label.
                        type: object
                        properties:
                          key:
                            description: The label to test.
                            type: string
                          operator:
                            description: In, NotIn, Exists or DoesNotExist.
                            type: string
                          values:
                            description: The values for In and NotIn.
                            type: array
                            items:
                              type: string
                        required:
                        - key
                        - operator
                      description: Further tests on labels.
                  description: Which sets and Machines belong to the pool. It must match the template's labels.
                  x-kubernetes-map-type: atomic
                template:
                  type: object
                  properties:
                    metadata:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      description: The labels, annotations and finalizers of each Machine.
                    spec:
                      type: object
                      properties:
                        class:
                          type: object
                          properties:
                            apiGroup:
                              type: string
                              description: The class's API group. It plays no part in finding the class.
                            kind:
                              type: string
                              description: MachineClass.
                            name:
                              type: string
                              description: The class's name.
                          description: The MachineClass to launch the VM from.
                        providerID:
                          type: string
                          description: >-
                            The VM that belongs to this machine. The controller writes it once, and never
                            launches another.
                        nodeTemplate:
                          type: object
                          properties:
                            metadata:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              description: The labels and annotations to keep on the Node.
                            spec:
                              type: object
                              properties:
                                taints:
                                  type: array
                                  items:
                                    description: Keeps pods that do not tolerate it away from a Node.
                                    type: object
                                    properties:
                                      key:
                                        description: The taint's name.
                                        type: string
                                      value:
                                        description: The value that a toleration may ask for.
                                        type: string
                                      effect:
                                        description: NoSchedule, PreferNoSchedule or NoExecute.
                                        type: string
                                      timeAdded:
                                        description: When the taint was added.
                                        type: string
                                        format: date-time
                                    required:
                                    - effect
                                    - key
                                  description: The taints to keep on the Node.
                                configSource:
                                  type: object
                                  properties:
                                    configMap:
                                      type: object
                                      properties:
                                        kubeletConfigKey:
                                          type: string
                                          description: The key that holds the configuration.
                                        name:
                                          type: string
                                          description: The ConfigMap's name.
                                        namespace:
                                          type: string
                                          description: The ConfigMap's namespace.
                                        resourceVersion:
                                          type: string
                                          description: The ConfigMap's resource version.
                                        uid:
                                          type: string
                                          description: The ConfigMap's UID.
                                      description: Has no effect.
                                      required:
                                      - kubeletConfigKey
                                      - name
                                      - namespace
                                  description: Has no effect.
                                externalID:
                                  type: string
                                  description: Has no effect.
                                podCIDR:
                                  type: string
                                  description: Has no effect.
                                podCIDRs:
                                  type: array
                                  items:
                                    type: string
                                  description: Has no effect.
                                providerID:
                                  type: string
                                  description: Has no effect.
                                unschedulable:
                                  type: boolean
                                  description: Has no effect.
                              description: Only its taints have an effect.
                          description: Labels, annotations and taints to keep on the Node.
                        creationTimeout:
                          type: string
                          description: How long a new machine may take to become a healthy Node before it is replaced.
                        healthTimeout:
                          type: string
                          description: How long the Node may be unhealthy before the machine is replaced.
                        drainTimeout:
                          type: string
                          description: How long deletion waits for pods to leave before it removes them by force.
                        inPlaceUpdateTimeout:
                          type: string
                          description: How long an in-place update may take before it counts as failed.
                        machinePreserveTimeout:
                          type: string
                          description: How long a preserved machine is kept.
                        disableHealthTimeout:
                          type: boolean
                          description: >-
                            Never replace the machine for being unhealthy. The creation timeout still
                            applies.
                        maxEvictRetries:
                          type: integer
                          format: int32
                          description: >-
                            For how many periods of 20 seconds a pod's eviction may be refused before the
                            pod is deleted.
                        nodeConditions:
                          type: string
                          description: >-
                            The Node conditions that make the machine unhealthy unless they are False,
                            separated by commas.
                      description: The settings of each Machine.
                  description: >-
                    What each Machine is made from. A change to its labels, annotations or class
                    starts a rollout.
                strategy:
                  type: object
                  properties:
                    type:
                      type: string
                      description: RollingUpdate, Recreate or InPlaceUpdate.
                    rollingUpdate:
                      type: object
                      properties:
                        maxSurge:
                          x-kubernetes-int-or-string: true
                          description: "How many extra Machines may exist: a count, or a percentage that is rounded up."
                        maxUnavailable:
                          x-kubernetes-int-or-string: true
                          description: "How many Machines may be out of service: a count, or a percentage that is rounded down."
                      description: The pace of a RollingUpdate, which needs it.
                    inPlaceUpdate:
                      type: object
                      properties:
                        maxSurge:
                          x-kubernetes-int-or-string: true
                          description: "How many extra Machines may exist: a count, or a percentage that is rounded up."
                        maxUnavailable:
                          x-kubernetes-int-or-string: true
                          description: "How many Machines may be out of service: a count, or a percentage that is rounded down."
                        orchestrationType:
                          type: string
                          description: Auto if the controller picks the next Node, Manual if a person does.
                      description: The pace of an InPlaceUpdate, which needs it.
                  description: How Machines of an old template give way to the new one.
                paused:
                  type: boolean
                  description: Holds rollouts where they are. Scaling goes on.
                rollbackTo:
                  type: object
                  properties:
                    revision:
                      type: integer
                      format: int64
                      description: The revision's number, or 0 for the one before the current.
                  description: Asks for the template of an earlier revision. The controller clears it.
                revisionHistoryLimit:
                  type: integer
                  format: int32
                  description: How many empty old sets to keep for rollbacks. All if absent.
                progressDeadlineSeconds:
                  type: integer
                  format: int32
                  description: >-
                    After how many seconds without progress a rollout is reported as stalled. Never
                    if absent.
                minReadySeconds:
                  type: integer
                  format: int32
                  description: "Has no effect: a Machine is available as soon as it is Running."
                autoPreserveFailedMachineMax:
                  type: integer
                  format: int32
                  description: How many failed Machines to keep for diagnosis instead of replacing them.
              description: How many Machines to keep, of what kind, and how to update them.
              required:
              - template
            status:
              type: object
              properties:
                replicas:
                  type: integer
                  format: int32
                  description: All Machines of the pool, failed and terminating ones included.
                updatedReplicas:
                  type: integer
                  format: int32
                  description: The Machines of the current template.
                readyReplicas:
                  type: integer
                  format: int32
                  description: The Machines that are Running.
                availableReplicas:
                  type: integer
                  format: int32
                  description: The Machines that are Running or Available.
                unavailableReplicas:
                  type: integer
                  format: int32
                  description: How many wanted Machines are not available.
                preservedFailedReplicas:
                  type: integer
                  format: int32
                  description: The Machines that have failed and are kept for diagnosis.
                collisionCount:
                  type: integer
                  format: int32
                  description: How often the name for a new set was already taken.
                observedGeneration:
                  type: integer
                  format: int64
                  description: The generation of the spec that this status reflects.
                conditions:
                  type: array
                  items:
                    description: One aspect of the state of a set or deployment.
                    type: object
                    properties:
                      type:
                        description: The aspect.
                        type: string
                      status:
                        description: True, False or Unknown.
                        type: string
                      reason:
                        description: The cause, as one word for programs.
                        type: string
                      message:
                        description: The cause, for people.
                        type: string
                      lastTransitionTime:
                        description: When the status last changed.
                        type: string
                        format: date-time
                      lastUpdateTime:
                        description: >-
                          When the condition last changed in any way. The original's schema keeps it on
                          deployments only.
                        type: string
                        format: date-time
                    required:
                    - status
                    - type
                  description: Whether the pool is available and progressing, and what stands in its way.
                failedMachines:
                  type: array
                  items:
                    description: A Machine whose last operation failed.
                    type: object
                    properties:
                      name:
                        description: The Machine's name.
                        type: string
                      providerID:
                        description: The Machine's VM, if it has one.
                        type: string
                      lastOperation:
                        description: What failed.
                        type: object
                        properties:
                          type:
                            description: The kind of work, such as Create, HealthCheck or Delete.
                            type: string
                          state:
                            description: Processing, Successful or Failed.
                            type: string
                          description:
                            description: What is happening and why, for people.
                            type: string
                          errorCode:
                            description: The class of a creation failure, such as ResourceExhausted.
                            type: string
                          lastUpdateTime:
                            description: When this last changed.
                            type: string
                            format: date-time
                      ownerRef:
                        description: The name of the Machine's set.
                        type: string
                  description: The Machines whose last operation failed.
              description: How the pool is doing.
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
          description: A pool of like Machines that is rolled over when its template changes.
