//! What a controller would do if it took over now.
//!
//! The real engine runs on one listing of each kind. Its writes to Kubernetes change only its own caches, so that
//! plans which take several steps go on. Its reads of the cloud are made. Every other call is noted and never
//! answered, which ends that object's story.

mod access;
mod rehearsal;

use herdsman_api::Meta;
use herdsman_cloud::Trial;
use herdsman_plan::orphan::Kept;
use herdsman_plan::reason::Cause;
use serde::Serialize;

pub use self::access::Lack;
pub(crate) use self::access::review;
pub(crate) use self::rehearsal::Rehearsal;

/// Something that a controller does, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Deed {
    /// Ends a VM.
    Terminate,
    /// Writes to a server's disks.
    Overwrite,
    /// Deletes a balancer, network or placement group.
    Remove,
    /// Gives up on a machine.
    Replace,
    /// Closes a Node and takes its pods off.
    Drain,
    /// Reboots a server, or shuts it down.
    Interrupt,
    /// Deletes a Kubernetes object.
    Delete,
    /// Makes a VM.
    Launch,
    /// Makes anything else.
    Create,
    /// Makes any other change outside the management cluster.
    Change,
    /// Marks something in the cloud as this controller's.
    Claim,
    /// Changes an object's metadata or spec.
    Edit,
}

/// A call that changes something, with its particulars.
pub(crate) type Effect = (Deed, String);

/// A Kubernetes object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct About {
    /// Its kind.
    pub kind: &'static str,
    /// Its namespace, if it has one.
    pub namespace: String,
    /// Its name. That of an object which does not exist yet would have another random ending.
    pub name: String,
}

/// One thing that would be done.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Intent {
    /// What.
    pub deed: Deed,
    /// To which object, or on whose behalf.
    pub object: About,
    /// The particulars, and for a destructive act its evidence.
    pub detail: String,
}

/// An object that would wait.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Wait {
    /// The kind of wait.
    pub cause: Cause,
    /// Which.
    pub object: About,
    /// What its status would say.
    pub message: String,
}

/// A VM of the cluster that no machine stands for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Stray {
    /// Why it would not be terminated at once.
    pub kept: Kept,
    /// Its ID.
    pub id: String,
}

/// What a preview has found.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Preview {
    /// Why the rest is incomplete, if it is.
    pub failure: Option<String>,
    /// What would be done, the gravest first.
    pub intents: Vec<Intent>,
    /// What would wait.
    pub waits: Vec<Wait>,
    /// How many machines have a server that would go on running undisturbed.
    pub left_running: usize,
    /// The strays.
    pub strays: Vec<Stray>,
    /// The Kubernetes permissions that are missing.
    pub missing_rbac: Vec<Lack>,
    /// The cloud's permissions that are missing, or could not be tried.
    pub cloud_permissions: Vec<Trial>,
}

impl Preview {
    /// Counts, of the machines that have a server, those that nothing would disturb.
    pub(crate) fn count_undisturbed<'a>(&mut self, machines: impl Iterator<Item = &'a Meta>) {
        let grave = self.intents.iter().filter(|intent| intent.deed <= Deed::Delete);
        // A remediation has the name of its machine.
        let disturbed: std::collections::HashSet<_> = grave.map(|it| (&it.object.namespace, &it.object.name)).collect();
        let is_left = |it: &&Meta| !it.is_deleting() && !disturbed.contains(&(&it.namespace, &it.name));
        self.left_running = machines.filter(is_left).count();
    }

    /// Takes in what sweeps have kept. Several may have seen one VM.
    pub(crate) fn set_strays<'a>(&mut self, kept: impl Iterator<Item = (&'a String, &'a Kept)>) {
        self.strays = kept.map(|(id, &kept)| Stray { kept, id: id.clone() }).collect();
        self.strays.sort();
        self.strays.dedup();
    }
}
