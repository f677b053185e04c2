//! The Cloud projects in use. All clusters with one token share its listings, inventory and budget.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use herdsman_api::caph::HetznerCluster;
use herdsman_api::core::Secret;
use herdsman_cloud::{Access, Inventory, Project, Provider};
use herdsman_plan::caph::Holdings;
use herdsman_plan::caph::naming::CLUSTER_LABEL_PREFIX;
use herdsman_plan::fault::{CloudError, Fault};
use herdsman_plan::hcloud::{Balancer, Group, Network, Resource};
use herdsman_plan::machine::{self, Backoff};
use herdsman_plan::reason::{Cause, Reason};
use herdsman_plan::standing::after;
use herdsman_plan::vm::{Look, Vm, VmLook};
use jiff::{SignedDuration, Timestamp};

use super::engine::{Engine, Key, Queue};

/// However many objects ask for a listing, one begins no sooner than this after the last.
const MIN_SPACING: SignedDuration = SignedDuration::from_millis(200);
/// A listing that has taken this long may be waiting for the rate limit.
const SLOW: SignedDuration = SignedDuration::from_secs(2);
/// How long a server that no machine names is remembered after a read last showed it.
const MEMORY: SignedDuration = SignedDuration::from_mins(15);

/// The way to one project.
#[derive(Clone)]
pub struct Link {
    /// Stands for the token where that may not appear.
    pub id: Arc<str>,
    pub access: Arc<Access>,
    pub api: Arc<Project>,
}

/// What is known of one project.
pub struct Known {
    pub link: Link,
    pub holdings: Holdings,
    pub inventory: Inventory,
    /// By server type and location.
    pub sold_out: BTreeMap<(String, String), Backoff>,
    wanted: BTreeSet<Resource>,
    running: BTreeSet<Resource>,
    began_at: BTreeMap<Resource, Timestamp>,
}

#[derive(Default)]
pub struct Projects {
    pub by_id: HashMap<Arc<str>, Known>,
    made: u64,
}

enum Listed {
    Servers(Look<Vec<Vm>>),
    Balancers(Look<Vec<Balancer>>),
    Networks(Look<Vec<Network>>),
    Groups(Look<Vec<Group>>),
}

impl Engine {
    /// A cluster's project, or why it has no token.
    pub fn project_of(&self, site: &HetznerCluster) -> Result<&Known, Reason> {
        let id = self.sites.get(&site.metadata.uid).and_then(|site| site.project.clone());
        let unread = || Reason::new(Cause::SecretUnusable, "");
        self.projects.by_id.get(&id.ok_or_else(unread)??).ok_or_else(unread)
    }

    /// Reads a cluster's token afresh.
    pub fn relink(&mut self, site: &HetznerCluster) {
        let project = self.access_of(site).and_then(|access| {
            if let Some(known) = self.projects.by_id.values().find(|known| *known.link.access == access) {
                return Ok(known.link.id.clone());
            }
            let api = self.shared.clouds.project(&access).ok_or_else(|| Reason::new(Cause::SecretUnusable, ""))?;
            self.projects.made += 1;
            let link = Link { id: self.projects.made.to_string().into(), access: Arc::new(access), api };
            let (holdings, inventory, sold_out, wanted, running, began_at) = Default::default();
            let known = Known { link: link.clone(), holdings, inventory, sold_out, wanted, running, began_at };
            self.projects.by_id.insert(link.id.clone(), known);
            Ok(link.id)
        });
        let Some(memo) = self.sites.get_mut(&site.metadata.uid) else { return };
        if memo.project.replace(project.clone()).is_some_and(|former| former != project) {
            self.drop_unused_projects();
        }
    }

    fn access_of(&self, site: &HetznerCluster) -> Result<Access, Reason> {
        access_of(site, self.world.credentials_of(site))
    }

    pub fn drop_unused_projects(&mut self) {
        let used: HashSet<_> = self.sites.values().filter_map(|site| site.project.as_ref()?.as_ref().ok()).collect();
        self.projects.by_id.retain(|id, _| used.contains(id));
    }

    /// The clusters that use a project.
    pub fn sites_of_project(&self, id: &str) -> Vec<Arc<HetznerCluster>> {
        let uses = |site: &Arc<HetznerCluster>| self.project_of(site).is_ok_and(|known| *known.link.id == *id);
        self.world.sites.snapshot().into_iter().filter(uses).collect()
    }

    /// Has a kind listed soon. Whoever needs a later listing than one that is under way asks again when that ends.
    pub fn want_listing(&mut self, site: &HetznerCluster, resource: Resource) {
        let Ok(id) = self.project_of(site).map(|known| known.link.id.clone()) else { return };
        if self
            .projects
            .by_id
            .get_mut(&id)
            .is_some_and(|it| !it.running.contains(&resource) && it.wanted.insert(resource))
        {
            self.agenda.touch(Key { queue: Queue::Project, name: id });
        }
    }

