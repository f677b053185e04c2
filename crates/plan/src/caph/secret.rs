//! The owners and the finalizer of Secrets. Owners make `clusterctl move` take a Secret along, and make Kubernetes
//! delete it with the last of them. So a cluster takes itself off a user's Secret before it goes.

use herdsman_api::caph::HetznerCluster;
use herdsman_api::caph::keys::finalizer;
use herdsman_api::core::Secret;
use herdsman_api::{Object, OwnerReference};

use super::Write;

/// What a HetznerCluster has to do with a Secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tie {
    /// It cannot be deleted without the Secret.
    Needs,
    /// The Secret belongs with it.
    Uses,
    /// Nothing, or nothing any more.
    None,
    /// It is paused or another controller's, so what the Secret says of it stays.
    Unknown,
}

/// Decides how a Secret's metadata changes, given the clusters of its namespace and the machines that boot from it.
pub fn plan_secret<'a>(
    stored: &Secret,
    clusters: impl IntoIterator<Item = (&'a HetznerCluster, Tie)>,
    machines: Vec<OwnerReference>,
) -> Option<Write> {
    let mut meta = stored.metadata.clone();
    let (mut wanted, mut kept, mut is_needed) = (machines, Vec::new(), false);
    for (site, tie) in clusters {
        let is_owner = meta.owner_references.iter().any(|it| it.is_of(HetznerCluster::KIND) && it.name == site.name());
        match tie {
            Tie::Needs | Tie::Uses => wanted.push(site.as_owner()),
            Tie::Unknown if is_owner => kept.push(site.name()),
            Tie::Unknown | Tie::None => {}
        }
        is_needed |= tie == Tie::Needs;
    }
    let is_same = |one: &OwnerReference, other: &OwnerReference| (&one.kind, &one.name) == (&other.kind, &other.name);
    meta.owner_references.retain(|held| {
        !held.is_of(HetznerCluster::KIND)
            || kept.contains(&held.name.as_str())
            || wanted.iter().any(|it| is_same(it, held))
    });
    for owner in wanted {
        match meta.owner_references.iter_mut().find(|held| is_same(held, &owner)) {
            Some(held) => held.uid = owner.uid,
            None => meta.owner_references.push(owner),
        }
    }
    if is_needed || kept.is_empty() {
        meta.set_finalizer(finalizer::SECRET, is_needed);
        // No finalizer can be added during a deletion, so the old one has to stay then.
        if meta.has_finalizer(finalizer::SECRET) || !is_needed {
            meta.set_finalizer(finalizer::FORMER_SECRET, false);
        }
    }
    (meta != stored.metadata).then(|| Write::Update(Secret { metadata: meta, ..stored.clone() }.into()))
}
