//! The fence for what a cluster has in the cloud besides servers.

use herdsman_api::Meta;
use jiff::Timestamp;

use super::{Clearance, FRESH, Refusal, Remove, is_fresh};
use crate::hcloud::{Identity, Resource};
use crate::standing::{Standing, after};
use crate::vm::{Claim, Look};

/// Decides whether a HetznerCluster may delete a balancer, network or placement group now.
pub fn clear_resource(
    cluster: &Meta,
    why: &str,
    resource: Resource,
    look: &Look<&Identity>,
    standing: &Standing,
    now: Timestamp,
) -> Result<Clearance<Remove>, Refusal> {
    if let Some(freeze) = standing.freeze {
        return Err(Refusal::Frozen(freeze));
    }
    if !is_fresh(look.at, now) {
        return Err(Refusal::StaleRead);
    }
    let (id, own) = (look.saw.id, Claim::of(cluster));
    if look.saw.claim().as_ref() != Some(&own) || cluster.is_superseded() {
        return Err(Refusal::NotOurs(format!("{resource} {id} does not bear this cluster's claim")));
    }
    let evidence = format!("{why}; at {:.0} {resource} {id} bore the claim {own}", look.at);
    Ok(Clearance::new(&id.to_string(), evidence, after(look.at, FRESH), false))
}
