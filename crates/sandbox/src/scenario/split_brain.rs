//! The story of gardener/machine-controller-manager#718.

use anyhow::{Result, ensure};
use herdsman_sim::ec2::{ACCESS_KEY_ID, Action, Ec2, Ledger, SECRET_ACCESS_KEY};
use herdsman_sim::prelude::*;

use super::{show_event, show_machine};
use crate::program::Herdsman;
use crate::sandbox::{POOL, POOL_SIZE, Sandbox, vm_of};
use crate::terminal::{say, show, step};

/// An eager orphan collector, and no lease whose loss would stop the old controller anyway.
const FLAGS: [&str; 6] = [
    "--leader-elect=false",
    "--cloud-poll-period=1s",
    "--machine-safety-apiserver-statuscheck-period=1s",
    "--machine-safety-apiserver-statuscheck-timeout=2s",
    "--machine-safety-orphan-vms-period=1s",
    "--orphan-grace=2s",
];
/// Enough sweeps to outlast the grace period.
const SWEEPS: usize = 4;
const GROWN: usize = POOL_SIZE + 1;

/// The ledger tells the two controllers apart by their keys.
const OLD_KEY: &str = ACCESS_KEY_ID;
const NEW_KEY: &str = "AKIASIMULATEDNEWHOME";

pub async fn play(herdsman: &Herdsman) -> Result<Sandbox> {
    let old = Sandbox::start(herdsman, &FLAGS).await?;
    let home = step("Starting a second API server", old.world.second_control()).await?;
    home.control.retire();

    say("1. The controller loses its API server. It keeps running, and its cloud credentials stay valid.");
    cut_off(&old).await?;
    let before = old.world.ec2.ledger();

    say("2. The objects are restored on the second API server. A new controller takes the VMs over, without \
         replacing any.");
    restore(&old, &home).await?;
    let new = Sandbox::control(home, herdsman, &FLAGS).await?;
    let restored = take_over(&new).await?;

    say("3. The new controller replaces one machine and adds another. To the old controller, the two new VMs look \
         like orphans: they have its cluster's tags, and it has no Machine for them.");
    new.kubectl(&["delete", "machine", restored[0].name(), "--wait=false"], "").await?;
    new.scale(GROWN).await?;
    new.until_ready(GROWN).await?;
    show_calls(&old.world.ec2, &before);

    say("4. The old API server comes back with its stale objects. The old controller refuses to collect the new \
         VMs, and to replace the one that it misses.");
    come_back(&old).await?;

    say("5. Someone tidies up, and deletes the pool on the old API server. The old controller lets its objects go, \
         but refuses to drain or terminate anything.");
    old.kubectl(&["delete", "machinedeployment", POOL, "--wait=false"], "").await?;
    old.until("the old Machines are gone", async || Ok(old.list(Kind::MACHINE).await?.is_empty())).await?;
    until_swept(&old).await?;

    say("6. The cloud's ledger since the move.");
    show_calls(&old.world.ec2, &before);
    check(&new, &before, vm_of(&restored[0])).await?;
    say("Right: the old controller changed nothing in the cloud, and every Node of the new one is Ready.");
    Ok(new)
}

async fn cut_off(old: &Sandbox) -> Result<()> {
    const FROZEN: &str = "mcm_machine_controller_frozen";
    old.world.control_proxy.fail(Fault::Refuse);
    old.until("the controller freezes", async || Ok(old.controller.metric(FROZEN, &[]).await == Some(1.0))).await?;
    show("Metric", &format!("{FROZEN} 1"));
    show("/readyz", old.controller.get("/readyz").await?.1.trim());
    Ok(())
}

/// Copies the objects as a backup tool would: with new UIDs, and without owners or status.
async fn restore(old: &Sandbox, home: &World) -> Result<()> {
    home.ec2.add_key(NEW_KEY, SECRET_ACCESS_KEY);
    for kind in [Kind::SECRET, Kind::MACHINE_CLASS, Kind::MACHINE, Kind::MACHINE_SET, Kind::MACHINE_DEPLOYMENT] {
        for object in old.list(kind).await? {
            let [name, labels, annotations] =
                ["name", "labels", "annotations"].map(|key| object["metadata"][key].clone());
            let copy = object
                .with(json!({"metadata": null, "status": null}))
                .with(json!({"metadata": {"name": name, "labels": labels, "annotations": annotations}}));
            let changes = match kind {
                Kind::SECRET => manifests::secret_data(&[("providerAccessKeyId", NEW_KEY)])
                    .with(json!({"apiVersion": "v1", "kind": "Secret"})),
                Kind::MACHINE_CLASS => json!({"secretRef": {"namespace": home.namespace()}}),
                _ => json!({}),
            };
            home.control.cluster().create(&copy.with(changes)).await?;
        }
    }
    Ok(())
}

