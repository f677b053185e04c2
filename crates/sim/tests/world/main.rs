//! Tests of the world that the controller runs in, in one binary so that they share servers.

mod control_plane;
mod controller;
mod kubelets;
#[cfg(target_os = "linux")]
mod lifetime;
mod programs;
mod proxy;

use herdsman_sim::prelude::*;

/// A stand-in for the real definition, which this crate must not depend on.
const CRDS: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: machines.machine.sapcloud.io}
spec:
  group: machine.sapcloud.io
  scope: Namespaced
  names: {kind: Machine, plural: machines}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
";

async fn world() -> World {
    World::start(WorldConfig::new(CRDS)).await.unwrap()
}
