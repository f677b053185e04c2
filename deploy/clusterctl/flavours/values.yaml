flavour: hcloud
flavours:
  hcloud: {}
  hcloud-network: {network: true}
  hetzner-hcloud-control-planes: {metal: true}
  hetzner-baremetal-control-planes: {metal: true, metalControlPlane: true}
  hetzner-baremetal-control-planes-remediation: {metal: true, metalControlPlane: true, rebootsMetal: true}
