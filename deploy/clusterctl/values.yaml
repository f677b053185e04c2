# The chart's values from which infrastructure-components.yaml is generated. Objects get the names that CAPH gives them.
controller: caph
fullnameOverride: caph
image:
  repository: ${HERDSMAN_IMAGE}
caph:
  certificate: cert-manager
