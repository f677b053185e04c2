//! Validates the providerSpec of a class with `provider: HCloud`.

use herdsman_api::mcm::Machine;
use herdsman_api::{StringMap, label};

use super::ids::number;
use crate::Scope;
use crate::field::{Field, Invalid};

const CLUSTER_LABEL: &str = "mcm.gardener.cloud/cluster";
const ROLE_LABEL: &str = "mcm.gardener.cloud/role";
const ROLE: &str = "node";
const LABEL_RULE: &str =
    "must have at most 63 letters, digits, dashes, underscores and dots, and start and end with a letter or digit";

/// What the launches of a class have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Template {
    pub server_type: String,
    pub(super) image: String,
    pub(super) location: String,
    pub(super) labels: StringMap,
    pub(super) fingerprint: String,
    pub(super) network: Option<String>,
    pub(super) group: Option<u64>,
}

pub(crate) fn scope(spec: &Field) -> Result<Scope, Invalid> {
    let cluster = label_value(&spec.get("cluster")?)?;
    Ok(Scope { keys: vec![format!("{CLUSTER_LABEL}={cluster}"), format!("{ROLE_LABEL}={ROLE}")] })
}

impl Template {
    pub fn of(spec: &Field) -> Result<Self, Invalid> {
        let pool = spec.get("floatingPoolName")?;
        pool.ensure(pool.text()?.is_none(), "is not supported, because Herdsman makes no floating IPs")?;
        // A zone is a location or one of its data centres, such as hel1-dc2, which Hetzner no longer lets one choose.
        let zone = label_value(&spec.get("zone")?)?;
        let location = zone.split_once('-').map_or(zone, |(location, _)| location);
        let labels = [
            (CLUSTER_LABEL, label_value(&spec.get("cluster")?)?),
            (ROLE_LABEL, ROLE),
            ("topology.kubernetes.io/region", location),
            ("topology.kubernetes.io/zone", zone),
        ];
        Ok(Self {
            server_type: spec.get("serverType")?.required_text()?.into(),
            image: spec.get("imageName")?.required_text()?.into(),
            location: location.into(),
            labels: labels.into_iter().map(|(key, value)| (key.into(), value.into())).collect(),
            fingerprint: fingerprint(&spec.get("sshFingerprint")?)?.into(),
            network: spec.get("networkName")?.text()?.map(Into::into),
            group: group(&spec.get("placementGroupID")?)?,
        })
    }

    /// A server takes its machine's name as its host name.
    pub fn check(machine: &Machine) -> Result<(), Invalid> {
        if machine.metadata.name.split('.').all(|part| part.len() <= 63) {
            return Ok(());
        }
        Err(Invalid::new("metadata.name", "must be a host name, with at most 63 characters between dots"))
    }
}

fn label_value<'a>(field: &Field<'a>) -> Result<&'a str, Invalid> {
    let text = field.required_text()?;
    field.ensure(label::is_value(text), LABEL_RULE)?;
    Ok(text)
}

fn fingerprint<'a>(field: &Field<'a>) -> Result<&'a str, Invalid> {
    let text = field.required_text()?.trim().trim_start_matches("MD5:");
    let is_pair = |pair: &str| pair.len() == 2 && pair.bytes().all(|byte| byte.is_ascii_hexdigit());
    let problem = "must be an MD5 fingerprint: 16 pairs of hex digits, with colons between them";
    field.ensure(text.split(':').count() == 16 && text.split(':').all(is_pair), problem)?;
    Ok(text)
}

fn group(field: &Field) -> Result<Option<u64>, Invalid> {
    let read = |text| number(text).ok_or_else(|| field.invalid(format!("must be a group's number, not {text:?}")));
    field.text()?.map(read).transpose()
}