/// Returns the restored Machines, once their VMs bear their claims.
async fn take_over(new: &Sandbox) -> Result<Vec<Value>> {
    let machines = new.until_ready(POOL_SIZE).await?;
    for machine in &machines {
        let claim = async || {
            let vm = new.world.ec2.instance(vm_of(machine));
            let claim = vm.and_then(|vm| vm.tag("herdsman/claim").map(str::to_owned));
            Ok(claim.filter(|claim| claim.contains(machine.text("/metadata/uid"))))
        };
        let claim = new.until("the VMs bear the new claims", claim).await?;
        show(vm_of(machine), &format!("claim {claim}"));
    }
    Ok(machines)
}

async fn come_back(old: &Sandbox) -> Result<()> {
    old.world.control_proxy.heal();
    let is_superseded = |machine: &Value| machine.text("/status/lastKnownState").contains("\"Superseded\"");
    let all_superseded = async || {
        let machines = old.list(Kind::MACHINE).await?;
        Ok(machines.iter().all(is_superseded).then_some(machines))
    };
    old.until("the old Machines are superseded", all_superseded).await?.iter().for_each(show_machine);
    show_event(old, "NewerClaimSeen").await?;
    show_event(old, "StrayVms").await?;
    until_swept(old).await
}

/// Gives the old controller's orphan collector every chance.
async fn until_swept(old: &Sandbox) -> Result<()> {
    let sweeps = || {
        let ledger = old.world.ec2.ledger();
        ledger.calls_to(Action::DescribeInstances).filter(|call| call.access_key == OLD_KEY).count()
    };
    let enough = sweeps() + SWEEPS;
    old.until("the old controller has swept again", async || Ok(sweeps() >= enough)).await
}

/// The calls of one controller, refused ones included.
#[derive(Default)]
struct Calls {
    launches: usize,
    terminations: usize,
    edits: usize,
    others: usize,
}

impl Calls {
    fn by(key: &str, ledger: &Ledger) -> Self {
        let mut calls = Self::default();
        for call in ledger.calls().filter(|call| call.access_key == key) {
            *match call.action {
                Action::RunInstances => &mut calls.launches,
                Action::TerminateInstances => &mut calls.terminations,
                Action::CreateTags | Action::ModifyNetworkInterfaceAttribute | Action::AssignIpv6Addresses => {
                    &mut calls.edits
                }
                _ => &mut calls.others,
            } += 1;
        }
        calls
    }
}

fn show_calls(ec2: &Ec2, before: &Ledger) {
    let ledger = ec2.ledger().since(before);
    for (who, key) in [("Old controller", OLD_KEY), ("New controller", NEW_KEY)] {
        let Calls { launches, terminations, edits, others } = Calls::by(key, &ledger);
        show(
            who,
            &format!(
                "{launches} RunInstances, {terminations} TerminateInstances, {edits} other changes, {others} reads"
            ),
        );
    }
}

async fn check(new: &Sandbox, before: &Ledger, replaced: &str) -> Result<()> {
    let ledger = new.world.ec2.ledger().since(before);
    let old = Calls::by(OLD_KEY, &ledger);
    ensure!(old.launches + old.terminations + old.edits == 0, "the old controller tried to change the cloud");
    ensure!(ledger.terminated() == [replaced], "{replaced} alone should have been terminated");
    ensure!(ledger.launched().len() == 2, "exactly two VMs should have been launched");
    let nodes = new.world.target.cluster().list(Kind::NODE).await?;
    let serving = nodes.iter().filter(|node| node.is("Ready") && node["spec"]["unschedulable"] != true).count();
    ensure!(serving == GROWN, "{serving} Nodes are Ready and schedulable, not {GROWN}");
    Ok(())
}
