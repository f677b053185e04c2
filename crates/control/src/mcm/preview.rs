//! A rehearsal of this controller.

use std::collections::HashMap;

use herdsman_api::mcm::Machine;
use herdsman_cloud::Trial;
use herdsman_plan::machine::{Action, Call, Fenced};
use herdsman_plan::token;

use super::engine::Engine;
use super::{MACHINE_LEASE, Options, assemble, connect};
use crate::engine::Error;
use crate::grants::{self, Place};
use crate::preview::{Deed, Effect, Preview, Rehearsal, review};
use crate::recorder::Subject;

/// Finds out what [`super::run`] would do, and changes nothing. `user` is who it would be in the control cluster.
pub async fn preview(options: Options, user: Option<&str>) -> Result<Preview, Error> {
    let (control, target) = connect(&options).await?;
    let user_in_target = user.filter(|_| options.target.as_ref() == Some(&options.control));
    let venue_of = |place| match place {
        Place::Objects | Place::Election => Some((&control, &*options.namespace, user)),
        Place::Control => Some((&control, "", user)),
        Place::Target => Some((target.as_ref()?, "", user_in_target)),
        Place::Tokens => Some((target.as_ref()?, token::NAMESPACE, user_in_target)),
    };
    let missing_rbac = review(&grants::mcm(), venue_of).await.map_err(Error::Review)?;

    let rehearsal = Rehearsal::default();
    let leadership = rehearsal.leadership(&control, &options.namespace, MACHINE_LEASE).await;
    let (control, target) = (control.for_rehearsal(&rehearsal), target.map(|it| it.for_rehearsal(&rehearsal)));
    let (shared, letters) = assemble(options, control, target, leadership)?;
    let mut engine = Engine::start(shared);
    let mut preview = rehearsal.run(&mut engine, letters, Engine::turn, |engine| &engine.tasks).await;
    preview.count_undisturbed(engine.world.machines.all().filter(|it| it.vm_id().is_some()).map(|it| &it.metadata));
    preview.set_strays(engine.listings.by_access.values().flat_map(|listing| &listing.kept));
    Ok(Preview { missing_rbac, cloud_permissions: engine.try_permissions().await, ..preview })
}

impl Engine {
    /// In a rehearsal, notes an action, and says whether it has to be left out.
    pub fn rehearse(&self, machine: &Machine, action: &Action) -> bool {
        let Some(rehearsal) = self.shared.control.rehearsal() else { return false };
        let Some(effect) = effect_of(machine, action) else { return false };
        rehearsal.note(&Subject::of(machine), effect);
        // A write goes no further than the caches.
        !matches!(action, Action::Fenced(..))
    }

    /// Tries each set of credentials with one of its classes, since launches are scarce even as trials.
    async fn try_permissions(&self) -> Vec<Trial> {
        let mut classes: Vec<_> = self.classes.links().collect();
        classes.sort_by_key(|&(name, _)| (self.world.machines_of_class(name).next().is_none(), name));
        let mut trials = HashMap::new();
        for (name, link) in classes {
            let Some(Ok(recipe)) = self.classes.get(name).map(|class| &class.recipe) else { continue };
            let mut vms = self.world.machines_of_class(name).filter_map(|it| self.sighting_of(it)?.listed());
            let vm = vms.find(|vm| !vm.state.is_gone());
            trials.entry(&link.access).or_insert_with(|| link.account.try_permissions(recipe, vm));
        }
        let mut trials = futures::future::join_all(trials.into_values()).await.concat();
        trials.sort();
        trials.dedup();
        trials
    }
}

fn effect_of(machine: &Machine, action: &Action) -> Option<Effect> {
    Some(match action {
        Action::Fenced(Fenced::Replace(clearance), _) => (Deed::Replace, clearance.evidence().into()),
        Action::Fenced(Fenced::Drain(clearance), _)
        | Action::RemovePod(clearance, ..)
        | Action::Call(Call::ReleaseVolumes(clearance, _)) => (Deed::Drain, clearance.evidence().into()),
        Action::Call(Call::Terminate(clearance)) => (Deed::Terminate, clearance.evidence().into()),
        Action::QueueForLaunch | Action::Call(Call::Launch(_)) => {
            (Deed::Launch, format!("a VM of class {}", machine.spec.class.name))
        }
        Action::Call(Call::Claim(vm_id, _)) => (Deed::Claim, format!("VM {vm_id}")),
        Action::Call(Call::SetUp(vm)) => (Deed::Change, format!("set up the interfaces of VM {}", vm.id)),
        Action::Call(Call::RevokeToken) => (Deed::Change, "delete its bootstrap token".into()),
        Action::Call(
            Call::List
            | Call::ReadVm(_)
            | Call::Recheck(..)
            | Call::FindClaimed
            | Call::ReadHealth(_)
            | Call::ReadNode(_),
        )
        | Action::Write(_)
        | Action::LeaveQueue
        | Action::WatchPods(_)
        | Action::ForgetPods
        | Action::RenewRetries(_) => return None,
    })
}
