apiVersion: v2
name: herdsman
description: Creates, watches, repairs, rolls and removes the machines of a Kubernetes cluster
type: application
version: 0.1.0
appVersion: 0.1.0
annotations:
  licenses: Apache-2.0
