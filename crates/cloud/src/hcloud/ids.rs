//! How Kubernetes objects name servers and volumes.

use herdsman_api::core::PersistentVolume;
use herdsman_plan::fault::{CloudError, Fault};

use crate::field::Invalid;

const SCHEME: &str = "hcloud://";
const CSI_DRIVER: &str = "csi.hetzner.cloud";

pub(super) fn provider_id(server_id: u64) -> String {
    format!("{SCHEME}{server_id}")
}

/// Also reads `hcloud:///<zone>/<id>`, which the Go provider for MachineClasses writes.
pub(crate) fn server_id(provider_id: &str) -> Result<&str, Invalid> {
    let id = provider_id.strip_prefix(SCHEME).and_then(|path| path.rsplit('/').next());
    id.filter(|id| number(id).is_some())
        .ok_or_else(|| Invalid::new("spec.providerID", format!("must look like hcloud://<id>, not {provider_id:?}")))
}

pub(crate) fn volume_id(volume: &PersistentVolume) -> Option<&str> {
    let csi = volume.spec.csi.as_ref().filter(|csi| csi.driver == CSI_DRIVER)?;
    Some(csi.volume_handle.as_str()).filter(|handle| !handle.is_empty())
}

/// An ID in the one spelling that Hetzner uses, so that equal IDs are equal text.
pub(super) fn number(id: &str) -> Option<u64> {
    id.parse().ok().filter(|_| !id.starts_with(['+', '0']))
}

pub(super) fn not_an_id(id: &str) -> CloudError {
    CloudError::new(Fault::Invalid, format!("{id:?} is not an ID of Hetzner Cloud"))
}

pub(super) fn required_number(id: &str) -> Result<u64, CloudError> {
    number(id).ok_or_else(|| not_an_id(id))
}
