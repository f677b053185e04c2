apiVersion: v2
name: flavours
description: The one source of every cluster template and of examples/hcloud-cluster.yaml. It is rendered, never installed.
version: 0.0.0
