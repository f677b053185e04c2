//! Why something waits. One value becomes the status text, the event, the metric label and the advice.

use std::fmt;

use herdsman_api::Time;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Longer details are cut, so that nobody's text can bloat a status.
const MAX_DETAIL_CHARS: usize = 1000;

/// What an object waits for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reason {
    /// The kind of wait.
    pub cause: Cause,
    /// The particulars: which field, pod, check or error.
    pub detail: String,
    /// When Herdsman stops waiting.
    pub deadline: Option<Time>,
}

impl Reason {
    /// A wait without a deadline.
    pub fn new(cause: Cause, detail: impl AsRef<str>) -> Self {
        let printable = |c: char| if c.is_control() { ' ' } else { c };
        Self { cause, detail: detail.as_ref().chars().take(MAX_DETAIL_CHARS).map(printable).collect(), deadline: None }
    }

    /// The same wait, with a deadline.
    pub fn until(self, deadline: Timestamp) -> Self {
        Self { deadline: Some(deadline.into()), ..self }
    }

    /// The field of an object that could not be read, if there is one.
    pub fn flaw_of(object: &herdsman_api::Meta) -> Option<Self> {
        object.flaw.as_ref().map(|flaw| Self::new(Cause::InvalidSpec, flaw))
    }

    /// Something wrong with a field of the object itself.
    pub fn invalid(field: &str, problem: impl fmt::Display) -> Self {
        Self::new(Cause::InvalidSpec, format!("{field}: {problem}"))
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.cause.summary())?;
        if !self.detail.is_empty() {
            write!(f, ": {}", self.detail)?;
        }
        match self.deadline {
            Some(deadline) => write!(f, " (deadline {deadline})"),
            None => Ok(()),
        }
    }
}

/// How much a wait should worry an operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// Part of a machine's ordinary life.
    Routine,
    /// Something is wrong, or held back.
    Problem,
}

macro_rules! causes {
    ($($severity:ident $name:ident: $summary:literal, $next:literal, $remedy:literal;)*) => {
        /// The kinds of wait. Their names are stored, so none is ever renamed.
        /// They order by what best explains a pool's trouble, most telling first.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Cause {
            $(#[doc = $summary] $name,)*
        }

        impl Cause {
            /// Every cause.
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            /// The word in events, conditions and metric labels.
            pub fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name),)* }
            }

            /// What it means, in a few words.
            pub fn summary(self) -> &'static str {
                match self { $(Self::$name => $summary,)* }
            }

            /// What Herdsman will do.
            pub fn next_step(self) -> &'static str {
                match self { $(Self::$name => $next,)* }
            }

            /// What an operator can do.
            pub fn remedy(self) -> &'static str {
                match self { $(Self::$name => $remedy,)* }
            }

            /// How much it should worry an operator.
            pub fn severity(self) -> Severity {
                match self { $(Self::$name => Severity::$severity,)* }
            }
        }
    };
}

impl Cause {
    /// Whether something is wrong or held back.
    pub fn is_problem(self) -> bool {
        self.severity() == Severity::Problem
    }
}

