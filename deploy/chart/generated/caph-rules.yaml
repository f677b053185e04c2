# Generated from the code.
objects:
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
election:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  resourceNames:
  - hetzner.cluster.x-k8s.io
  verbs:
  - get
  - update
control:
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - list
  - watch
