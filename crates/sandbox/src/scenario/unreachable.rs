//! The story of gardener/machine-controller-manager#729.

use anyhow::{Result, ensure};
use herdsman_sim::ec2::{Check, StatusChecks};
use herdsman_sim::prelude::*;
use jiff::Timestamp;

use super::{DESCRIPTION, show_event, show_machine};
use crate::program::Herdsman;
use crate::sandbox::{POOL, POOL_SIZE, Sandbox, vm_of};
use crate::terminal::{say, show};

const FLAGS: [&str; 2] = ["--cloud-poll-period=1s", "--machine-impaired-timeout=15s"];
const GROWN: usize = POOL_SIZE + 1;
const CONSOLE: &str = "Kernel panic - not syncing: VFS: Unable to mount root fs on unknown-block(0,0)\n";

pub async fn play(herdsman: &Herdsman) -> Result<Sandbox> {
    let sandbox = Sandbox::start(herdsman, &FLAGS).await?;

    say("1. The pool grows by one. EC2 launches the VM, but its kernel panics and no Node appears.");
    let machine = launch_broken_vm(&sandbox).await?;
    show_machine(&machine);
    let vm = vm_of(&machine);

    say("2. The VM is running, says EC2, but its reachability check fails. Herdsman names the check on the \
         machine and on the pool, long before the creation timeout of 20 minutes.");
    let checks = StatusChecks { instance: Check::Impaired(Timestamp::now()), ..Default::default() };
    sandbox.world.ec2.set_checks(vm, checks);
    show_failed_check(&sandbox, machine.name()).await?;

    say("3. The check keeps failing for --machine-impaired-timeout (15s here, 3m by default), so the machine is \
         replaced. The cause stays on the pool after the machine has gone.");
    let machines = sandbox.until_ready(GROWN).await?;
    show_replacement(&sandbox).await?;

    say("4. The cloud's ledger.");
    let ledger = sandbox.world.ec2.ledger();
    let (launched, terminated) = (ledger.launched().len(), ledger.terminated());
    show("Launched", &format!("{launched} VMs, for a pool of {}", machines.len()));
    show("Terminated", &terminated.join(", "));
    ensure!(terminated == [vm], "{vm} alone should have been terminated");
    ensure!(launched == GROWN + 1, "exactly one replacement should have been launched");
    say("Right: the unreachable VM was named and replaced once, and no other was touched.");
    Ok(sandbox)
}

/// Returns the new Machine, once it waits for its Node.
async fn launch_broken_vm(sandbox: &Sandbox) -> Result<Value> {
    let World { ec2, kubelets, .. } = &sandbox.world;
    kubelets.hold_joins(|_| true);
    sandbox.scale(GROWN).await?;
    let is_joining = |machine: &Value| machine.text("/status/currentStatus/phase") == "Pending";
    let find = async || Ok(sandbox.list(Kind::MACHINE).await?.into_iter().find(is_joining));
    let machine = sandbox.until("the new machine has a VM", find).await?;
    let broken = vm_of(&machine).to_owned();
    ec2.set_console_output(&broken, CONSOLE);
    kubelets.never_join(move |vm| vm.id == broken);
    kubelets.release_joins();
    Ok(machine)
}

async fn show_failed_check(sandbox: &Sandbox, name: &str) -> Result<()> {
    let both_name_it = async || {
        let machine = sandbox.get(Kind::MACHINE, name).await?;
        let pool = sandbox.get(Kind::MACHINE_DEPLOYMENT, POOL).await?;
        let failure = pool.text("/status/failedMachines/0/lastOperation/description");
        let are_named = [machine.text(DESCRIPTION), failure].iter().all(|text| text.contains("reachability"));
        Ok(are_named.then(|| (machine, failure.to_owned())))
    };
    let (machine, failure) = sandbox.until("the machine and the pool name the check", both_name_it).await?;
    show_machine(&machine);
    show(&format!("MachineDeployment {POOL}, failedMachines"), &failure);
    show_event(sandbox, "VmImpaired").await
}

async fn show_replacement(sandbox: &Sandbox) -> Result<()> {
    let read = async || {
        let pool = sandbox.get(Kind::MACHINE_DEPLOYMENT, POOL).await?;
        let history = pool.text("/metadata/annotations/herdsman~1replacements");
        Ok(history.contains("reachability").then(|| history.to_owned()))
    };
    let history = sandbox.until("the pool records the replacement", read).await?;
    for entry in serde_json::from_str::<Vec<Value>>(&history)? {
        let text = format!("{} at {}. {}", entry.text("/machine"), entry.text("/time"), entry.text("/description"));
        show(&format!("MachineDeployment {POOL}, herdsman/replacements"), &text);
    }
    Ok(())
}
