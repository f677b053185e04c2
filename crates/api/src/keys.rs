//! Labels, annotations, finalizers, taints and condition types, as they are spelt on objects.

/// Label keys.
pub mod label {
    /// On a Machine: the name of its Node.
    pub const NODE: &str = "node";
    /// On a Machine or set: the name of its deployment, by Gardener's convention.
    pub const POOL: &str = "name";
    /// On a set, its selector and its Machines: tells a deployment's templates apart.
    pub const TEMPLATE_HASH: &str = "machine-template-hash";
    /// On a Machine: delete it without waiting for pods.
    pub const FORCE_DELETION: &str = "force-deletion";
    /// On a Machine: drain it for an update or preservation without waiting for pods.
    pub const FORCE_DRAIN: &str = "force-drain";
    /// On a set or deployment: it has too many Machines and creates no more.
    pub const FREEZE: &str = "freeze";
    /// On a Node: the name of its Machine.
    pub const MACHINE_NAME: &str = "node.gardener.cloud/machine-name";
    /// On a Node: it awaits an in-place update.
    pub const CANDIDATE_FOR_UPDATE: &str = "node.machine.sapcloud.io/candidate-for-update";
    /// On a Node: its in-place update may begin.
    pub const SELECTED_FOR_UPDATE: &str = "node.machine.sapcloud.io/selected-for-update";
    /// On a Node, and briefly its Machine: `successful` or `failed`.
    pub const UPDATE_RESULT: &str = "node.machine.sapcloud.io/update-result";
    /// On an old set: it creates no Machines.
    pub const SCALE_UP_DISABLED: &str = "node.machine.sapcloud.io/scale-up-disabled";
    /// On a Node: its availability zone.
    pub const ZONE: &str = "topology.kubernetes.io/zone";
}

/// Annotation keys.
pub mod annotation {
    /// On a Machine: lower numbers are removed first.
    pub const PRIORITY: &str = "machinepriority.machine.sapcloud.io";
    /// The priority of a Machine that nobody has singled out.
    pub const DEFAULT_PRIORITY: &str = "3";
    /// On a deployment: the Machines that the autoscaler wants removed.
    pub const TRIGGER_DELETION: &str = "node.machine.sapcloud.io/trigger-deletion-by-mcm";
    /// On a deployment and its current set: when the autoscaler last lowered the replicas.
    pub const SCALER_TIME: &str = "machine.sapcloud.io/last-deployment-replica-change-by-scaler-time";
    /// On a Machine: when the autoscaler chose it.
    pub const MARKED_FOR_DELETION: &str = "machine.sapcloud.io/marked-for-deletion-time";
    /// On a deployment, set or Machine: outranks `creationTimeout`.
    pub const EFFECTIVE_CREATION_TIMEOUT: &str = "node.machine.sapcloud.io/effective-creation-timeout";
    /// On a Machine or Node: keep it for diagnosis.
    pub const PRESERVE: &str = "node.machine.sapcloud.io/preserve";
    /// On a Machine: the [`PRESERVE`] value that its Node last had.
    pub const LAST_NODE_PRESERVE: &str = "node.machine.sapcloud.io/last-applied-node-preserve-value";
    /// On a Node: the template that was last applied to it.
    pub const LAST_APPLIED_TEMPLATE: &str = "node.machine.sapcloud.io/last-applied-anno-labels-taints";
    /// On a Node: the virtual capacity that was last applied to it.
    pub const LAST_APPLIED_CAPACITY: &str = "node.machine.sapcloud.io/last-applied-virtual-capacity";
    /// On a Node: no Machine stands for it.
    pub const NOT_MANAGED: &str = "node.machine.sapcloud.io/not-managed-by-mcm";
    /// On a Node: why its in-place update failed.
    pub const UPDATE_FAILED_REASON: &str = "node.machine.sapcloud.io/update-failed-reason";
    /// On a Node: the autoscaler leaves it alone.
    pub const SCALE_DOWN_DISABLED: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
    /// On a Node: [`SCALE_DOWN_DISABLED`] was set by the controller and not by a user.
    pub const SCALE_DOWN_DISABLED_BY_US: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled-by-mcm";
    /// On a set and its deployment: the number of the template.
    pub const REVISION: &str = "deployment.kubernetes.io/revision";
    /// On a reused set: its earlier revisions.
    pub const REVISION_HISTORY: &str = "deployment.kubernetes.io/revision-history";
    /// On a set: its deployment's replicas at the last scaling.
    pub const DESIRED_REPLICAS: &str = "deployment.kubernetes.io/desired-replicas";
    /// On a set: [`DESIRED_REPLICAS`] plus the surge.
    pub const MAX_REPLICAS: &str = "deployment.kubernetes.io/max-replicas";
    /// On a set or deployment: lift the overshoot freeze.
    pub const UNFREEZE: &str = "safety.machine.sapcloud.io/unfreeze";
    /// On anything that kubectl applied.
    pub const KUBECTL_LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
    /// On a mirror pod.
    pub const MIRROR_POD: &str = "kubernetes.io/config.mirror";
    /// On a Machine or set: its own UID, once another controller has taken over.
    pub const SUPERSEDED: &str = "herdsman/superseded";
    /// On a MachineClass, which has no status: what is wrong with it.
    pub const PROBLEM: &str = "herdsman/problem";
}

/// Finalizer names. All are the original's, so that it can take over again.
pub mod finalizer {
    /// On deployments, sets, Machines and classes.
    pub const MANAGER: &str = "machine.sapcloud.io/machine-controller-manager";
    /// On the Secrets that a class refers to.
    pub const SECRET: &str = "machine.sapcloud.io/machine-controller";
    /// On the Node of a Machine that is not being deleted.
    pub const NODE: &str = "node.machine.sapcloud.io/machine-controller";
}

/// Taint keys.
pub mod taint {
    /// On the Nodes of old sets. Also an annotation on those sets.
    pub const PREFER_NO_SCHEDULE: &str = "deployment.machine.sapcloud.io/prefer-no-schedule";
    /// Holds a Machine in Pending until Gardener removes it.
    pub const CRITICAL_COMPONENTS: &str = "node.gardener.cloud/critical-components-not-ready";
    /// On the Node of a Machine that failed and is kept.
    pub const PRESERVED: &str = "node.machine.sapcloud.io/preserved";
}

/// Types of Node conditions.
pub mod node_condition {
    /// The kubelet is healthy.
    pub const READY: &str = "Ready";
    /// The root file system no longer takes writes.
    pub const READONLY_FILESYSTEM: &str = "ReadonlyFilesystem";
    /// The Machine is being deleted.
    pub const TERMINATING: &str = "Terminating";
    /// Its reason is the stage of an in-place update.
    pub const IN_PLACE_UPDATE: &str = "InPlaceUpdate";
    /// The Machine is kept for diagnosis.
    pub const PRESERVED: &str = "Preserved";
}
