//! The original's series about deployments and sets.

use std::fmt;
use std::sync::Arc;

use herdsman_api::mcm::{FailedMachine, MachineDeployment, MachineSet, PoolCondition};
use herdsman_api::{IntOrString, Meta, Object};

use super::Caches;
use crate::metrics::gauges::{Gauges, Label, condition, created_at, named, one};

/// The end of a series' name, and the field that it shows if that is set.
type Field<T> = (&'static str, fn(&T) -> Option<i64>);

const DEPLOYMENT_FIELDS: [Field<MachineDeployment>; 14] = [
    ("info_spec_paused", |it| Some(it.spec.paused.into())),
    ("info_spec_replicas", |it| Some(it.spec.replicas.into())),
    ("info_spec_min_ready_seconds", |it| Some(it.spec.min_ready_seconds.into())),
    ("info_spec_rolling_update_max_surge", |it| count(&it.spec.strategy.rolling_update.as_ref()?.max_surge)),
    ("info_spec_rolling_update_max_unavailable", |it| {
        count(&it.spec.strategy.rolling_update.as_ref()?.max_unavailable)
    }),
    ("info_spec_revision_history_limit", |it| it.spec.revision_history_limit.map(Into::into)),
    ("info_spec_progress_deadline_seconds", |it| it.spec.progress_deadline_seconds.map(Into::into)),
    ("info_spec_rollback_to_revision", |it| Some(it.spec.rollback_to.as_ref()?.revision)),
    ("status_replicas", |it| Some(it.status.replicas.into())),
    ("status_available_replicas", |it| Some(it.status.available_replicas.into())),
    ("status_unavailable_replicas", |it| Some(it.status.unavailable_replicas.into())),
    ("status_ready_replicas", |it| Some(it.status.ready_replicas.into())),
    ("status_updated_replicas", |it| Some(it.status.updated_replicas.into())),
    ("status_collision_count", |it| it.status.collision_count.map(Into::into)),
];

const SET_FIELDS: [Field<MachineSet>; 6] = [
    ("info_spec_replicas", |it| Some(it.spec.replicas.into())),
    ("info_spec_min_ready_seconds", |it| Some(it.spec.min_ready_seconds.into())),
    ("status_replicas", |it| Some(it.status.replicas.into())),
    ("status_available_replicas", |it| Some(it.status.available_replicas.into())),
    ("status_ready_replicas", |it| Some(it.status.ready_replicas.into())),
    ("status_fully_labelled_replicas", |it| Some(it.status.fully_labeled_replicas.into())),
];

/// A percentage shows as 0, as in the original.
fn count(limit: &Option<IntOrString>) -> Option<i64> {
    limit.as_ref().map(|limit| limit.to_string().parse().unwrap_or(0))
}

pub fn encode(gauges: &mut Gauges, caches: &Caches) -> fmt::Result {
    let (deployments, sets) = (&caches.deployments, &caches.sets);
    encode_kind(gauges, "mcm_machine_deployment", deployments, &DEPLOYMENT_FIELDS, |it| {
        (&it.status.conditions, &it.status.failed_machines)
    })?;
    let info = deployments.iter().map(|it| {
        let [name, namespace] = named(&it.metadata);
        (
            [name, namespace, created_at(&it.metadata), ("spec_strategy_type", it.spec.strategy.kind.as_str().into())],
            1.0,
        )
    });
    gauges.put("mcm_machine_deployment_info", "A deployment's age and strategy.", info)?;

    encode_kind(gauges, "mcm_machine_set", sets, &SET_FIELDS, |it| {
        (&it.status.conditions, &it.status.failed_machines)
    })?;
    let info = sets.iter().map(|it| {
        let ([name, namespace], class) = (named(&it.metadata), &it.spec.machine_class);
        let labels = [
            name,
            namespace,
            created_at(&it.metadata),
            ("spec_machine_class_api_group", class.api_group.as_str().into()),
            ("spec_machine_class_kind", class.kind.as_str().into()),
            ("spec_machine_class_name", class.name.as_str().into()),
        ];
        (labels, 1.0)
    });
    gauges.put("mcm_machine_set_info", "A set's age and class.", info)
}

fn encode_kind<T: Object>(
    gauges: &mut Gauges,
    prefix: &str,
    pools: &[Arc<T>],
    fields: &[Field<T>],
    lists: fn(&T) -> (&[PoolCondition], &[FailedMachine]),
) -> fmt::Result {
    gauges.put(&format!("{prefix}_items_total"), "How many exist.", one(pools.len() as f64))?;
    for (suffix, field) in fields {
        let rows = pools.iter().filter_map(|pool| Some((named(pool.meta()), field(pool)? as f64)));
        gauges.put(&format!("{prefix}_{suffix}"), "The field of that name.", rows)?;
    }
    let conditions =
        pools.iter().flat_map(|pool| lists(pool).0.iter().map(|it| condition(pool.meta(), &it.kind, it.status)));
    gauges.put(
        &format!("{prefix}_status_condition"),
        "1 if the condition is True, 0 if False, 2 if Unknown.",
        conditions,
    )?;
    let failed = pools.iter().flat_map(|pool| lists(pool).1.iter().map(|it| (failure(pool.meta(), it), 1.0)));
    gauges.put(&format!("{prefix}_failed_machines"), "The machines whose last operation failed.", failed)
}

fn failure<'a>(pool: &'a Meta, failed: &'a FailedMachine) -> [Label<'a>; 7] {
    let [name, namespace] = named(pool);
    [
        name,
        namespace,
        ("failed_machine_name", failed.name.as_str().into()),
        ("failed_machine_provider_id", failed.provider_id.as_str().into()),
        ("failed_machine_owner_ref", failed.owner_ref.as_str().into()),
        ("failed_machine_last_operation_state", failed.last_operation.state.to_string().into()),
        ("failed_machine_last_operation_machine_operation_type", failed.last_operation.kind.to_string().into()),
    ]
}
