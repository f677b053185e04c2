//! A machine that is not ready always says why, and stops saying so when it is no longer true.

mod checks;
mod launches;
mod metrics;

use herdsman_sim::ec2::{Action, Check, StatusChecks};

use crate::rig::*;
use crate::shorthand::start_steady;

const STATE: &str = "/status/lastOperation/state";
const SINCE: &str = "2026-05-06T07:08:09Z";

fn checks(instance: Check) -> StatusChecks {
    StatusChecks { instance, ..StatusChecks::default() }
}

fn impaired() -> StatusChecks {
    checks(Check::Impaired(SINCE.parse().unwrap()))
}

fn cause(machine: &Value) -> String {
    record(machine).text("/cause").into()
}

/// Waits until a deployment's `Problem` has this reason, or is absent for none.
async fn until_problem(world: &World, pool: &str, wanted: Option<&str>) -> Value {
    let has_it = |pool: &Value| pool.condition("Problem").map(|problem| problem.text("/reason")) == wanted;
    let find = async || Some(world.get(Kind::MACHINE_DEPLOYMENT, pool).await).filter(has_it);
    world.eventually(&format!("{pool} has the problem {wanted:?}"), find).await
}

/// Waits until a deployment remembers at least this many replacements.
async fn until_replacements(world: &World, pool: &str, count: usize) -> Vec<Value> {
    world
        .eventually(&format!("{pool} remembers {count} replacements"), async || {
            let pool = world.get(Kind::MACHINE_DEPLOYMENT, pool).await;
            let all = serde_json::from_str::<Vec<Value>>(pool.text("/metadata/annotations/herdsman~1replacements"));
            all.ok().filter(|all| all.len() >= count)
        })
        .await
}

/// Waits until EC2 has been asked about a VM's checks this many more times.
async fn until_looked_at(world: &World, vm: &str, times: usize) {
    let before = world.ec2.ledger();
    let looks = || {
        let ledger = world.ec2.ledger().since(&before);
        ledger
            .calls_to(Action::DescribeInstanceStatus)
            .filter(|call| call.params.iter().any(|(_, it)| it == vm))
            .count()
    };
    world.eventually("the checks have been read again", async || looks() >= times).await;
}

/// The reasons of the events about an object, oldest first.
async fn events_about(world: &World, name: &str) -> Vec<String> {
    let events = world.events().await;
    events.iter().filter(|it| it.text("/involvedObject/name") == name).map(|it| it.text("/reason").into()).collect()
}

/// Applies a Machine of the class `class`, and gives its VM once it waits for a Node.
async fn joining(world: &World, name: &str, spec: Value) -> String {
    world.apply(&manifests::machine(name, "class").with(json!({ "spec": spec }))).await;
    vm_of(&world.until_phase(name, "Pending").await).into()
}

/// Waits until a pool of one has a Pending machine.
async fn pending(world: &World) -> Value {
    let find = async || world.machines().await.into_iter().find(|machine| machine.text(PHASE) == "Pending");
    world.eventually("a machine is Pending", find).await
}