causes! {
    Problem Frozen: "Frozen",
        "Launches, replaces, drains and terminates nothing until both API servers answer. The time counts toward no timeout.",
        "Restore the API server. Machines labelled force-deletion can be deleted without the target cluster.";
    Problem Superseded: "Another controller has taken over",
        "Leaves the VM and its Node alone for good. Deleting the Machine only releases its finalizer.",
        "If the cluster has moved, shut this controller down. To move back, restore the objects afresh.";
    Problem InvalidSpec: "The spec is not valid",
        "Resumes as soon as the field is corrected.",
        "Correct the field that the message names.";
    Problem ClassMissing: "The MachineClass does not exist",
        "Resumes as soon as the class exists.",
        "Create the class in this namespace, or correct spec.class.name.";
    Problem SecretMissing: "A Secret of the MachineClass is missing",
        "Resumes as soon as the Secret exists.",
        "Create the Secret in the class's namespace, or correct the reference.";
    Problem SecretUnusable: "A Secret is missing or incomplete",
        "Resumes as soon as the Secret is corrected.",
        "Create the Secret in the object's namespace, with the key that the message names.";
    Problem NameClash: "Something else in the cloud has this name",
        "Neither adopts nor changes it, and looks again now and then.",
        "Use another name or project, or remove the leftover. If a balancer, network or placement group is this cluster's, annotate the HetznerCluster with herdsman/take-over=true.";
    Problem InvalidClass: "The MachineClass is not usable",
        "Resumes as soon as the class or its Secret is corrected.",
        "Correct the field or Secret key that the message names.";
    Problem CredentialsRefused: "The cloud refuses the credentials",
        "Retries ever more slowly, and at once when the Secret changes.",
        "Put working credentials into the Secret.";
    Problem PermissionDenied: "The credentials lack a permission",
        "Retries ever more slowly, and at once when the Secret changes.",
        "Allow the call that the message names in the cloud's access policy.";
    Problem RepairSuspended: "Repair is suspended",
        "Replaces no machine whose VM still exists until enough Nodes are back. Health timeouts then start afresh.",
        "Look for a shared cause, such as the network or the API server's load balancer. Deleting a Machine still works.";
    Problem CapacityExhausted: "The cloud has no capacity",
        "Retries one launch at a time for the whole class, ever more slowly, and gives up on the machine at the deadline.",
        "Wait, or choose another machine type or zone.";
    Problem QuotaExceeded: "The account is at its limit",
        "Retries one launch at a time for the whole class, ever more slowly, and gives up on the machine at the deadline.",
        "Ask the cloud for a higher limit, or free some of it.";
    Problem CloudRefused: "The cloud refused the request",
        "Retries ever more slowly, and at once when the class changes.",
        "Correct what the cloud's message names, usually in the class or the machine template.";
    Problem CloudUnavailable: "The cloud does not answer",
        "Retries, and concludes nothing from the silence.",
        "Check the cloud's status page and the controller's route to its API.";
    Problem WriteRefused: "Kubernetes refused a request",
        "Retries ever more slowly.",
        "Check the controller's RBAC, resource quotas and admission webhooks.";
    Problem SetupFailed: "The VM could not be set up",
        "Retries, and gives up on the machine at the deadline.",
        "Allow the call that the message names, or correct the class's network settings.";
    Problem SeveralVms: "Several VMs answer to this machine",
        "Adopts none of them, and gives up on the machine at the deadline.",
        "Terminate the extra VMs, or set spec.providerID to the right one.";
    Problem VmImpaired: "The VM fails a check of the cloud",
        "Replaces the machine at the deadline unless the check passes or the Node becomes Ready.",
        "Read the console with herdsman explain --console. A bad image, user data or disk is the usual cause.";
    Problem VmGone: "The VM is gone",
        "Has the machine replaced.",
        "If it recurs, act on the cloud's cause in the message, such as spot reclaims or a volume limit.";
    Problem VmStopped: "The VM is stopped",
        "Replaces the machine at the deadline unless its Node comes back.",
        "Start the VM, or delete the Machine.";
    Problem ServerOff: "The server is off",
        "Leaves it off. The MachineHealthCheck decides whether the machine is replaced.",
        "Switch the server on, or delete the Machine.";
    Problem ServerUnlisted: "The cloud does not know the server",
        "Counts it as gone only once it is five minutes old, a second read agrees, and its Node is not Ready.",
        "If the Node is Ready, check that the token is one of the right project.";
    Problem NodeNameTaken: "Another VM's Node has this machine's node name",
        "Leaves that Node alone, and replaces the machine at the deadline.",
        "Delete the Node if it is a leftover.";
    Problem HostUnfit: "The host is set aside",
        "Has the machine replaced, and sets the host aside.",
        "Mend what the message names, then remove the annotation capi.syself.com/permanent-error.";
    Problem DisksUnfit: "The host's disks cannot be installed on",
        "Installs nothing, has the machine replaced, and sets the host aside.",
        "Replace the disk, or name it in the annotation capi.syself.com/wipe-disk. Then remove capi.syself.com/permanent-error.";
    Problem InstallFailed: "The installation has failed",
        "Tries again from a fresh rescue system while rounds are left, and then has the machine replaced.",
        "Check the image, the partitions and the post-install script. Remove capi.syself.com/permanent-error if the host bears it.";
    Problem StillInRescue: "The host stays in the rescue system",
        "Has the machine replaced, and uses the host again unless it has failed several machines in a row.",
        "Check the server's boot order, and that the image installs a boot loader.";
    Problem BootIgnored: "The host has not booted as asked",
        "Has the machine replaced, and uses the host again unless it has failed several machines in a row.",
        "Check that the server tries the network first when it boots, and that its resets work.";
    Problem WrongHostname: "The host has come up under another name",
        "Has the machine replaced, and uses the host again.",
        "Make the image keep the hostname that it is installed with.";
    Problem CloudInitFailed: "cloud-init has not done its work",
        "Has the machine replaced, and uses the host again.",
        "Read /var/log/cloud-init-output.log on the host before it is installed again.";
    Problem SshTimedOut: "SSH gets no answer",
        "Keeps trying until the deadline. A host that misses its last one has its machine replaced.",
        "Check the server's console, Robot's firewall, and the controller's route to it.";
    Problem SshRefused: "The SSH port is closed",
        "Keeps trying until the deadline. A host that misses its last one has its machine replaced.",
        "Check sshSpec.portAfterInstallImage, and that the image starts sshd.";
    Problem SshKeyRejected: "The SSH key is rejected",
        "Keeps trying until the deadline. A host that misses its last one has its machine replaced.",
        "Use the rescue key for the installed system too, or have the image authorise the other one.";
    Problem SshFailed: "A step over SSH has failed",
        "Keeps trying until the deadline. A host that misses its last one has its machine replaced.",
        "Act on the cause in the message.";
    Problem HintsUnusable: "The root device hints cannot be used",
        "Writes no disk. The host waits in the rescue system, and resumes as soon as the hints are corrected.",
        "Copy the WWNs from spec.status.hardwareDetails.storage of the host to spec.rootDeviceHints.";
    Problem HostMissing: "The machine has lost its host",
        "Asks the MachineHealthCheck to have the machine replaced.",
        "Without a health check, delete the Machine.";
    Problem HostUnclaimed: "The host and its machine do not name each other",
        "Neither resets the host nor writes to its disks.",
        "Restore the HetznerBareMetalMachine, or clear consumerRef and spec.status.installImage of the host.";
    Problem HostInMaintenance: "The host is in maintenance",
        "Asks the MachineHealthCheck to have the machine replaced.",
        "Set spec.maintenanceMode of the host to false when the work is done.";
    Problem NoAvailableHost: "No host is free",
        "Claims one as soon as one is.",
        "Add a HetznerBareMetalHost, widen the selector, or release a host that is set aside.";
    Problem ProvisioningFailed: "The server could not be provisioned",
        "Asks the MachineHealthCheck to have the machine replaced.",
        "Act on the cause in the message. Without a health check, delete the Machine.";
    Problem CreationTimedOut: "The machine did not join in time",
        "Has the machine replaced. A Machine outside a set stays until it is deleted.",
        "Act on the cause in the message, or raise creationTimeout.";
    Problem HealthTimedOut: "The machine was unhealthy for too long",
        "Has the machine replaced. A Machine outside a set stays until it is deleted.",
        "Act on the cause in the message, or raise healthTimeout.";
    Problem PoolBackingOff: "New machines keep failing",
        "Creates the next replacements at the deadline, and waits longer each time until one joins.",
        "Act on the causes of the last replacements. A change of template ends the wait.";
    Problem Overshoot: "The set has too many machines",
        "Creates no machines in the set until the count has fallen.",
        "Find what creates the extra Machines, or annotate with safety.machine.sapcloud.io/unfreeze.";
    Problem RestorePaused: "A restored set waits for its machines",
        "Creates no machines until all have been restored or the deployment is resumed.",
        "Finish the restore, then set spec.paused to false.";
    Problem BudgetMisconfigured: "A PodDisruptionBudget can never allow the eviction",
        "Removes the pod by force at the deadline.",
        "Let the budget allow one disruption, or add a replica.";
    Problem EvictionBlocked: "A pod cannot be evicted",
        "Tries again when the budget changes, and removes the pod by force at the deadline.",
        "Make the budget's other pods healthy, or label the Machine force-deletion=True.";
    Problem InPlaceUpdateFailed: "The in-place update failed",
        "Leaves the machine as it is, and replaces no other machine of the pool meanwhile.",
        "Repair the Node and label it update-result=successful, or delete the Machine.";
    Problem NodeUnhealthy: "The Node is unhealthy",
        "Replaces the machine at the deadline unless the Node recovers.",
        "Look into the condition with kubectl describe node.";
    Problem NodeMissing: "The Node no longer exists",
        "Replaces the machine at the deadline unless the Node registers again.",
        "Restart the kubelet, or delete the Machine.";
    Problem TargetUnhealthy: "The load balancer gets no good answer from an API server",
        "Leaves the target in place. The balancer sends it traffic again once it passes the check.",
        "Look into the API server and its etcd on the machine that the message names.";
    Problem CheckRefused: "The load balancer's check was not changed",
        "Keeps the last check that worked. Tries again when the wanted check or the targets change.",
        "Correct controlPlaneLoadBalancer.healthCheck, or make the API servers answer it without credentials.";
    Problem WorkloadUnreachable: "The workload cluster does not answer",
        "Keeps trying. Machines are still created and deleted, and no orphan of the cluster is collected.",
        "Check the control planes, the load balancer, and the kubeconfig Secret.";
    Problem RepairQueued: "Waiting for its turn to be replaced",
        "Replaces one machine of a pool at a time, once all the others are Running or Unknown.",
        "See to the pool's machines that are starting or stopping, or delete this Machine.";
    Problem LaunchUnconfirmed: "A launch may have succeeded",
        "Looks for the VM until the deadline, so that none is left behind.",
        "Wait.";
    Problem ClaimNotWritten: "VMs cannot be tagged",
        "Keeps running the machines, but cannot tell another controller that it has taken their VMs over.",
        "Allow tagging of existing VMs in the cloud's access policy.";
    Problem OrphansRemain: "Leaked VMs remain",
        "Keeps the class and its Secrets until it has collected them.",
        "Wait, or remove them with herdsman orphans --terminate.";
    Problem MaintenanceScheduled: "The cloud plans maintenance on the VM",
        "Nothing, unless the Node turns unhealthy.",
        "Delete the Machine at a time that suits you.";
    Routine Preserved: "Kept for diagnosis",
        "Keeps the VM until the deadline.",
        "Annotate with node.machine.sapcloud.io/preserve=false when you are done.";
    Routine Throttled: "Waiting for the cloud's rate limit",
        "Sends the call as soon as the limit allows. The wait counts toward no timeout.",
        "Wait, or ask the cloud for a higher request rate.";
    Routine Paused: "Paused",
        "Does nothing, not even a deletion, until the pause ends.",
        "Set spec.paused of the Cluster to false, or remove the annotation cluster.x-k8s.io/paused.";
    Routine AwaitingOwner: "Waiting for Cluster API",
        "Begins once Cluster API has set the owner and made the bootstrap data.",
        "If it lasts, look at the Cluster or Machine with clusterctl describe.";
    Routine AwaitingCluster: "Waiting for the cluster's infrastructure",
        "Goes on once the network, placement groups and load balancer are there.",
        "If it lasts, explain the HetznerCluster.";
    Routine AwaitingAnnotation: "A change of the load balancer waits for the control planes",
        "Makes the change once all of them bear the annotation. Everything else goes on.",
        "Put the annotation that the message names into the machine template, and roll the control plane.";
    Routine Booting: "The server is booting",
        "Gives up on the machine at the deadline.",
        "Wait.";
    Routine HostBooting: "The host is booting",
        "Sends the next stronger reset at the deadline, and gives up after the last.",
        "Wait. herdsman explain shows what was seen and sent.";
    Routine HostProvisioning: "The host is being provisioned",
        "Boots it into the rescue system, checks its disks, installs it and boots it.",
        "Wait.";
    Routine HostDeprovisioning: "The host is being released",
        "Takes it off the load balancer, renames it and resets kubeadm. Its disks stay as they are.",
        "Wait.";
    Routine AwaitingApiServer: "Waiting for the API server",
        "Goes on as soon as it answers.",
        "If it lasts, look at cloud-init and kubeadm on the control plane.";
    Routine Rebooting: "Rebooted, in the hope of a cure",
        "Reboots again or has the machine replaced at the deadline, unless the Node recovers.",
        "Wait.";
    Routine Launching: "Launching the VM",
        "Records the VM as soon as the cloud has named it.",
        "Wait.";
    Routine AwaitingNode: "The VM has not registered a Node",
        "Replaces the machine at the deadline unless a Node joins.",
        "If it lasts, read the console with herdsman explain --console, and check the user data and the route to the API server.";
    Routine NodeStarting: "The Node is not ready yet",
        "Replaces the machine at the deadline unless the Node becomes ready.",
        "If it lasts, look into the condition or taint with kubectl describe node.";
    Routine UpdatingInPlace: "Updating in place",
        "Waits for the node agent, and marks the update as failed at the deadline.",
        "If it lasts, read the node agent's log.";
    Routine Draining: "Waiting for pods to stop",
        "Removes the remaining pods by force at the deadline.",
        "Wait, or label the Machine force-deletion=True.";
    Routine VolumeMoving: "Waiting for a volume to move",
        "Evicts the next pod with a volume once this one has moved, or at the deadline.",
        "If it lasts, check the storage driver.";
    Routine AwaitingVmStop: "Waiting for the VM to stop",
        "Releases the Node's pods and volumes once nothing can write to them.",
        "Wait.";
    Routine ServerDeleting: "Deleting the server",
        "Takes it off the load balancer, asks it to shut down, and deletes it once it is off or the wait is over.",
        "Wait.";
    Routine ClusterDeleting: "Deleting the cluster's infrastructure",
        "Waits for the machines to go, then removes the load balancer, the network and the placement groups.",
        "Wait.";
    Routine Deleting: "Deleting",
        "Drains the Node, terminates the VM, and removes the Node and the Machine.",
        "Wait.";
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_summary_triggers_a_gardener_error_code_by_accident() {
        let triggers = [
            "authfailure",
            "unauthorized",
            "accessdenied",
            "limitexceeded",
            "quotas",
            "throttling",
            "too many requests",
            "conflict",
            "notfound",
            "invalid value",
            "internal server error",
        ];
        for cause in Cause::ALL {
            let summary = cause.summary().to_lowercase();
            assert!(!triggers.iter().any(|trigger| summary.contains(trigger)), "{summary}");
        }
    }

    #[test]
    fn details_are_one_bounded_line() {
        let reason = Reason::new(Cause::CloudRefused, format!("a\n\x1b[31mb{}", "é".repeat(5000)));
        assert!(reason.detail.starts_with("a  [31mb"));
        assert_eq!(reason.detail.chars().count(), MAX_DETAIL_CHARS);
    }
}