    pub fn plan_project(&mut self, key: &Key, now: Timestamp) -> Option<()> {
        let known = self.projects.by_id.get_mut(&key.name)?;
        let spacing = MIN_SPACING.min(self.shared.options.settings.drift_period);
        for resource in known.wanted.clone() {
            let spaced = known.began_at.get(&resource).map(|&at| after(at, spacing));
            let due = spaced.max(known.holdings.failures.get(&resource).map(|failed| failed.retry_at));
            if let Some(due) = due.filter(|&due| now < due) {
                self.agenda.schedule.wake_by(key, due);
                continue;
            }
            known.wanted.remove(&resource);
            known.running.insert(resource);
            known.began_at.insert(resource, now);
            let id = key.name.clone();
            self.tasks.spawn(list(known.link.clone(), resource), move |engine, listed| {
                _ = engine.listed(&id, resource, listed)
            });
        }
        let is_slow = known.running.iter().filter_map(|it| known.began_at.get(it)).any(|&at| now >= after(at, SLOW));
        if !known.running.is_empty() {
            self.agenda.schedule.wake_by(key, after(now, SLOW));
        }
        // It stays so until the calls flow freely again, or each listing that gets through would end it.
        let is_throttled = (is_slow || known.holdings.throttled) && known.link.api.is_throttled();
        if std::mem::replace(&mut known.holdings.throttled, is_throttled) != is_throttled {
            self.agenda.touch_all(Queue::Cluster, self.sites_of_project(&key.name).iter().map(|site| &**site));
        }
        Some(())
    }

    fn listed(&mut self, id: &Arc<str>, resource: Resource, listed: Result<Listed, CloudError>) -> Option<()> {
        let (known, now) = (self.projects.by_id.get_mut(id)?, Timestamp::now());
        known.running.remove(&resource);
        let failures = &mut known.holdings.failures;
        let is_health_changed = listed.is_err() || !failures.is_empty();
        match &listed {
            Ok(_) => failures.retain(|&kind, failed| {
                let is_abandoned = now > after(failed.retry_at, Backoff::LONG_CAP);
                kind != resource && failed.failure.fault != Some(Fault::Credentials) && !is_abandoned
            }),
            Err(error) => {
                if !failures.contains_key(&resource) {
                    tracing::warn!(%error, "a listing of a Cloud project has failed");
                }
                failures.insert(
                    resource,
                    Backoff::after(failures.get(&resource), error.clone().into(), Backoff::LONG_CAP, now),
                );
            }
        }
        let mut concerns_machines = is_health_changed;
        match listed {
            Ok(Listed::Servers(look)) => {
                concerns_machines = true;
                self.take_in_servers(id, look);
            }
            Ok(Listed::Balancers(look)) => {
                concerns_machines |= known.holdings.balancers.as_ref().is_none_or(|held| held.saw != look.saw);
                known.holdings.balancers = Some(look);
            }
            Ok(Listed::Networks(look)) => known.holdings.networks = Some(look),
            Ok(Listed::Groups(look)) => known.holdings.groups = Some(look),
            Err(_) => {}
        }
        self.agenda.touch(Key { queue: Queue::Project, name: id.clone() });
        for site in self.sites_of_project(id) {
            self.agenda.touch(Queue::Cluster.key(&site.metadata));
            if concerns_machines {
                self.touch_machines_of(&site);
            }
        }
        Some(())
    }

    fn take_in_servers(&mut self, id: &str, Look { saw: vms, at }: Look<Vec<Vm>>) -> Option<()> {
        let mut by_cluster = BTreeMap::<&str, Vec<&Vm>>::new();
        for vm in &vms {
            let keys = vm.server.iter().flat_map(|server| server.labels.keys());
            keys.filter(|key| key.starts_with(CLUSTER_LABEL_PREFIX))
                .for_each(|key| by_cluster.entry(key).or_default().push(vm));
        }
        let rival = |vms: &[&Vm]| {
            machine::rival(vms.iter().copied(), &self.standing.owner, |uid| self.servers.contains_key(uid)).cloned()
        };
        let rivals = by_cluster.iter().filter_map(|(&label, vms)| Some((label.to_owned(), rival(vms)?))).collect();
        self.sweep(id, &by_cluster, at);

        let known = self.projects.by_id.get_mut(id)?;
        (known.holdings.servers, known.holdings.rivals) = (Some(Look { saw: vms.len(), at }), rivals);
        vms.into_iter().for_each(|vm| known.inventory.observe_member(&known.link.access, vm, at));
        let named: HashSet<_> = self.world.servers.all().filter_map(|server| server.vm_id()).collect();
        known.inventory.retain(|id, read_at| named.contains(id) || at < after(read_at, MEMORY));
        Some(())
    }

    /// Takes in a read of one server.
    pub fn observe(&mut self, link: &Link, vm_id: &str, look: VmLook) {
        if let Some(known) = self.projects.by_id.get_mut(&link.id) {
            known.inventory.edit(vm_id, |sighting| sighting.observe(look));
        }
    }
}

async fn list(link: Link, resource: Resource) -> Result<Listed, CloudError> {
    Ok(match resource {
        Resource::Server => Listed::Servers(link.api.list(link.access.scope()).await?),
        Resource::Balancer => Listed::Balancers(link.api.balancers().await?),
        Resource::Network => Listed::Networks(link.api.networks().await?),
        Resource::Group => Listed::Groups(link.api.groups().await?),
    })
}

/// The way into a cluster's Cloud project, from the Secret with its credentials.
pub fn access_of(site: &HetznerCluster, secret: Option<&Secret>) -> Result<Access, Reason> {
    let (name, key) = (&site.spec.credentials.name, &site.spec.credentials.key.hcloud_token);
    let unusable = |problem: String| Reason::new(Cause::SecretUnusable, format!("spec.hetznerSecretRef: {problem}"));
    let secret = secret.ok_or_else(|| unusable(format!("there is no Secret {name:?}")))?;
    let token = secret.data.get(key).ok_or_else(|| unusable(format!("Secret {name:?} has no key {key:?}")))?;
    Access::hcloud(token).map_err(|invalid| unusable(format!("key {key:?} of Secret {name:?} {}", invalid.problem)))
}
