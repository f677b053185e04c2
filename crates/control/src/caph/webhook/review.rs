//! From an AdmissionReview to its answer.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use herdsman_api::caph::webhooks::Stage;
use herdsman_api::caph::*;
use herdsman_api::{Kind, Object};
use herdsman_plan::caph::admission::{self, Rules, Verdict};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::cluster::{ApiError, Cluster, Filter, decode, within};

/// Half of what an API server waits for a webhook.
const LISTING_LIMIT: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review<'a> {
    api_version: String,
    #[serde(borrow)]
    request: Question<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Question<'a> {
    uid: String,
    #[serde(default)]
    name: String,
    dry_run: Option<bool>,
    /// None for a deletion.
    #[serde(borrow)]
    object: Option<&'a RawValue>,
    /// None for a creation.
    #[serde(borrow)]
    old_object: Option<&'a RawValue>,
}

pub(super) struct Reviewer {
    pub cluster: Cluster,
    pub namespace: String,
}

impl Reviewer {
    pub async fn review(&self, stage: Stage, kind: Kind, body: &[u8]) -> Result<String, ApiError> {
        let Review { api_version, request } = serde_json::from_slice(body)?;
        let mut response = match (stage, request.object.map(|object| object.get().as_bytes())) {
            (Stage::Validate, Some(object)) => {
                ruling(kind, &request.name, self.validate(kind, object, &request).await?)
            }
            (Stage::Mutate, Some(object)) if kind == HCloudMachine::KIND => with_public_network(object)?,
            _ => json!({ "allowed": true }),
        };
        response["uid"] = request.uid.into();
        Ok(json!({ "apiVersion": api_version, "kind": "AdmissionReview", "response": response }).to_string())
    }

    async fn validate(&self, kind: Kind, object: &[u8], request: &Question<'_>) -> Result<Verdict, ApiError> {
        let old = request.old_object.map(|old| old.get().as_bytes());
        let mut verdict = judge(kind.name, object, old, request.dry_run == Some(true))?;
        if kind == HetznerBareMetalHost::KIND && old.is_none() {
            match within(LISTING_LIMIT, self.cluster.list(&Filter::namespace(&self.namespace))).await {
                Ok(hosts) => verdict.errors.extend(admission::host_clash(&decode(object)?, &hosts.items)),
                Err(error) => verdict.warn("spec.serverID", format_args!("it may not be unique: {error}")),
            }
        }
        Ok(verdict)
    }
}

/// Applies the rules of the Hetzner kind of this name to an object in JSON, and for an update to its former self.
pub fn judge(kind: &str, new: &[u8], old: Option<&[u8]>, is_dry_run: bool) -> Result<Verdict, ApiError> {
    type Judge = fn(&[u8], Option<&[u8]>, bool) -> Result<Verdict, ApiError>;
    fn of<T: Rules>() -> (&'static str, Judge) {
        (T::KIND.name, |new, old, is_dry_run| {
            Ok(match old {
                Some(old) => admission::update::<T>(&decode(new)?, &decode(old)?, is_dry_run),
                None => admission::creation::<T>(&decode(new)?),
            })
        })
    }
    let judges = [
        of::<HetznerCluster>(),
        of::<HetznerClusterTemplate>(),
        of::<HCloudMachine>(),
        of::<HCloudMachineTemplate>(),
        of::<HCloudRemediation>(),
        of::<HCloudRemediationTemplate>(),
        of::<HetznerBareMetalHost>(),
        of::<HetznerBareMetalMachine>(),
        of::<HetznerBareMetalMachineTemplate>(),
        of::<HetznerBareMetalRemediation>(),
        of::<HetznerBareMetalRemediationTemplate>(),
    ];
    let found = judges.into_iter().find(|(name, _)| *name == kind);
    found.map_or(Ok(Verdict::default()), |(_, judge)| judge(new, old, is_dry_run))
}

fn ruling(kind: Kind, name: &str, Verdict { errors, warnings }: Verdict) -> Value {
    let warnings: Vec<_> = warnings.iter().map(ToString::to_string).collect();
    if errors.is_empty() {
        return json!({ "allowed": true, "warnings": warnings });
    }
    let all = errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ");
    let causes = errors
        .iter()
        .map(|error| json!({ "reason": "FieldValueInvalid", "field": error.field, "message": error.problem }));
    let status = json!({
        "code": 422,
        "reason": "Invalid",
        "message": format!("{} {name:?} is invalid: {all}", kind.name),
        "details": { "kind": kind.name, "name": name, "causes": causes.collect::<Value>() },
    });
    json!({ "allowed": false, "warnings": warnings, "status": status })
}

fn with_public_network(machine: &[u8]) -> Result<Value, ApiError> {
    let machine: Value = serde_json::from_slice(machine)?;
    if !machine["spec"].is_object() || !machine["spec"]["publicNetwork"].is_null() {
        return Ok(json!({ "allowed": true }));
    }
    let patch = json!([{ "op": "add", "path": "/spec/publicNetwork", "value": PublicNetwork::default() }]);
    Ok(json!({ "allowed": true, "patchType": "JSONPatch", "patch": STANDARD.encode(patch.to_string()) }))
}
