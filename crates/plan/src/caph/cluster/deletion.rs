//! Taking a cluster out of the cloud. What to delete comes from listings, so a lost status leaks nothing.

use herdsman_api::caph::HetznerCluster;
use herdsman_api::caph::keys::annotation;

use super::balancer::BALANCER;
use super::{ClusterCall, Draft, Step};
use crate::caph::conditions::Words;
use crate::caph::naming::cluster_label;
use crate::fence;
use crate::hcloud::{Change, Identity, Resource};
use crate::reason::{Cause, Reason};
use crate::vm::{Claim, Look};

/// The values of [`annotation::CLOUD_USED`].
pub(super) const USED: &str = "true";
const CLEANED: &str = "no-longer";

/// Whether anything suggests that a cluster has ever had something in the cloud.
pub fn has_used_cloud(site: &HetznerCluster) -> bool {
    let (spec, status) = (&site.spec, &site.status);
    let has_host = spec.control_plane_endpoint.as_ref().is_some_and(|endpoint| !endpoint.host.is_empty());
    site.metadata.annotation(annotation::CLOUD_USED) == Some(USED)
        || status.ready
        || status.balancer.is_some()
        || status.network.is_some()
        || !status.placement_groups.is_empty()
        || (spec.balancer.enabled && has_host)
}

/// Whether a cluster is being deleted and needs its Secrets no more.
pub fn is_finished(site: &HetznerCluster) -> bool {
    site.metadata.is_deleting() && site.metadata.annotation(annotation::CLOUD_USED) == Some(CLEANED)
}

impl Draft<'_> {
    pub(super) fn delete(&mut self, no_access: Option<Reason>) {
        let view = self.view;
        if !self.sheet.is_held() {
            return;
        }
        self.sheet.board().flag("Deleting", Some(("Deleting", "")));
        let leaving = |detail: String| Reason::new(Cause::ClusterDeleting, detail);
        self.sheet.wait(leaving(String::new()));
        if is_finished(view.site) || (no_access.is_some() && view.machines == 0 && !has_used_cloud(view.site)) {
            return self.let_go();
        }
        if view.project.is_ok() {
            self.follow(Resource::Server, None);
        }
        if let Some(reason) = no_access {
            return self.sheet.wait(reason);
        }
        self.holdings.trouble().into_iter().for_each(|reason| self.sheet.wait(reason));
        if view.machines > 0 {
            self.sheet.plan.reason.take_if(|reason| reason.cause == Cause::ClusterDeleting);
            self.sheet.wait(leaving(format!("{} machines remain", view.machines)));
            return self.release_targets();
        }
        match view.orphans {
            None => self.list(Resource::Server),
            Some(0) if self.clear_out() => self.let_go(),
            Some(0) => {}
            Some(count) => self.sheet.wait(Reason::new(Cause::OrphansRemain, count.to_string())),
        }
    }

    /// Machines wait to be taken off the balancer, also while their cluster goes.
    fn release_targets(&mut self) {
        let Some(status) = self.view.site.status.balancer.as_ref().filter(|_| !self.view.members.is_empty()) else {
            return;
        };
        self.follow(Resource::Balancer, None);
        if let Some(balancer) =
            self.holdings.balancer(status.id).filter(|it| self.is_entitled_to(Resource::Balancer, &it.identity))
        {
            self.keep_targets(balancer);
        }
    }

    /// Says whether listings show that nothing of the cluster's is left.
    fn clear_out(&mut self) -> bool {
        let steps =
            [(Step::Balancer, Resource::Balancer), (Step::Network, Resource::Network), (Step::Groups, Resource::Group)];
        let mut is_clear = true;
        for (step, resource) in steps {
            // A network cannot go while the balancer is in it.
            let may_begin = is_clear || resource != Resource::Network;
            let own = self.marked().find(|&(kind, it)| kind == resource && self.is_entitled_to(kind, it));
            is_clear &= self.fresh_listing(step).is_some() && own.is_none();
            let Some((_, identity)) = own.filter(|_| may_begin) else { continue };
            let is_brought = resource == Resource::Balancer && !self.view.site.spec.balancer.name.is_empty();
            let trouble = match identity.protected || is_brought {
                true => self.disown(step, resource, identity),
                false => self.remove(step, resource, identity, "its cluster is being deleted"),
            };
            match trouble {
                Some(reason) if resource == Resource::Balancer => {
                    self.hold_up(BALANCER, Words("LoadBalancerDeleteFailed", "DeletionFailed"), reason);
                }
                Some(reason) => self.sheet.wait(reason),
                None => {}
            }
        }
        is_clear
    }

    fn disown(&mut self, step: Step, resource: Resource, identity: &Identity) -> Option<Reason> {
        let (mut labels, mark) = (identity.labels.clone(), cluster_label(self.view.site));
        labels.retain(|key, _| *key != mark && !key.starts_with("herdsman/"));
        self.change(step, Change::Relabel(resource, identity.id, labels))
    }

    /// Deletes something that the cluster is entitled to, claiming it first if need be.
    pub(super) fn remove(&mut self, step: Step, resource: Resource, identity: &Identity, why: &str) -> Option<Reason> {
        let view = self.view;
        if identity.claim() != Some(Claim::of(&view.site.metadata)) {
            return self.own(step, resource, identity).err()?.reason();
        }
        if let Some(at) = self.fresh_listing(step) {
            let look = Look { saw: identity, at };
            match fence::clear_resource(&view.site.metadata, why, resource, &look, view.standing, self.sheet.now) {
                Ok(clearance) => drop(self.sheet.call(ClusterCall::Remove(step, resource, clearance))),
                Err(refusal) => return refusal.reason(),
            }
        }
        self.sheet.trouble(step)
    }

    /// The Secrets are let go first, or Kubernetes would collect them with their owner. They may vanish at once,
    /// so the object says before then that it needs them no more.
    pub(super) fn let_go(&mut self) {
        if self.view.owns_secrets {
            self.sheet.object.metadata.set_annotation(annotation::CLOUD_USED, Some(CLEANED));
        } else {
            self.sheet.release();
        }
    }
}
