# Which controller to run: mcm (machine.sapcloud.io) or caph (Hetzner under Cluster API).
controller: mcm

image:
  # No image is published. Build one from the Containerfile, and name it here.
  repository: ""
  # Empty for the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The start of every object's name. Empty for the release's name.
fullnameOverride: ""

# The namespace of the machine objects. Empty means the release's for mcm, and all for caph.
watchNamespace: ""

# One leads, and the others take over from it. Under caph all of them serve the webhooks.
replicas: 2

# More flags, such as --machine-drain-timeout=30m, and more variables, as in a pod.
extraArgs: []
extraEnv: []

crds:
  # The definitions are upgraded with the release, and stay when it is uninstalled.
  install: true

mcm:
  # The cluster that machines join: inCluster, kubeconfig or none.
  target: inCluster
  # For target kubeconfig: a Secret in the release's namespace with the key `kubeconfig`.
  targetKubeconfigSecret: ""
  # Extra groups for bootstrap tokens. kubeadm needs system:bootstrappers:kubeadm:default-node-token.
  bootstrapTokenGroups: []

caph:
  # Where the webhooks' certificate comes from: generated (by Helm, for ten years) or cert-manager.
  certificate: generated

monitoring:
  # These two need the Prometheus operator.
  serviceMonitor: false
  prometheusRule: false
  # A ConfigMap with the dashboard, labelled for Grafana's sidecar.
  dashboard: false
  # Labels for all three, by which Prometheus selects them.
  labels: {}

serviceAccount:
  annotations: {}

# There is no processor limit, since a throttled leader can miss the renewal of its lease.
resources:
  requests: {cpu: 20m, memory: 64Mi}
  limits: {memory: 512Mi}

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
affinity: {}
# The controller must be able to run while there are no workers.
tolerations:
  - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}

# For a web identity token, or for image commands under /shared.
extraVolumes: []
extraVolumeMounts: []
