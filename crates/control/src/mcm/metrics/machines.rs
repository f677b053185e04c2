//! The series about machines, strays and the clouds' budgets.

use std::collections::BTreeMap;
use std::fmt;

use herdsman_api::mcm::{Machine, Phase};
use herdsman_plan::record::Record;
use strum::IntoEnumIterator;

use super::counters::{PoolLabels, Step, pool_name};
use super::{Caches, Scrape};
use crate::metrics::gauges::{Gauges, Label, condition, created_at, named, one};

pub fn encode(gauges: &mut Gauges, scrape: &Scrape) -> fmt::Result {
    gauges.put("mcm_machine_controller_frozen", "1 while an API server does not answer.", one(scrape.is_frozen))?;
    gauges.put_budgets(&scrape.budgets)?;
    let Some(caches) = &scrape.caches else { return Ok(()) };
    encode_each_machine(gauges, caches)?;
    encode_pool_times(gauges, scrape)?;

    let reason = |machine| Record::of(machine).cause.map_or("", |cause| cause.name());
    gauges.put_machines(caches.machines.iter().map(|it| [pool_name(it), it.phase().into(), reason(it)]))?;
    gauges.put_strays(&caches.strays)
}

fn encode_each_machine(gauges: &mut Gauges, caches: &Caches) -> fmt::Result {
    let machines = || caches.machines.iter();
    gauges.put("mcm_machine_items_total", "How many machines exist.", one(caches.machines.len() as f64))?;
    let help = "Terminating -4, Failed -3, CrashLoopBackOff -2, Unknown -1, Running 1, any other phase 0.";
    gauges.put(
        "mcm_machine_current_status_phase",
        help,
        machines().map(|it| (named(&it.metadata), phase_number(it.phase()))),
    )?;
    gauges.put("mcm_machine_info", "A machine's age, VM, class and Node.", machines().map(|it| (info(it), 1.0)))?;
    let conditions = machines().flat_map(|machine| {
        machine.status.conditions.iter().map(|it| condition(&machine.metadata, &it.kind, it.status))
    });
    gauges.put(
        "mcm_machine_status_condition",
        "1 if the Node's condition is True, 0 if False, 2 if Unknown.",
        conditions,
    )
}

fn encode_pool_times(gauges: &mut Gauges, scrape: &Scrape) -> fmt::Result {
    fn labels<'a>(scrape: &'a Scrape, pool: &'a PoolLabels) -> [Label<'a>; 4] {
        let [name, instance_type, zone] = pool.each_ref().map(|value| value.as_str().into());
        [
            ("namespace", scrape.namespace.as_str().into()),
            ("machine_deployment", name),
            ("instance_type", instance_type),
            ("zone", zone),
        ]
    }
    for step in Step::iter() {
        let (name, help) =
            (format!("mcm_machine_{step}_duration_seconds"), "How long the pool's latest machine took over this step.");
        let rows = scrape
            .pool_times
            .iter()
            .filter_map(|(pool, times)| Some((labels(scrape, pool), *times.latest.get(&step)?)));
        if step == Step::Drain {
            let by_pool: BTreeMap<_, _> =
                rows.map(|([namespace, pool, ..], seconds)| ([namespace, pool], seconds)).collect();
            gauges.put(&name, help, by_pool)?;
        } else {
            gauges.put(&name, help, rows)?;
        }
    }
    // The format would add `_total` to a counter's name.
    let failed = scrape.pool_times.iter().map(|(pool, times)| (labels(scrape, pool), times.failed_joins.into()));
    gauges.put("mcm_machine_num_failed_join", "How many of the pool's machines have failed before they joined.", failed)
}

fn phase_number(phase: Phase) -> f64 {
    match phase {
        Phase::Terminating => -4.0,
        Phase::Failed => -3.0,
        Phase::CrashLoopBackOff => -2.0,
        Phase::Unknown => -1.0,
        Phase::Running => 1.0,
        _ => 0.0,
    }
}

fn info(machine: &Machine) -> [Label<'_>; 8] {
    let ([name, namespace], class) = (named(&machine.metadata), &machine.spec.class);
    [
        name,
        namespace,
        created_at(&machine.metadata),
        ("spec_provider_id", machine.spec.provider_id.as_str().into()),
        ("spec_class_api_group", class.api_group.as_str().into()),
        ("spec_class_kind", class.kind.as_str().into()),
        ("spec_class_name", class.name.as_str().into()),
        ("node_name", machine.node_name().unwrap_or_default().into()),
    ]
}
