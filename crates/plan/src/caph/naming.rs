//! Names and labels at Hetzner. All but Herdsman's own labels are the original's, so that either can take over.

use herdsman_api::caph::HetznerCluster;
use herdsman_api::{Meta, Object, StringMap};
use sha2::{Digest, Sha256};

use crate::vm::{CLAIM_TAG, Claim, OWNER_TAG, Vm};

/// What the key of every cluster's label starts with.
pub const CLUSTER_LABEL_PREFIX: &str = "caph-cluster-";
/// On a server: the UID of its HetznerCluster. Controllers of different namespaces can share a Lease and a cluster name.
pub const SITE_LABEL: &str = "herdsman/cluster";
const OWNED: &str = "owned";

/// The key of the label that marks what belongs to a cluster of this name.
pub fn cluster_label(site: &HetznerCluster) -> String {
    format!("{CLUSTER_LABEL_PREFIX}{}", site.name())
}

/// Whether labels mark something as belonging to a cluster of this name.
pub fn is_marked(labels: &StringMap, site: &HetznerCluster) -> bool {
    labels.get(&cluster_label(site)).is_some_and(|value| value == OWNED)
}

/// These labels, with the cluster's mark, the controller's owner label and an object's claim.
pub fn claimed(mut labels: StringMap, site: &HetznerCluster, claimant: &Meta, owner: &str) -> StringMap {
    labels.insert(cluster_label(site), OWNED.into());
    labels.insert(OWNER_TAG.into(), owner.into());
    labels.insert(CLAIM_TAG.into(), Claim::of(claimant).to_string());
    labels
}

/// A copy of a server for a cluster's sweep. One that was made for another HetznerCluster counts as another owner's.
pub fn disown_if_foreign(vm: &Vm, site: &HetznerCluster) -> Vm {
    let is_own = vm.server.as_ref().and_then(|server| server.labels.get(SITE_LABEL)) == Some(&site.metadata.uid);
    Vm {
        owner: vm.owner.clone().map(|owner| if is_own { owner } else { format!("{owner}/another cluster") }),
        ..vm.clone()
    }
}

/// A number that an object's name or UID fixes, and that looks random.
pub fn scatter(text: &str) -> usize {
    Sha256::digest(text).iter().take(3).fold(0, |number, &byte| number << 8 | usize::from(byte))
}

/// The name at Hetzner of a cluster's placement group.
pub fn group_name(site: &HetznerCluster, short_name: &str) -> String {
    format!("{}-{short_name}", site.name())
}

/// The name for a new balancer. It is always the same, so a creation whose answer was lost cannot be repeated.
pub fn balancer_name(site: &HetznerCluster) -> String {
    format!("{}-kube-apiserver-{:05x}", site.name(), scatter(&site.metadata.uid) >> 4)
}
